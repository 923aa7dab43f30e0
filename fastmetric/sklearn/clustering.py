"""scikit-learn's contingency table and silhouette."""

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, check_random_state, column_or_1d

import fastmetric as fm
from fastmetric.groups.distances import silhouette_of
from fastmetric.groups.members import Grouping
from fastmetric.metrics.metric import MetricLike
from fastmetric.sklearn.conventions import csr_graph, float_type, threads_for
from fastmetric.sklearn.pairwise import Problem, precomputed
from fastmetric.types import Array


def contingency_matrix(
    labels_true: Any,
    labels_pred: Any,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: Any = np.int64,
) -> Any:
    """The counts of each class (a row) in each cluster (a column), plus `eps`.

    >>> contingency_matrix([0, 0, 1], ["b", "a", "a"])
    array([[1, 1],
           [1, 0]])
    """
    if eps is not None and sparse:
        raise ValueError("Cannot set 'eps' when sparse=True")
    counts = fm.contingency(labels_true, labels_pred, sparse=sparse).counts
    if min(counts.shape) <= 2:  # bools always have two categories, but only those in use count here
        counts = counts[counts.sum(axis=1) > 0][:, counts.sum(axis=0) > 0]
    if np.dtype(dtype).kind in "iu" and counts.size and counts.max() > np.iinfo(dtype).max:
        raise ValueError(f"a count of {counts.max()} does not fit {np.dtype(dtype)}")
    counts = counts.astype(dtype, copy=False)
    if sparse:
        return csr_graph(counts.data, counts.indices, counts.indptr, counts.shape)
    return counts if eps is None else counts + eps


def silhouette_samples(
    X: Any, labels: Any, *, metric: MetricLike = "euclidean", **kwds: Any
) -> Array:
    """`fastmetric.silhouette`, which here also takes a precomputed matrix.

    >>> silhouette_samples([[0], [1], [4]], [0, 0, 1]).round(2)
    array([0.75, 0.67, 0.  ])
    """
    threads = threads_for(kwds.pop("n_jobs", None))
    kwds.pop("working_memory", None)
    if not (shape := np.shape(X)):
        raise ValueError(f"X must have a row per sample, but is {X!r}")
    if np.shape(labels)[1:] == (1,):
        labels = column_or_1d(labels, warn=True)
    groups = Grouping.by_labels(labels, n := shape[0])
    if not 1 < len(groups.names) < n:
        raise ValueError(
            f"Number of labels is {len(groups.names)}. "
            "Valid values are 2 to n_samples - 1 (inclusive)"
        )
    if metric == "precomputed":
        return _from_matrix(precomputed(X, None), groups)
    p = Problem(X, None, metric, kwds)
    if p.y is not None or p.special is not None:  # a convention that needs the matrix itself
        sums = np.vstack([_sums(values, groups) for _, values in p.parts(2**26, threads)])
        return _from_sums(sums, groups).astype(p.dtype)
    return fm.silhouette(p.x, groups.codes, p.metric, threads=threads).astype(p.dtype, copy=False)


def _sums(values: Any, groups: Grouping) -> Array:
    n = len(groups.codes)
    sums = values @ csr_graph(np.ones(n), groups.codes, np.arange(n + 1), (n, len(groups.names)))
    return np.asarray(sums.toarray() if hasattr(sums, "toarray") else sums)


def _from_sums(sums: Array, groups: Grouping) -> Array:
    return silhouette_of(sums.T, groups.codes, groups.sizes, 0)


def _from_matrix(values: Any, groups: Grouping) -> Array:
    if (np.abs(values.diagonal()) > 100 * np.finfo(values.dtype).eps).any():
        raise ValueError(
            "The precomputed distance matrix contains non-zero elements on the diagonal"
        )
    return _from_sums(_sums(values, groups), groups).astype(float_type(values, None))


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: MetricLike = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **kwds: Any,
) -> float:
    """The mean of `silhouette_samples`, over all rows or within a random sample of them.

    >>> round(silhouette_score([[0], [1], [4]], [0, 0, 1]), 2)
    0.47
    """
    if sample_size is not None:
        chosen = check_random_state(random_state).permutation(np.shape(X)[0])[:sample_size]
        X = X.tocsr() if hasattr(X, "tocsr") else X
        X = X[chosen] if isinstance(X, fm.Bits) else _safe_indexing(X, chosen)
        labels = _safe_indexing(labels, chosen)
        if metric == "precomputed":
            X = (X if hasattr(X, "tocsr") else np.asarray(X))[:, chosen]
    return float(np.mean(silhouette_samples(X, labels, metric=metric, **kwds), dtype=np.float64))
