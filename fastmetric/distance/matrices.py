"""SciPy's distance matrices, and its checks on them."""

import math
import warnings
from typing import Any

import numpy as np

from fastmetric.distance import vectors
from fastmetric.metrics.binary import with_fuzzy_bits
from fastmetric.metrics.metric import Metric, MetricLike, as_metric
from fastmetric.outputs import matrices
from fastmetric.outputs.quick import small_matrix
from fastmetric.outputs.squareform import squareform as _squareform
from fastmetric.types import Array

_MODULES = (vectors.__name__, "scipy.spatial.distance")


def _metric(metric: MetricLike, kwargs: dict[str, Any], out: Any, *data: Any) -> Metric:
    if out is not None and not (
        isinstance(out, np.ndarray) and out.dtype.char in "dg" and out.flags.c_contiguous
    ):
        raise ValueError("out must be a C-contiguous array of float64")
    if isinstance(metric, str):
        metric = metric.lower().removeprefix("test_")
    elif getattr(metric, "__module__", None) in _MODULES:
        metric = metric.__name__  # type: ignore[union-attr]
    if metric == "correlation" and not kwargs.pop("centered", True):
        metric = "cosine"
    chosen = as_metric(metric, kwargs)
    return with_fuzzy_bits(chosen, *data) if chosen.name == "dice" else chosen


def cdist(
    XA: Any, XB: Any, metric: MetricLike = "euclidean", *, out: Any = None, **kwargs: Any
) -> Array:
    """`fastmetric.cdist` with SciPy's signature: every further keyword goes to the metric.

    >>> cdist([[0, 0]], [[3, 4]])
    array([[5.]])
    """
    if out is None and (small := small_matrix(XA, XB, metric, kwargs)) is not None:
        return small
    if XB is None:
        raise ValueError("XB must be a 2-dimensional array")
    return matrices.cdist(XA, XB, _metric(metric, kwargs, out, XA, XB), out=out)


def pdist(X: Any, metric: MetricLike = "euclidean", *, out: Any = None, **kwargs: Any) -> Array:
    """`fastmetric.pdist` with SciPy's signature: every further keyword goes to the metric.

    >>> pdist([[0, 0], [3, 4]])
    array([5.])
    """
    if out is None and (small := small_matrix(X, X, metric, kwargs, condensed=True)) is not None:
        return small
    return matrices.pdist(X, _metric(metric, kwargs, out, X), out=out)


def squareform(X: Any, force: str = "no", checks: bool = True) -> Array:
    """`fastmetric.squareform` with SciPy's signature.

    >>> squareform([[0, 7], [7, 0]])
    array([7])
    """
    return _squareform(X, force, checks)


def _verdict(fault: str | None, throw: bool, warning: bool) -> bool:
    if fault and throw:
        raise ValueError(fault)
    if fault and warning:
        warnings.warn(fault, stacklevel=3)
    return fault is None


def is_valid_dm(
    D: Any, tol: float = 0.0, throw: bool = False, name: str = "D", warning: bool = False
) -> bool:
    """Whether D is square and, to within `tol`, symmetric with a zero diagonal.

    >>> is_valid_dm([[0, 1], [2, 0]])
    False
    """
    D, fault = np.asarray(D), None
    if D.ndim != 2 or len(D) != D.shape[1]:
        fault = f"the distance matrix {name!r} must be square, but has shape {D.shape}"
    elif not (D == D.T if tol == 0 else (D == D.T) | (np.abs(1.0 * D - D.T) <= tol)).all():
        fault = f"the distance matrix {name!r} must be symmetric"
    elif not (np.abs(D.diagonal()) <= tol).all():
        fault = f"the distance matrix {name!r} must have a zero diagonal"
    return _verdict(fault, throw, warning)


def is_valid_y(y: Any, warning: bool = False, throw: bool = False, name: str | None = None) -> bool:
    """Whether y is a vector of ``n (n - 1) / 2`` values, for some n.

    >>> is_valid_y([1, 2])
    False
    """
    shape = np.shape(y)
    valid = len(shape) == 1 and math.comb(math.isqrt(2 * shape[0]) + 1, 2) == shape[0]
    fault = f"the condensed matrix {name or 'y'!r} needs n (n - 1) / 2 values, not shape {shape}"
    return _verdict(None if valid else fault, throw, warning)


def num_obs_dm(d: Any) -> int:
    """The observations of a square distance matrix.

    >>> num_obs_dm([[0, 1], [1, 0]])
    2
    """
    is_valid_dm(d, tol=np.inf, throw=True, name="d")
    return len(d)


def num_obs_y(Y: Any) -> int:
    """The observations of a condensed distance matrix. An empty one is an error.

    >>> num_obs_y([1, 2, 3])
    3
    """
    is_valid_y(Y, throw=True, name="Y")
    if len(Y) == 0:
        raise ValueError("an empty condensed matrix does not tell the number of observations")
    return math.isqrt(2 * len(Y)) + 1
