"""Distances between two sets, between groups, and from queries to groups."""

from typing import Any, NamedTuple

import numpy as np

from fastmetric.groups.gaussians import Gaussians
from fastmetric.groups.members import Grouping
from fastmetric.groups.methods import Method
from fastmetric.groups.reductions import Reduction, Run, own_sums
from fastmetric.groups.rules import Parts, job_for
from fastmetric.metrics.metric import MetricLike, as_metric
from fastmetric.metrics.registry import lookup
from fastmetric.outputs.quick import small_matrix
from fastmetric.outputs.results import allocate, check_memory
from fastmetric.types import Array

ONE_NUMBER = ("average", "nearest", "farthest")
"""The methods that reduce a query's values for a group as they come."""


class GroupDistances(NamedTuple):
    """Values with a column for each group, and the groups' labels in sorted order."""

    values: Array
    groups: Array


def set_distance(
    A: Any,
    B: Any,
    method: str = "average",
    metric: MetricLike = "euclidean",
    *,
    k: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    **params: Any,
) -> float:
    """The distance from the rows of A, as a set, to those of B.

    L is the list of the metric's values from a member of A to a member of B. It is never held.
    With a similarity, "nearest" means greatest. A NaN in L gives NaN.

    ``nearest`` (``single``), ``farthest`` (``complete``), ``average``
        The least of L, the greatest, and the mean.
    ``k_nearest_sum``, ``k_farthest_sum``
        The sum of the k least, and of the k greatest.
    ``hausdorff``
        The greatest distance from a member of either set to the nearest of the other.
    ``centroid``, ``medoid``
        The metric between the means, and between the members nearest in total to their own set.
    ``ward``
        ``nA nB / (nA + nB) centroid^2``: the growth of the sum of squares on merging.

    The methods of `gaussian_distance` take each set's own covariance, and no metric. Here
    ``mahalanobis`` pools the two with the weights ``n - 1``.

    >>> set_distance([[0], [1]], [[3], [7]], "hausdorff")
    6.0
    """
    chosen, run = Method(method, metric, k, params, "groups"), Run(threads, progress)
    if B is None:
        raise TypeError("set_distance needs two sets of rows, but B is None")
    a, b = chosen.metric.read(A, B, ("A", "B"))
    first, second = Grouping.single("A", a.shape[0]), Grouping.single("B", b.shape[0])
    if chosen.gaussian:
        both = Gaussians.of_rows(chosen.name, chosen.s, (a, first), (b, second))
        return float(both.from_groups(both, run)[0, 1])
    to = chosen.fit(b, second, run, sample=[a, b])
    return float(to.from_groups(chosen.fit(a, first, run), run)[0, 0])


def group_distances(
    X: Any,
    labels: Any,
    method: str = "average",
    metric: MetricLike = "euclidean",
    *,
    k: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    **params: Any,
) -> GroupDistances:
    """The `set_distance` between every two groups of X's rows, which the labels name.

    For a distance the diagonal is 0, so that the matrix can go to `squareform` and ``linkage``.
    A missing label is an error.

    >>> group_distances([[0], [1], [5]], ["a", "a", "b"]).values
    array([[0. , 4.5],
           [4.5, 0. ]])
    """
    chosen, run = Method(method, metric, k, params, "groups"), Run(threads, progress)
    x, _ = chosen.metric.read(X, None, ("X", "X"))
    groups = Grouping.by_labels(labels, x.shape[0])
    count = len(groups.names)
    check_memory(32 * count**2, f"a matrix between {count:,} groups", "use fewer groups")
    rule = chosen.fit(x, groups, run)
    values = rule.from_groups(rule, run)
    if not chosen.metric.similarity:
        np.fill_diagonal(values, 0)
    return GroupDistances(values, groups.names)


def distances_to_groups(
    Q: Any,
    X: Any,
    labels: Any,
    method: str = "average",
    metric: MetricLike = "euclidean",
    *,
    k: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    **params: Any,
) -> GroupDistances:
    """The `set_distance` from each row of Q, as a set of one, to each group of X's rows.

    Of the Gaussian methods, ``mahalanobis`` and ``euclid_mahalanobis`` apply, with the group's own
    covariance. What the metric estimates comes from X alone.

    >>> distances_to_groups([[2]], [[0], [1], [5]], ["a", "a", "b"], "nearest").values
    array([[1., 3.]])
    """
    plain = k is threads is None and not progress and str(method) in ONE_NUMBER
    if plain and (small := small_matrix(Q, X, metric, params, transposed=True)) is not None:
        groups = Grouping.by_labels(labels, len(small))
        reduction = Reduction.of_method(method, 1, lookup(str(metric)).similarity, groups)
        return GroupDistances(reduction.of_matrix(small, groups), groups.names)
    chosen, run = Method(method, metric, k, params, "queries"), Run(threads, progress)
    x, queries = chosen.metric.read(X, Q, ("X", "Q"))
    groups = Grouping.by_labels(labels, x.shape[0])
    parts = chosen.fit(x, groups, run).from_queries(queries, run)
    return GroupDistances(gathered(parts, (queries.shape[0], len(groups.names))), groups.names)


def gathered(parts: Parts, shape: tuple[int, int]) -> Array:
    result = allocate(shape, np.dtype(np.float64), "pass fewer queries at a time")
    for rows, values in parts:
        if values.shape == shape and values.flags.c_contiguous:
            result = values
        else:
            result[rows] = values
    return result


def silhouette(
    X: Any,
    labels: Any,
    metric: MetricLike = "euclidean",
    *,
    threads: int | None = None,
    progress: bool = False,
    **params: Any,
) -> Array:
    """For each row, ``(b - a) / max(a, b)``: how much better it fits its group than the next.

    a is its mean distance to the other members of its group, and b the least mean distance to
    another group. A group of one gives 0, and so does 0/0. A similarity is refused.

    >>> silhouette([[0], [1], [4]], ["a", "a", "b"]).round(2)
    array([0.75, 0.67, 0.  ])
    """
    chosen = as_metric(metric, params)
    if chosen.similarity:
        raise ValueError(f"a silhouette needs a distance, but {chosen.name} is a similarity")
    x, _ = chosen.read(X, None, ("X", "X"))
    given = Grouping.by_labels(labels, n := x.shape[0])
    if len(given.names) < 2:
        raise ValueError(f"a silhouette needs two groups, but all rows are in {given.describe(0)}")
    rows, groups, order = given.sort(x)
    job = job_for(chosen.frozen([x]).for_columns(order, n), rows, rows)
    selves, values, result = np.empty((3, n))
    job.run_paired(job.kernels.Store(selves[None]), threads, False)  # not 0 for every metric
    for part, sums in own_sums(job, groups, Run(threads, progress)):
        values[part] = silhouette_of(sums[:, 0], groups.codes[part], groups.sizes, selves[part])
    result[order] = values
    return result


def silhouette_of(sums: Array, codes: Array, sizes: Array, selves: Any) -> Array:
    """From the sums (group, row) of distances, which it overwrites, and each row's own distance."""
    places = codes, np.arange(len(codes))
    with np.errstate(invalid="ignore", divide="ignore"):
        own = (sums[places] - selves) / (sizes[codes] - 1)
        sums /= sizes[:, None]
        sums[places] = np.inf
        other = sums.min(axis=0)
        values = np.where(own < other, 1 - own / other, other / own - 1)
    return np.asarray(np.where((sizes[codes] == 1) | (own == other), 0, values))
