"""The pairs within a threshold: `within`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmetric.engine import pruning
from fastmetric.engine.job import Job
from fastmetric.engine.limits import available_memory
from fastmetric.engine.progress import progress_bar
from fastmetric.extras import require
from fastmetric.metrics.metric import MetricLike, as_metric
from fastmetric.metrics.parameters import number, whole_number
from fastmetric.metrics.registry import lookup
from fastmetric.outputs.plan import plan
from fastmetric.outputs.quick import small_matrix
from fastmetric.outputs.results import ALWAYS_FITS
from fastmetric.types import Array

PAIR_BYTES = 64
"""What a pair takes at the peak, while the result is sorted."""


@dataclass(eq=False)
class Pairs:
    """Entries of a matrix of the given shape, sorted by row and then by column."""

    rows: Array
    cols: Array
    values: Array
    shape: tuple[int, int]
    upper: bool = False
    """Whether each pair, with ``row < col``, stands for its mirror image too."""

    def __len__(self) -> int:
        return len(self.values)

    def to_sparse(self) -> Any:
        """A SciPy CSR array, with both triangles, in which a value of 0 is a stored entry."""
        rows, cols, values = self.rows, self.cols, self.values
        if self.upper:
            rows, cols, values = np.r_[cols, rows], np.r_[rows, cols], np.tile(values, 2)
        index = np.int32 if max(*self.shape, len(values)) < 2**31 else np.int64
        places = rows.astype(index), cols.astype(index)
        return require("scipy.sparse", "scipy").csr_array((values, places), self.shape)


def within(
    X: Any,
    Y: Any = None,
    *,
    threshold: float,
    metric: MetricLike = "euclidean",
    dtype: Any = None,
    max_pairs: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    **params: Any,
) -> Pairs:
    """The pairs of a row of X and a row of Y with ``distance <= threshold``.

    For a similarity the test is ``>=``. It is made on the value that `cdist` would return, with
    the threshold rounded to that type, but the matrix is never held. NaN never passes. Without Y,
    each pair of X's rows appears once, with ``row < col``; in both orders for an asymmetric
    metric. More than `max_pairs` (by default, what memory holds) is a `MemoryError`. The other
    arguments are those of `knn`.

    >>> pairs = within([[0], [1], [5]], threshold=4)
    >>> pairs.rows, pairs.cols, pairs.values
    (array([0, 1]), array([1, 2]), array([1., 4.]))
    """
    plain = dtype is max_pairs is threads is None and not progress
    if plain and (small := small_matrix(X, Y, metric, params)) is not None:
        similarity = lookup(str(metric)).similarity
        bound = _in_result_type(threshold, small.dtype, similarity)
        places = (small >= bound if similarity else small <= bound).ravel().nonzero()[0]
        return _at_places(places, small.take(places), small.shape, False)
    chosen = as_metric(metric, params)
    x, y = chosen.read(X, Y, ("X", "Y"))
    job = plan(chosen, x, y, dtype, (y,))
    return close_pairs(job, threshold, Y is None, max_pairs, threads, progress)


def pair_limit(max_pairs: int | None, pairs: int) -> int:
    most = pairs if max_pairs is None else min(pairs, whole_number("max_pairs", max_pairs, 0))
    fits = most * PAIR_BYTES <= ALWAYS_FITS
    return most if fits else int(min(most, available_memory() / PAIR_BYTES))


def too_many(most: int) -> MemoryError:
    return MemoryError(
        f"more than {most:,} pairs are within the threshold, which is past max_pairs or what "
        "memory holds; use a stricter threshold, or knn"
    )


def _in_result_type(threshold: Any, dtype: np.dtype[Any], similarity: bool) -> Any:
    if math.isnan(value := number("threshold", threshold)):
        raise ValueError("threshold must be a number, not NaN")
    if dtype.char == "d":
        return value
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return dtype.type(threshold)
    return (math.ceil if similarity else math.floor)(max(-1.0, min(value, 2.0**31 - 1)))


def close_pairs(
    job: Job,
    threshold: Any,
    others: bool,
    max_pairs: int | None,
    threads: int | None,
    progress: Any,
) -> Pairs:
    """Run a job into the pairs that pass. With `others`, the diagonal is left out."""
    n, m = job.shape
    threshold = _in_result_type(threshold, job.dtype, job.similarity)
    most, upper = pair_limit(max_pairs, n * m), others and job.symmetric

    def new_sink() -> Any:
        own = 0 if others else None
        return job.kernels.Within(n, job.similarity, own, threshold, m, upper, most, job.dtype)

    sink, by_count = new_sink(), pruning.by_popcount(job, threshold, upper)
    with progress_bar(progress, n * m) as advance:
        if by_count is not None:
            by_count.job.run(sink, threads, advance, triangle=upper, cells=by_count.cells)
        elif not pruning.filter_pays(job, 1):
            job.run(sink, threads, advance, triangle=upper)
        elif not (
            pruning.run_filtered(job, sink, 1, upper, False, threads, advance) or sink.overflowed
        ):
            job.run(sink := new_sink(), threads, advance, triangle=upper)
    if sink.overflowed:
        raise too_many(most)
    places, values = sink.collect()
    del sink
    if by_count is not None:
        rows, cols = by_count.rows[places // m], by_count.columns[places % m]
        places = np.minimum(rows, cols) * m + np.maximum(rows, cols) if upper else rows * m + cols
    return sorted_pairs(places, values.astype(job.dtype, copy=False), (n, m), upper)


def sorted_pairs(places: Array, values: Array, shape: tuple[int, int], upper: bool) -> Pairs:
    """From each pair's place in the flattened matrix."""
    order = places.argsort()
    return _at_places(places[order], values[order], shape, upper)


def _at_places(places: Array, values: Array, shape: tuple[int, ...], upper: bool) -> Pairs:
    """The places are overwritten."""
    rows = places // max(1, shape[1])
    places -= rows * shape[1]
    return Pairs(rows, places, values, (shape[0], shape[1]), upper)
