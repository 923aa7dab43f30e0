"""Each group method beside SciPy's matrix with NumPy reductions, or beside vectorised NumPy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

import fastmetric as fm
from bench import data
from bench.report import duration
from bench.sweep import seconds
from fastmetric.types import Array

K = 3
METHODS = (
    "nearest", "farthest", "average", "k_nearest_sum", "k_farthest_sum", "hausdorff", "medoid",
    "centroid", "ward", "mahalanobis", "euclid_mahalanobis", "bhattacharyya", "kullback_leibler",
)  # fmt: skip


def _reduced(method: str, groups: Array) -> Array:
    count, size, features = groups.shape
    if method == "medoid":
        medoids = [rows[cdist(rows, rows).sum(axis=1).argmin()] for rows in groups]
        return cdist(medoids, medoids)
    rows = groups.reshape(-1, features)
    values = cdist(rows, rows).reshape(count, size, count, size)
    if method == "hausdorff":
        directed = values.min(axis=3).max(axis=1)
        return np.maximum(directed, directed.T)
    if method.startswith("k_"):
        sign = 1 if "nearest" in method else -1
        lists = sign * values.swapaxes(1, 2).reshape(count, count, -1)
        return sign * np.partition(lists, K - 1)[..., :K].sum(axis=2)
    reduce = {"nearest": np.min, "farthest": np.max, "average": np.mean}[method]
    return reduce(reduce(values, axis=1), axis=2)


def _from_moments(method: str, groups: Array) -> Array:
    means, (count, size, features) = groups.mean(axis=1), groups.shape
    if method in ("centroid", "ward"):
        return (
            cdist(means, means)
            if method == "centroid"
            else cdist(means, means, "sqeuclidean") * (size / 2)
        )
    centred = groups - means[:, None]
    covs = centred.mT @ centred / (size - 1)
    logs = np.linalg.slogdet(covs)[1]
    if method == "kullback_leibler":
        inverses, gaps = np.linalg.inv(covs), means - means[:, None]
        traces = covs.reshape(count, -1) @ inverses.reshape(count, -1).T
        return (
            traces + ((gaps @ inverses) * gaps).sum(axis=2).T - features + logs - logs[:, None]
        ) / 2
    a, b = np.triu_indices(count, 1)
    mixed = (
        covs[a] + covs[b] + np.eye(features)
        if method == "euclid_mahalanobis"
        else (covs[a] + covs[b]) / 2
    )
    gaps, values = means[a] - means[b], np.zeros((count, count))
    squares = (np.linalg.solve(mixed, gaps[..., None])[..., 0] * gaps).sum(axis=1)
    if method == "bhattacharyya":
        values[a, b] = squares / 8 + (np.linalg.slogdet(mixed)[1] - (logs[a] + logs[b]) / 2) / 2
    else:
        values[a, b] = np.sqrt(squares)
    return values + values.T


def _with_numpy(method: str, x: Array, labels: Array) -> Array:
    """Groups of one size stack up, which is NumPy's best case."""
    groups = x[np.argsort(labels, kind="stable")].reshape(labels.max() + 1, -1, x.shape[1])
    values = (_reduced if METHODS.index(method) <= METHODS.index("medoid") else _from_moments)(
        method, groups
    )
    np.fill_diagonal(values, 0)
    return values


def ratios() -> Iterator[tuple[str, ...]]:
    """`group_distances` with 3 groups and with 1,000: our time and the speed-up."""
    for method in METHODS:
        cells, k = [method], K if method.startswith("k_") else None
        n, features = (
            (6000, 32) if METHODS.index(method) < METHODS.index("centroid") else (30000, 8)
        )
        for count in 3, 1000:
            x, labels = data.normal(n, 0, features)[0], data.generator().permutation(n) % count
            ours: Any = partial(fm.group_distances, x, labels, method, k=k)
            theirs = partial(_with_numpy, method, x, labels)
            np.testing.assert_allclose(ours().values, theirs(), 1e-9)
            time = seconds(ours)
            cells += [duration(1e3 * time), f"{seconds(theirs) / time:.1f}x"]
        yield tuple(cells)
