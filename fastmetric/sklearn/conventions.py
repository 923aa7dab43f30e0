"""Where scikit-learn's rules for input differ from fastmetric's."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn import get_config
from sklearn.metrics.pairwise import check_pairwise_arrays

from fastmetric.metrics.metric import Metric
from fastmetric.operands.arrays import as_array
from fastmetric.operands.bits import Bits
from fastmetric.operands.frames import column_names
from fastmetric.operands.sparse import Sparse
from fastmetric.types import Array

TREE_NAMES: dict[Any, str] = {"p": "minkowski", "infinity": "chebyshev"}
"""What scikit-learn's neighbour searches also call these metrics."""


def threads_for(n_jobs: int | None) -> int | None:
    """None means every core here, since threads cost no copy of the data."""
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0")
    return n_jobs if n_jobs is not None and n_jobs > 0 else None


def skips_gaps(metric: Metric) -> bool:
    return metric.name in ("nan_euclidean", "gower") or metric.params.get("missing") is not None


def takes_as_given(metric: Metric, *data: Any) -> bool:
    """Whether scikit-learn's conversion to an array of floats would lose something."""
    return metric.kind == "mixed" or any(isinstance(v, Bits) for v in data)


def checked(X: Any, Y: Any, metric: Metric, finite: Any = True) -> tuple[Any, Any]:
    """Both arguments after scikit-learn's checks. Y is None if it is X."""
    Y = None if Y is X else Y
    if takes_as_given(metric, X, Y):
        return X, Y
    if any(column_names(v) is not None for v in (X, Y)):
        read = metric.read(X, Y, ("X", "Y"))
        X, Y = (own if column_names(v) is not None else v for own, v in zip(read, (X, Y)))
    X, Y = (as_array(v, "X") if np.ma.is_masked(v) else v for v in (X, Y))
    finite = "allow-nan" if finite and skips_gaps(metric) else finite
    if _ready(X, finite) and (Y is None or (_ready(Y, finite) and X.shape[1] == Y.shape[1])):
        return X, Y
    x, y = check_pairwise_arrays(
        X,
        Y,
        dtype="infer_float" if metric.kind in ("real", "distribution") else None,
        ensure_all_finite=finite,
        ensure_2d=metric.kind != "any",
    )
    return x, None if Y is None else y


def _ready(data: Any, finite: Any) -> bool:
    """Whether those checks, which take longer than a small matrix, would change nothing."""
    return bool(
        type(data) is np.ndarray
        and data.ndim == 2
        and data.size > 0
        and (data.dtype.kind in "iub" or (data.dtype.char in "fd" and np.isfinite(data).all()))
    )


def float_type(X: Any, Y: Any) -> type:
    """float32 if both arguments are."""
    single = all(getattr(v, "dtype", None) == np.float32 for v in (X, Y) if v is not None)
    return np.float32 if single else np.float64


def zero_rows(data: Any) -> Array:
    if scipy.sparse.issparse(data):
        return np.asarray(np.diff(Sparse.copy_of(data, "X").csr.indptr) == 0)
    return np.asarray(data.counts == 0 if isinstance(data, Bits) else ~np.any(np.asarray(data), 1))


def with_directions(X: Any, Y: Any, metric: Metric) -> tuple[Any, Any]:
    """For cosine, a zero row is at right angles to every row: each side gets an axis for it."""
    if metric.name not in ("cosine", "cosine_similarity") or metric.params["w"] is not None:
        return X, Y
    zeros = [zero_rows(v) for v in (X, Y) if v is not None]
    if not any(own.any() for own in zeros):
        return X, Y

    def extended(data: Any, own: Array, axis: int) -> Any:
        axes = np.zeros((len(own), 2), data.dtype)
        axes[:, axis] = own
        if scipy.sparse.issparse(data):
            return scipy.sparse.hstack([data, scipy.sparse.coo_array(axes)], "csr")
        return np.hstack([data, axes])

    return extended(X, zeros[0], 0), extended(X if Y is None else Y, zeros[-1], 1)


def csr_graph(values: Array, indices: Array, starts: Array, shape: tuple[int, int]) -> Any:
    """Rows in the order given, with zeros kept, in the sparse class that scikit-learn would use."""
    arrays = get_config().get("sparse_interface") == "sparray"
    make = scipy.sparse.csr_array if arrays else scipy.sparse.csr_matrix
    index = np.int32 if max(len(values), *shape) < 2**31 else np.int64
    return make((values, indices.astype(index), starts.astype(index)), shape)
