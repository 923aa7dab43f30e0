"""The methods that take a metric. A rule is fitted to groups once, and then asked about others."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from fastmetric.engine import backends
from fastmetric.engine.job import Job, spans
from fastmetric.groups.members import Grouping
from fastmetric.groups.moments import group_means
from fastmetric.groups.pooling import pooled
from fastmetric.groups.reductions import DEEPEST, Reduction, Run, lower_slabs, reduce_rows, slabs
from fastmetric.metrics.metric import Metric
from fastmetric.operands.arrays import exact_float
from fastmetric.outputs.matrices import cdist
from fastmetric.outputs.parts import matrix_parts
from fastmetric.outputs.plan import plan
from fastmetric.types import Array, Operand

type Parts = Iterator[tuple[slice, Array]]
PART_BYTES = 1 << 24
SORTING_PAYS = 128
"""From this many queries on, the members are sorted, so that a group's state stays in cache."""
BATCH = 96
"""Groups are taken together until they have this many rows, to repay the call."""


class Rule(Protocol):
    def from_queries(self, queries: Operand, run: Run, logarithms: bool = False) -> Parts:
        """Some rows of the matrix (query, group) at a time.

        With `logarithms`, a Gaussian similarity s comes as ``-log(s)``.
        """

    def from_groups(self, other: Any, run: Run) -> Array:
        """The matrix (other's group, own group), for another rule of the same kind."""


def job_for(metric: Metric, x: Operand, y: Operand) -> Job:
    return plan(metric, x, y, np.float64, (y,), ("the queries", "the groups"))


class Linkage:
    """A reduction of all the distances between the members of two groups."""

    def __init__(self, method: str, k: int, metric: Metric, x: Operand, groups: Grouping) -> None:
        self.method, self.k, self.metric, self.rows, self.groups = method, k, metric, x, groups

    def _sorted(self) -> Linkage:
        rows, groups, order = self.groups.sort(self.rows)
        if groups is self.groups:
            return self
        metric = self.metric.for_columns(order, self.rows.shape[0])
        return Linkage(self.method, self.k, metric, rows, groups)

    def _too_few(self, count: int, subject: str) -> ValueError:
        return ValueError(f"k is {self.k}, but there are only {count} distances {subject}; lower k")

    def from_queries(self, queries: Operand, run: Run, logarithms: bool = False) -> Parts:
        sizes = self.groups.sizes
        if self.k > 1 and sizes.min() < self.k:
            raise self._too_few(sizes.min(), f"to {self.groups.describe(sizes.argmin())}")
        own = self._sorted() if queries.shape[0] >= SORTING_PAYS or self.k > DEEPEST else self
        metric = own.metric.in_logarithms() if logarithms else own.metric
        reduction = Reduction.of_method(self.method, self.k, metric.similarity, self.groups)
        if logarithms and reduction.how == "sum":
            reduction = Reduction("soft", 1, 2)
        for rows, values in slabs(job_for(metric, queries, own.rows), own.groups, reduction, run):
            if logarithms and reduction.how == "best":
                yield rows, -np.logaddexp.reduce(-reduction.sign * values, axis=1).T
            else:
                yield rows, reduction.by_query(values, sizes)

    def from_groups(self, other: Linkage, run: Run) -> Array:
        first, second = other.groups, self.groups
        pairs = np.outer(first.sizes, second.sizes)
        if other is self and not self.metric.similarity:
            np.fill_diagonal(pairs, max(self.k, 1))  # the diagonal will be 0
        if pairs.min() < self.k:
            a, b = np.unravel_index(pairs.argmin(), pairs.shape)
            raise self._too_few(pairs.min(), f"from {first.describe(a)} to {second.describe(b)}")
        own = self._sorted()
        values = own._pooled(own if other is self else other._sorted(), run)
        return np.asarray(values / pairs if self.method == "average" else values)

    def _pooled(self, other: Linkage, run: Run) -> Array:
        """`from_groups` for sorted rows, with sums in place of means."""
        first, second = other.groups, self.groups
        job, count = job_for(self.metric, other.rows, self.rows), len(second.sizes)
        mirrored = other is self and job.symmetric
        if self.method == "hausdorff":
            least, greatest = Reduction("best"), Reduction("best", -1)
            there = back = pooled(slabs(job, second, least, run), first, count, greatest)
            if not mirrored:
                back = pooled(slabs(job, first, least, run, False), second, len(there), greatest)
            return np.asarray(0 - np.minimum(there, back.T))
        reduction = Reduction.of_method(self.method, self.k, self.metric.similarity, second)
        if mirrored:
            parts = lower_slabs(job, second, reduction, run, own=self.metric.similarity)
        else:
            parts = slabs(job, second, reduction, run)
        pooling = Reduction("best", 1, self.k)
        if self.method == "average":
            pooling = Reduction.sum_of(first)
        values = reduction.sign * pooled(parts, first, count, pooling) + 0  # never -0
        return np.asarray(
            np.where(np.tri(count, dtype=bool), values, values.T) if mirrored else values
        )


