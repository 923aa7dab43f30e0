"""scikit-learn's functions that take any metric."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import get_config
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics.pairwise import check_pairwise_arrays
from sklearn.utils.validation import check_non_negative

import fastmetric as fm
from fastmetric.engine.job import spans
from fastmetric.metrics.metric import Metric, MetricLike, as_metric
from fastmetric.sklearn import named
from fastmetric.sklearn.conventions import (
    TREE_NAMES,
    checked,
    float_type,
    threads_for,
    with_directions,
    zero_rows,
)
from fastmetric.types import Array

KEEP_SINGLE = ("euclidean", "cosine", "nan_euclidean")
"""The metrics whose matrix is float32 for float32 rows."""
DENSE_ONLY = (
    "braycurtis canberra chebyshev correlation dice hamming jaccard mahalanobis minkowski "
    "rogerstanimoto russellrao seuclidean sokalsneath sqeuclidean yule"
).split()
OWN_KEYWORDS: dict[str, Callable[..., Array]] = {
    "euclidean": named.euclidean_distances,
    "l2": named.euclidean_distances,
    "nan_euclidean": named.nan_euclidean_distances,
}


class Problem:
    """Checked arguments, with the metric fitted as scikit-learn would."""

    def __init__(
        self, X: Any, Y: Any, metric: MetricLike, kwds: dict[str, Any], finite: Any = True
    ) -> None:
        self.square = Y is None or Y is X
        self.special = None
        if isinstance(metric, str) and metric in OWN_KEYWORDS and kwds.keys() - {"w"}:
            self.special, self.kwds, kwds = OWN_KEYWORDS[metric], kwds, {}
        self.metric = as_metric(TREE_NAMES.get(metric, metric), kwds)
        x, y = checked(X, Y, self.metric, finite)
        name = self.metric.name
        self.dtype = float_type(x, y) if name in KEEP_SINGLE else np.float64
        needed = {"seuclidean": "V", "mahalanobis": "VI"}.get(name)
        if needed and isinstance(metric, str) and not self.square and not kwds:
            raise ValueError(
                f"The '{needed}' parameter is required for the {name} metric when Y is passed."
            )
        if self.metric.kind == "binary" and any(v.dtype != bool for v in (x, y) if v is not None):
            message = f"Data was converted to boolean for metric {name}"
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        if self.metric.kind == "any":
            self.metric, x, y = _by_index(metric, kwds, x, y)
        self.x, self.y = with_directions(x, y, self.metric)

    def refuse_sparse(self) -> None:
        if self.metric.name in DENSE_ONLY and any(map(scipy.sparse.issparse, (self.x, self.y))):
            raise TypeError(
                f"scikit-learn does not take sparse input for {self.metric.name}; "
                "fastmetric.cdist does"
            )

    def zero_diagonal(self, values: Array, first: int) -> Array:
        """scikit-learn takes a row's distance to itself to be 0, whatever the formula says."""
        if self.square and self.metric.name in (*DENSE_ONLY, "cosine"):
            np.fill_diagonal(values[:, first:], 0)
        return values

    def parts(self, memory: float, threads: int | None) -> Iterator[tuple[slice, Array]]:
        if self.special is None:
            options: dict[str, Any] = {"memory": memory, "dtype": self.dtype, "threads": threads}
            for rows, values in fm.blocks(self.x, self.y, metric=self.metric, **options):
                yield rows, self.zero_diagonal(values, rows.start)
            return
        y, kwds = self.x if self.y is None else self.y, dict(self.kwds)
        for rows in spans(self.x.shape[0], max(1, int(memory / 8 / y.shape[0]))):
            if kwds.get("X_norm_squared") is not None:
                kwds["X_norm_squared"] = np.ravel(self.kwds["X_norm_squared"])[rows]
            yield rows, self.special(self.x[rows], y, **kwds)


def _by_index(function: Any, kwds: dict[str, Any], x: Any, y: Any) -> tuple[Metric, Array, Any]:
    """A user's function gets rows as they are: sparse ones, or the items of a list."""
    other = x if y is None else y

    def row(data: Any, index: Array) -> Any:
        return data[[index[0]]] if scipy.sparse.issparse(data) else data[index[0]]

    places = [None if v is None else np.arange(v.shape[0])[:, None] for v in (x, y)]
    return Metric(lambda i, j: function(row(x, i), row(other, j), **kwds)), *places  # type: ignore[return-value]


def precomputed(X: Any, Y: Any, finite: Any = True) -> Any:
    values = check_pairwise_arrays(X, Y, precomputed=True, ensure_all_finite=finite)[0]
    check_non_negative(values, "precomputed distances, which must be non-negative values")
    return values


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: MetricLike = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: Any = True,
    **kwds: Any,
) -> Any:
    """The matrix between the rows of X and of Y, for any of fastmetric's metrics.

    >>> pairwise_distances([[0, 0]], [[3, 4]], "manhattan")
    array([[7.]])
    """
    if metric == "precomputed":
        return precomputed(X, Y, ensure_all_finite)
    p = Problem(X, Y, metric, kwds, ensure_all_finite)
    p.refuse_sparse()
    if p.special is not None:
        return p.special(p.x, p.y, **kwds)
    if p.square and p.metric.kind == "any":  # each pair once, and the diagonal
        values = fm.squareform(fm.pdist(p.x, p.metric))
        np.fill_diagonal(values, fm.paired(p.x, p.x, p.metric))
        return values
    values = fm.cdist(p.x, p.y, p.metric, dtype=p.dtype, threads=threads_for(n_jobs))
    return p.zero_diagonal(values, 0)


