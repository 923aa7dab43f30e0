"""Searches that skip work by proven bounds, and so give exactly the plain search's answer."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastmetric.engine import grid
from fastmetric.engine.job import Job, spans
from fastmetric.engine.recipe import whole_row
from fastmetric.engine.workers import run_ranges
from fastmetric.types import Array

FILTERED = {("SQUARED", "ROOT"), ("SQUARED", "SUM"), ("DOT", "COSINE")}
"""The steps and finishes whose value grows with the Euclidean distance of the prepared rows."""
FILTER_WORK = 2e6
"""The nanoseconds of a plain search below which no filter is tried."""
BAND = 192
"""The rows that share one range of popcounts."""


class Rounded(NamedTuple):
    """An operand for the filter in ``src/kernels/filter.pxi``."""

    words: Array
    exact: Array
    facts: Array
    stats: Array


def filter_pays(job: Job, k: int) -> bool:
    """Whether to try the byte filter, for a search that keeps about k pairs of each row."""
    recipe, (n, m) = job.recipe, job.shape
    if job.pair_cost * n * m <= FILTER_WORK or recipe is None or recipe.convert is not None:
        return False
    in_memory = all(
        type(v) is np.ndarray or (isinstance(v, np.memmap) and v.nbytes < 2**26)
        for v in (job.x, job.y)
    )
    return (
        job.kernels.has_byte_dot
        and (recipe.passes[0][0], recipe.finish) in FILTERED
        and job.similarity == recipe.similarity  # not a search for the farthest
        and math.isnan(recipe.cutoff)
        and in_memory
        and job.row_bytes >= 96
        and recipe.width <= 10_000
        and min(n, m) >= 64
        and m >= 600 * k
    )


def _rounded(job: Job, operand: Any, centre: Array, threads: int | None) -> Rounded:
    assert job.recipe is not None
    n, features = operand.shape
    out = np.zeros((n, 4 * job.kernels.rounded_words(features)), np.int8)
    facts, stats = np.zeros((4, n + 16), np.float32), np.empty(n)
    ready = job.in_place(operand) and job.recipe.preparation == "AS_GIVEN"
    exact = np.asarray(operand) if ready else np.empty(operand.shape, centre.dtype)

    def work(first: int, last: int) -> None:
        rows = slice(first, last)
        copies = None if ready else exact[rows]
        filled = out[rows], facts[:, rows], stats[rows]
        job.kernels.round_rows(job.kernel, operand[rows], centre, copies, *filled)

    run_ranges(work, n, n * (features + 50) / 2, threads, most=max(1, 2**22 // job.row_bytes))
    return Rounded(out.view(np.uint32), exact, facts, stats)


def run_filtered(
    job: Job, sink: Any, k: int, triangle: bool, both: bool, threads: int | None, progress: Any
) -> bool:
    """Search through the byte filter. False means that it pruned too little, and gave up."""
    n, m = job.shape
    sample = job.kernel.prepared(job.y[:: max(1, m // 64)])
    centre = np.clip(np.nan_to_num(sample), -1e30, 1e30).mean(axis=0)
    x = _rounded(job, job.x, centre, threads)
    y = x if job.y is job.x else _rounded(job, job.y, centre, threads)
    # Until its bound has tightened a row confirms about 25 k pairs, each as costly as 25 others.
    credit = 625.0 * k * (n if both else min(n, 4096)) + n * m / 50
    confirm = job.kernels.Confirm(job.kernel, sink, *x[1:], *y[1:], both, credit)
    words = x.words.shape[1]
    recipe = whole_row(words, "BYTE_DOT", "SUM")
    job._replace(
        x=x.words,
        y=y.words,
        kernel=job.kernels.Kernel(recipe, "i", "i"),
        recipe=recipe,
        row_bytes=4 * words,
        pair_cost=0.2 + words / 80,
    ).run(confirm, threads, progress, triangle=triangle, upright=True)
    return not confirm.gave_up


class ByPopcount(NamedTuple):
    """A job on bit rows sorted by their number of ones, and the cells worth computing."""

    job: Job
    rows: Array
    columns: Array
    cells: list[grid.Cell]


def by_popcount(job: Job, threshold: Any, triangle: bool) -> ByPopcount | None:
    """Two rows are nearest when one holds all the ones of the other, so their counts bound a value.

    The bound is the kernel's own value for such rows, so rounding cannot put a pair beyond it.
    """
    recipe, (n, m) = job.recipe, job.shape
    if recipe is None or recipe.lanes != "words" or not recipe.bits:
        return None
    if min(n, m) < 4 * BAND or job.pair_cost * n * m < 10 * FILTER_WORK:
        return None
    job = job._replace(recipe=recipe._replace(convert=None))
    assert recipe.convert is not None
    x = recipe.convert(job.x)
    y = x if job.y is job.x else recipe.convert(job.y)
    x_counts, y_counts = (np.bitwise_count(v).sum(axis=1, dtype=np.int32) for v in (x, y))
    counts = np.union1d(x_counts, y_counts)
    if len(counts) ** 2 > n * m / 50:
        return None
    nested = np.concatenate(
        [recipe.convert(np.arange(recipe.bits) < counts[s, None]) for s in spans(len(counts), 64)]
    )
    best = np.empty((len(counts), len(counts)), job.dtype)
    job._replace(x=nested, y=nested).run(job.kernels.Store(best))
    passes = best >= threshold if job.similarity else best <= threshold
    rows = np.argsort(x_counts, kind="stable")
    columns = rows if y is x else np.argsort(y_counts, kind="stable")
    x_levels, y_sorted = np.searchsorted(counts, x_counts[rows]), y_counts[columns]
    width = int(grid.LONGEST / BAND / job.pair_cost) + 1

    def cells() -> Iterator[grid.Cell]:
        for band in spans(n, BAND):
            if triangle:
                yield band, band
            reached = counts[passes[x_levels[band.start] : x_levels[band.stop - 1] + 1].any(axis=0)]
            if len(reached):
                first, last = map(int, np.searchsorted(y_sorted, [reached[0], reached[-1] + 1]))
                for start in range(max(first, band.stop if triangle else 0), last, width):
                    yield band, slice(start, min(start + width, last))

    x = x[rows]
    job = job._replace(x=x, y=x if columns is rows else y[columns])
    return ByPopcount(job, rows, columns, list(cells()) or [(slice(0, 1), slice(0, 1))])