class Templates:
    """Each group as one row: its mean, or its medoid."""

    def __init__(self, method: str, metric: Metric, x: Operand, groups: Grouping, run: Run) -> None:
        self.sizes, self.ward, self.metric = groups.sizes, method == "ward", metric
        self.undefined = np.zeros(len(self.sizes), bool)
        self.missed: Array | None = None
        if method == "medoid":
            chosen, self.undefined = _medoids(metric, x, groups, run)
            self.rows, self.metric = x[chosen], metric.for_columns(chosen, x.shape[0])
            return
        self.rows, missed = group_means(x, groups, skip_gaps=metric.name == "nan_euclidean")
        if metric.definition.of_differences and missed.any():
            # Below its limit, a value would show what rounding the group's mean has lost.
            self.missed, self.limits = missed, self._of_gaps(missed * 2e12)

    def _of_gaps(self, gaps: Array) -> Array:
        return cdist(np.asarray(gaps, float), np.zeros((1, gaps.shape[1])), self.metric)[:, 0]

    def _refine(self, values: Array, x: Operand, other: Templates | None, rows: slice) -> None:
        """Compute the values that are near a mean again, from its unrounded differences."""
        theirs = None if other is None else other.missed
        if self.missed is None and theirs is None:
            return
        by_column = np.zeros(values.shape[1]) if self.missed is None else self.limits
        by_row = np.zeros(len(values)) if other is None or theirs is None else other.limits[rows]
        places = np.flatnonzero(values < np.fmax(*map(np.fmax.reduce, (by_row, by_column))))
        for some in spans(len(places), PART_BYTES // 64 // x.shape[1] + 1):
            i, j = np.divmod(places[some], values.shape[1])
            near = values[i, j] < np.fmax(by_row[i], by_column[j])
            i, j = i[near], j[near]
            gaps = np.asarray(x[rows][i], exact_float([x[rows][i]])) - self.rows[j]
            gaps += 0 if theirs is None else theirs[rows][i]
            values[i, j] = self._of_gaps(gaps if self.missed is None else gaps - self.missed[j])

    def _parts(self, x: Operand, other: Templates | None, run: Run, metric: Metric) -> Parts:
        for rows, values in matrix_parts(job_for(metric, x, self.rows), PART_BYTES, *run):
            self._refine(values, x, other, rows)
            if self.ward:
                shares = np.ones(len(values)) if other is None else 1 / other.sizes[rows]
                backends.kernels.to_ward(values, shares, 1 / self.sizes)
            values[:, self.undefined] = np.nan
            yield rows, values

    def from_queries(self, queries: Operand, run: Run, logarithms: bool = False) -> Parts:
        metric = self.metric.in_logarithms() if logarithms else self.metric
        return self._parts(queries, None, run, metric)

    def from_groups(self, other: Templates, run: Run) -> Array:
        parts = [values for _, values in self._parts(other.rows, other, run, self.metric)]
        values = parts[0] if len(parts) == 1 else np.vstack(parts)
        values[other.undefined] = np.nan
        return values


def _medoids(metric: Metric, x: Operand, given: Grouping, run: Run) -> tuple[Array, Array]:
    """The row of each group that is nearest in total to the group, and whether NaN hides it."""
    rows, groups, order = given.sort(x)
    order = np.arange(x.shape[0])[order]
    job = job_for(metric.for_columns(order, x.shape[0]), rows, rows)
    totals, ends = np.empty(len(order)), groups.ends
    cuts = np.flatnonzero(np.diff(ends // BATCH, prepend=0) | (groups.sizes > BATCH)) + 1
    large = np.flatnonzero(groups.sizes > BATCH)
    cuts = np.unique(np.r_[0, cuts, large, len(ends)])
    for first, last in zip(cuts[:-1].tolist(), cuts[1:].tolist()):
        own = slice(ends[first] - groups.sizes[first], ends[last - 1])
        batch = Grouping(
            groups.names[first:last], groups.codes[own] - first, groups.sizes[first:last]
        )
        sums = reduce_rows(
            job.part(own, own), batch, Reduction.sum_of(batch), Run(run.threads), True
        )
        totals[own] = sums[batch.codes, 0, np.arange(len(batch.codes))]
    keys, starts = -totals if metric.similarity else totals, ends - groups.sizes
    best = np.minimum.reduceat(keys, starts)
    # Totals that differ only by the order of their terms are ties, which go to the first row.
    tied = ~(keys > (best + 1e-14 * np.abs(np.nan_to_num(best)))[groups.codes])
    return np.minimum.reduceat(np.where(tied, order, len(order)), starts), np.isnan(best)
