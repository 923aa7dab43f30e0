"""scikit-learn's functions for one metric each."""

import math
from typing import Any

import numpy as np
import scipy.sparse

import fastmetric as fm
from fastmetric.operands.symbols import equal_to
from fastmetric.sklearn.conventions import checked, float_type, with_directions
from fastmetric.types import Array


def euclidean_distances(
    X: Any,
    Y: Any = None,
    *,
    Y_norm_squared: Any = None,
    squared: bool = False,
    X_norm_squared: Any = None,
) -> Array:
    """``sqrt(sum (x-y)^2)``, from the differences, so that close rows lose no digits.

    The norms are not needed. Ones that are not the rows' own take their place in
    ``|x|^2 + |y|^2 - 2 x.y``, as in scikit-learn.

    >>> euclidean_distances([[1.7e9, 5]], [[1.7e9 + 3, 9]])
    array([[5.]])
    """
    x, y = checked(X, Y, fm.Metric("euclidean"))
    x_shifts = _shifts(x, X_norm_squared, "X")
    y_shifts = x_shifts if y is None else _shifts(y, Y_norm_squared, "Y")
    if x_shifts is None and y_shifts is None:
        return fm.cdist(x, y, "sqeuclidean" if squared else "euclidean", dtype=float_type(x, y))
    values = fm.cdist(x, y, "sqeuclidean", dtype=float_type(x, y))
    values += (0 if x_shifts is None else x_shifts[:, None]) + (0 if y_shifts is None else y_shifts)
    np.maximum(values, 0, out=values)
    return values if squared else np.sqrt(values, out=values)


def _shifts(rows: Any, given: Any, name: str) -> Array | None:
    """How far the given squared norms are from the true ones; None if only by rounding."""
    if given is None:
        return None
    given, n = np.asarray(given), rows.shape[0]
    if given.shape not in ((n,), (n, 1), (1, n)):
        raise ValueError(
            f"Incompatible dimensions for {name} of shape {rows.shape} and {name}_norm_squared of "
            f"shape {given.shape}"
        )
    true = fm.paired(rows, rows, "dot_similarity")
    return None if np.allclose(given.ravel(), true, 1e-4, 0) else given.ravel() - true


def nan_euclidean_distances(
    X: Any, Y: Any = None, *, squared: bool = False, missing_values: Any = np.nan, copy: bool = True
) -> Array:
    """Euclidean over the features present in both rows, scaled up to all; NaN if none is.

    The inputs are never changed, whatever `copy` says.

    >>> nan_euclidean_distances([[0, -1]], [[3, 4]], missing_values=-1, squared=True).round(9)
    array([[18.]])
    """
    gaps_are_nan = missing_values != missing_values
    x, y = checked(X, Y, fm.Metric("nan_euclidean" if gaps_are_nan else "euclidean"))
    dtype = float_type(x, y)
    if not gaps_are_nan:
        x, y = (
            v if v is None else np.where(equal_to(v, missing_values), np.nan, v) for v in (x, y)
        )
    values = fm.cdist(x, y, "nan_euclidean", dtype=dtype)
    return np.square(values, out=values) if squared else values


def manhattan_distances(X: Any, Y: Any = None) -> Array:
    """``sum abs(x-y)``, as float64.

    >>> manhattan_distances([[1, 2]], [[0, 4]])
    array([[3.]])
    """
    return fm.cdist(*checked(X, Y, metric := fm.Metric("cityblock")), metric)


def haversine_distances(X: Any, Y: Any = None) -> Array:
    """The angle between points given as latitude and longitude in radians. Degrees are an error.

    >>> haversine_distances([[0, 0]], [[0, 0.5]]).round(12)
    array([[0.5]])
    """
    x, y = checked(X, Y, metric := fm.Metric("haversine"))
    if x.shape[1] != 2:
        raise ValueError("Haversine distance only valid in 2 dimensions")
    return fm.cdist(x, y, metric)


def cosine_distances(X: Any, Y: Any = None) -> Array:
    """``1 - cosine_similarity``, with a zero diagonal if Y is X.

    >>> cosine_distances([[1, 0], [0, 0]])
    array([[0., 1.],
           [1., 0.]])
    """
    x, y = checked(X, Y, metric := fm.Metric("cosine"))
    values = fm.cdist(*with_directions(x, y, metric), metric, dtype=float_type(x, y))
    if y is None:
        np.fill_diagonal(values, 0)
    return values


def cosine_similarity(X: Any, Y: Any = None, dense_output: bool = True) -> Any:
    """``x.y / (|x| |y|)``, and 0 for a zero row. Sparse inputs may give a sparse result.

    >>> cosine_similarity([[1, 1, 1], [0, 0, 0]])
    array([[1., 0.],
           [0., 0.]])
    """
    x, y = checked(X, Y, metric := fm.Metric("cosine_similarity"))
    dtype, operands = float_type(x, y), with_directions(x, y, metric)
    if dense_output or not all(scipy.sparse.issparse(v) for v in (x, y) if v is not None):
        return fm.cdist(*operands, metric, dtype=dtype)
    parts = fm.blocks(*operands, metric=metric, dtype=dtype, memory="32MB")
    return scipy.sparse.vstack([type(x)(values) for _, values in parts], "csr")


def _gamma(gamma: float | None, features: int) -> float:
    if gamma is not None and not 0 <= gamma < math.inf:
        raise ValueError(f"gamma must be finite and non-negative, not {gamma}")
    return 1 / features if gamma is None else float(gamma)


def rbf_kernel(X: Any, Y: Any = None, gamma: float | None = None) -> Array:
    """``exp(-gamma |x-y|^2)``. gamma is by default 1 over the number of features.

    >>> rbf_kernel([[0]], [[1]]).round(4)
    array([[0.3679]])
    """
    x, y = checked(X, Y, fm.Metric("euclidean"))
    sigma = 1 / math.sqrt(2 * max(_gamma(gamma, x.shape[1]), 5e-324))
    return fm.cdist(x, y, "gaussian_similarity", sigma=sigma, dtype=float_type(x, y))


def laplacian_kernel(X: Any, Y: Any = None, gamma: float | None = None) -> Array:
    """``exp(-gamma sum abs(x-y))``. gamma is by default 1 over the number of features.

    >>> laplacian_kernel([[0]], [[2]]).round(4)
    array([[0.1353]])
    """
    x, y = checked(X, Y, metric := fm.Metric("cityblock"))
    factor, values = -_gamma(gamma, x.shape[1]), fm.cdist(x, y, metric)
    values *= factor
    return np.exp(values, out=values)