def pairwise_distances_chunked(
    X: Any,
    Y: Any = None,
    *,
    reduce_func: Callable[[Array, int], Any] | None = None,
    metric: MetricLike = "euclidean",
    n_jobs: int | None = None,
    working_memory: float | None = None,
    **kwds: Any,
) -> Iterator[Any]:
    """That matrix in chunks of rows of `working_memory` MiB, or ``reduce_func(chunk, start)``.

    >>> next(pairwise_distances_chunked([[0], [2]], reduce_func=lambda d, _: d.sum(axis=1)))
    array([2., 2.])
    """
    if metric == "precomputed":
        values = precomputed(X, Y)
        parts: Any = [(slice(0, values.shape[0]), values)]
    else:
        p = Problem(X, Y, metric, kwds, kwds.pop("ensure_all_finite", True))
        p.refuse_sparse()
        memory = get_config()["working_memory"] if working_memory is None else working_memory
        # scikit-learn counts 8 bytes to a value in either precision.
        parts = p.parts(max(1, memory * 2**17 * np.dtype(p.dtype).itemsize), threads_for(n_jobs))
    for rows, values in parts:
        yield values if reduce_func is None else _of_length(reduce_func(values, rows.start), rows)


def _of_length(result: Any, rows: slice) -> Any:
    count, items = rows.stop - rows.start, result if isinstance(result, tuple) else (result,)
    if result is None:
        return None
    if any(isinstance(item, tuple) or not hasattr(item, "__iter__") for item in items):
        raise TypeError(f"reduce_func returned {result!r}. Expected sequence(s) of length {count}.")
    lengths = tuple(item.shape[0] if hasattr(item, "shape") else len(item) for item in items)
    if set(lengths) != {count}:
        raise ValueError(
            f"reduce_func returned length {lengths if items is result else lengths[0]}. "
            f"Expected the length of its input: {count}."
        )
    return result


def pairwise_distances_argmin_min(
    X: Any,
    Y: Any,
    *,
    axis: int = 1,
    metric: MetricLike = "euclidean",
    metric_kwargs: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """The index and distance of the row of Y nearest to each row of X; at axis 0, the reverse.

    >>> pairwise_distances_argmin_min([[4]], [[0], [5]])
    (array([1]), array([1.]))
    """
    if axis not in (0, 1):
        raise ValueError(f"axis must be 0 or 1, not {axis!r}")
    X, Y, kwds = *((X, Y) if axis else (Y, X)), dict(metric_kwargs or {})
    if metric == "euclidean" and kwds.pop("squared", False):
        metric = "sqeuclidean"
    p = None if metric == "precomputed" else Problem(X, Y, metric, kwds)
    if p is None or p.special is not None:
        parts = pairwise_distances_chunked(X, Y, metric=metric, working_memory=64, **kwds)
        indices, values = map(np.concatenate, zip(*((d.argmin(1), d.min(1)) for d in parts)))
        return indices, values
    dtype = np.float64 if p.metric.name == "euclidean" else p.dtype
    found = fm.knn(p.x, p.x if p.y is None else p.y, k=1, metric=p.metric, dtype=dtype)
    return found.indices[:, 0], found.values[:, 0]


def pairwise_distances_argmin(
    X: Any,
    Y: Any,
    *,
    axis: int = 1,
    metric: MetricLike = "euclidean",
    metric_kwargs: dict[str, Any] | None = None,
) -> Array:
    """The indices of `pairwise_distances_argmin_min`. Ties go to the lower one.

    >>> pairwise_distances_argmin([[4]], [[0], [5]])
    array([1])
    """
    found = pairwise_distances_argmin_min(
        X, Y, axis=axis, metric=metric, metric_kwargs=metric_kwargs
    )
    return found[0]


def paired_distances(X: Any, Y: Any, *, metric: MetricLike = "euclidean", **kwds: Any) -> Array:
    """The distance from each row of X to the same row of Y.

    Cosine is half the squared distance of the unit rows, in which a zero row stays zero.

    >>> paired_distances([[0, 0]], [[3, 4]])
    array([5.])
    """
    x, y = checked(X, Y, chosen := as_metric(metric, kwds))
    y = x if y is None else y
    if chosen.kind == "any":
        chosen, x, y = _by_index(metric, kwds, x, y)
    single = chosen.name in ("euclidean", "cosine", "cityblock")
    values = fm.paired(x, y, chosen, dtype=float_type(x, y) if single else np.float64)
    if chosen.name == "cosine" and (undefined := np.isnan(values)).any():
        values[undefined] = (zero_rows(x) != zero_rows(y))[undefined] / 2
    return values
