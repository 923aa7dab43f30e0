"""From every query to every group: sums and best values, without the matrix."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastmetric.engine import backends
from fastmetric.engine.job import ALL, Job, spans
from fastmetric.engine.progress import progress_bar
from fastmetric.groups.members import Grouping
from fastmetric.outputs.neighbours import nearest
from fastmetric.types import Array

type Slabs = Iterator[tuple[slice, Array]]
"""Some queries, with their array (group, depth, query)."""

SLAB_VALUES = 1 << 21
"""The most reduced values that are held at once."""
DEEPEST = 64
"""The longest lists that `Reduce` keeps. Its cost for a new value grows with their length."""
PLAIN_TERMS = 1024
"""A sum of more terms than this also carries what its roundings have lost."""
BANDS, BAND_ROWS = 16, 384
"""A triangle is cut into this many bands, unless they would have fewer rows than this."""


class Run(NamedTuple):
    """How to run a call."""

    threads: int | None = None
    progress: Any = False


class Reduction(NamedTuple):
    how: str
    """"sum"; "best", for the least keys; or "soft", for ``-log(sum(exp(-values)))``."""
    sign: float = 1.0
    """A key is the value times this."""
    depth: int = 1
    """The numbers in the state of one group and one query."""

    @classmethod
    def sum_of(cls, groups: Grouping) -> Reduction:
        long = len(groups.codes) > PLAIN_TERMS and groups.sizes.max() > PLAIN_TERMS
        return cls("sum", 1.0, 2 if long else 1)

    @classmethod
    def of_method(cls, method: str, k: int, similarity: bool, groups: Grouping) -> Reduction:
        if method == "average":
            return cls.sum_of(groups)
        sign = 1 if ("nearest" in method) != similarity else -1
        return cls("best", sign, min(k, int(groups.sizes.max())) if k > 1 else 1)

    def start(self, groups: int, queries: int) -> Array:
        """The state before any value."""
        state = np.empty((groups, self.depth, queries))
        state.fill(0 if self.how == "sum" else np.inf)
        if self.how == "soft":
            state[:, 1] = 0
        return state

    def finish(self, state: Array) -> Array:
        if self.how == "best" or self.depth == 1:
            return state
        first, second = state[:, :1], state[:, 1:]
        if self.how == "soft":
            return np.asarray(first - np.log(second))
        return np.asarray(np.add(first, second, out=first, where=np.isfinite(second)))

    def by_query(self, finished: Array, sizes: Array) -> Array:
        """The matrix (query, group) of the means, or of the sums of the best values."""
        if self.how == "sum":
            return np.asarray(finished[:, 0].T / sizes)
        if self.how == "soft":
            return np.asarray(finished[:, 0].T + np.log(sizes))
        # NumPy adds 8 or more terms pairwise only if they are adjacent, as they are for one query.
        sums = finished.sum(axis=1) if self.depth < 8 else finished.mT.copy().sum(axis=2)
        return np.asarray(self.sign * sums + 0).T

    def of_matrix(self, values: Array, groups: Grouping) -> Array:
        """`by_query`, from the whole matrix (member, query)."""
        state = self.start(len(groups.sizes), values.shape[1])
        backends.kernels.Reduce(self.how, self.sign, groups.codes, state).take(values, 0)
        return np.ascontiguousarray(self.by_query(self.finish(state), groups.sizes))


def reduce_rows(job: Job, groups: Grouping, reduction: Reduction, run: Run, flipped: bool) -> Array:
    """An array (group, depth, query). The members are the job's y if `flipped`, else its x.

    A list of keys is in order, has NaN first if there is one, and is filled up with infinity.
    For lists beyond `DEEPEST`, the members must be sorted.
    """
    how, sign, depth = reduction
    state = reduction.start(len(groups.sizes), job.shape[not flipped])
    if depth <= DEEPEST:
        job.run_in_order(job.kernels.Reduce(how, sign, groups.codes, state), flipped, *run)
        return reduction.finish(state)
    for group, members in enumerate(groups.slices()):
        found = _least_keys(job.part(ALL, members), sign, depth, run)
        state[group, : found.shape[1]] = found.T
    sums = reduce_rows(job, groups, Reduction("sum"), Run(run.threads), flipped)
    state[:, :1][np.isnan(sums)] = np.nan  # a search and a sort put NaN last, out of sight
    return state


def _least_keys(job: Job, sign: float, count: int, run: Run) -> Array:
    """Of each row, in order. A search pays only where it can pass over most of them."""
    if job.shape[1] > 4 * count:
        return sign * nearest(job._replace(similarity=sign < 0), count, False, *run).values
    keys = np.empty(job.shape)
    job.run(job.kernels.Store(keys), *run)
    keys *= sign
    keys.sort()
    return keys[:, :count]


def _slab(groups: Grouping, depth: int) -> int:
    """The queries of a slab."""
    step = max(1, SLAB_VALUES // (len(groups.sizes) * depth))
    return step - step % 64 or step


def slabs(
    job: Job, groups: Grouping, reduction: Reduction, run: Run, flipped: bool = True
) -> Slabs:
    """`reduce_rows` for a few queries at a time."""
    queries, step = job.shape[not flipped], _slab(groups, reduction.depth)
    if 0 < queries <= step:
        yield slice(0, queries), reduce_rows(job, groups, reduction, run, flipped)
        return
    with progress_bar(run.progress, job.shape[0] * job.shape[1]) as advance:
        for rows in spans(queries, step):
            part = job.part(rows) if flipped else job.part(ALL, rows)
            yield rows, reduce_rows(part, groups, reduction, Run(run.threads, advance), flipped)


def lower_slabs(job: Job, groups: Grouping, reduction: Reduction, run: Run, own: bool) -> Slabs:
    """`slabs` of a sorted self-join, which may lack the groups after a query's, and its `own`."""
    n = job.shape[0]
    step = min(_slab(groups, reduction.depth), max(BAND_ROWS, 64 * (n // (64 * BANDS))))
    with progress_bar(run.progress, n * n // 2) as advance:
        for rows in spans(n, step):
            earlier = groups.first(max(1, groups.codes[rows.stop - 1] + own))
            part = job.part(rows, slice(len(earlier.codes)))
            yield rows, reduce_rows(part, earlier, reduction, Run(run.threads, advance), True)


def own_sums(job: Job, groups: Grouping, run: Run) -> Slabs:
    """The `slabs` of sums for a sorted self-join, from one triangle where memory allows.

    Groups are cut into pieces at the edges of the bands, which do not depend on the threads. A
    piece and a column then meet in just one cell, so cells may run in any order.
    """
    n = job.shape[0]
    height = min(max(BAND_ROWS, 48 * -(-n // (48 * BANDS))), job.block_rows())
    pieces = groups.cut_every(height)
    reduction = Reduction.sum_of(pieces)
    depth = len(pieces.sizes) * reduction.depth
    if not job.halves or depth * n > 4 * SLAB_VALUES or depth > n // 8:
        yield from slabs(job, groups, Reduction.sum_of(groups), run)
        return
    state, bands = reduction.start(len(pieces.sizes), n), list(spans(n, height))
    cells = [(rows, columns) for i, rows in enumerate(bands) for columns in bands[i:]]
    sink = job.kernels.Reduce("sum", 1, pieces.codes, state)
    job.run(sink, *run, triangle=True, mirror=True, cells=cells)
    firsts = pieces.codes[groups.ends - groups.sizes]
    for rows in spans(n, _slab(pieces, 8)):
        yield rows, np.add.reduceat(reduction.finish(state[:, :, rows]), firsts)
