"""From every query to every group: sums and best values, without the matrix."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastmetric.engine.job import ALL, Job, spans
from fastmetric.engine.progress import progress_bar
from fastmetric.groups.members import Grouping
from fastmetric.outputs.neighbours import nearest
from fastmetric.types import Array

SLAB_VALUES = 1 << 21
"""The most reduced values that are held at once."""
DEEPEST = 64
"""The longest lists that `Reduce` keeps. Its cost for a new value grows with their length."""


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


def reduce_rows(job: Job, groups: Grouping, reduction: Reduction, run: Run, flipped: bool) -> Array:
    """An array (group, depth, query). The members are the job's y if `flipped`, else its x.

    A list of keys is in order, has NaN first if there is one, and is filled up with infinity.
    """
    how, sign, depth = reduction
    shape = len(groups.sizes), 2 if how == "soft" else depth, job.shape[not flipped]
    out = np.zeros(shape) if how == "sum" else np.full(shape, np.inf)
    if depth > DEEPEST:
        for group, members in enumerate(groups.slices()):
            own = job.part(ALL, members)._replace(similarity=sign < 0)
            found = nearest(own, min(depth, own.shape[1]), False, *run).values
            out[group, : found.shape[1]] = sign * found.T
        sums = reduce_rows(job, groups, Reduction("sum"), Run(run.threads), flipped)
        out[:, :1][np.isnan(sums)] = np.nan  # a search puts NaN last, out of sight
        return out
    if how == "soft":
        out[:, 1] = 0
    job.run_in_order(job.kernels.Reduce(how, sign, groups.codes, out), flipped, *run)
    return out[:, :1] - np.log(out[:, 1:]) if how == "soft" else out


def slabs(
    job: Job, groups: Grouping, reduction: Reduction, run: Run, flipped: bool = True
) -> Iterator[tuple[slice, Array]]:
    """`reduce_rows` for a few queries at a time."""
    queries = job.shape[not flipped]
    step = max(1, SLAB_VALUES // (len(groups.sizes) * reduction.depth))
    with progress_bar(run.progress, job.shape[0] * job.shape[1]) as advance:
        for rows in spans(queries, step - step % 64 or step):
            part = job.part(rows) if flipped else job.part(ALL, rows)
            yield rows, reduce_rows(part, groups, reduction, Run(run.threads, advance), flipped)


def _runs(groups: Grouping, rows: slice) -> tuple[Array, Array]:
    """The groups that some sorted rows belong to, and where each begins among those rows."""
    starts = np.flatnonzero(np.diff(groups.codes[rows], prepend=-1))
    return groups.codes[rows][starts], starts


def pooled(parts: Iterator[tuple[slice, Array]], queries: Grouping, count: int, join: Any) -> Array:
    """The matrix (group of queries, group) in which a ufunc has joined the queries' values."""
    result = np.full(
        (len(queries.sizes), count), {np.add: 0, np.minimum: np.inf}.get(join, -np.inf), float
    )
    for rows, values in parts:
        own, starts = _runs(queries, rows)
        result[own] = join(result[own], join.reduceat(values[:, 0], starts, axis=1).T)
    return result


def pooled_best(
    parts: Iterator[tuple[slice, Array]], queries: Grouping, count: int, k: int
) -> Array:
    """The matrix (group of queries, group) of the sums of the k least keys."""
    result = np.empty((len(queries.sizes), count))
    ends, kept = queries.ends, np.empty((count, 0))
    for rows, lists in parts:
        own, starts = _runs(queries, rows)
        for group, first, last in zip(own, starts, [*starts[1:], None]):
            keys = np.hstack([kept, lists[:, :, first:last].reshape(count, -1)])
            kept = np.sort(keys, axis=1)
            kept[np.isnan(kept[:, -1])] = np.nan
            kept = kept[:, :k]
            if ends[group] <= rows.stop:
                result[group], kept = kept.sum(axis=1), kept[:, :0]
    return result
