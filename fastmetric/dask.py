"""`cdist`, `knn` and `within` over row-chunked Dask arrays.

Dask distributes the work. Each task is a local call on one chunk of X and one of Y, on one thread
unless `threads` says otherwise, since Dask already runs a task on every core.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastmetric.engine.fallback import best_first
from fastmetric.engine.job import Job
from fastmetric.extras import require
from fastmetric.metrics.metric import Metric, MetricLike, as_metric
from fastmetric.operands.arrays import as_matrix
from fastmetric.outputs.matrices import cdist as local_cdist
from fastmetric.outputs.neighbours import Neighbors, checked_k, nearest
from fastmetric.outputs.pairs import Pairs, close_pairs, pair_limit, sorted_pairs, too_many
from fastmetric.outputs.plan import plan
from fastmetric.types import Array

dask, da = require("dask", "dask"), require("dask.array", "dask")

__all__ = ["cdist", "knn", "within"]

CHUNK_ROWS = 4096
"""The rows in each chunk of a NumPy array."""


class _Chunk(NamedTuple):
    rows: slice
    data: Any
    """Delayed."""


class _Streamed:
    """A Dask array as an operand, for fitting. It holds one chunk at a time."""

    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.starts = np.cumsum([0, *array.chunks[0]])
        self.held: tuple[int, Array] | None = None

    def __getitem__(self, rows: slice) -> Array:
        first, last, _ = rows.indices(self.shape[0])
        parts = [np.empty((0, self.shape[1]), self.dtype)]
        for i in np.flatnonzero((self.starts[1:] > first) & (self.starts[:-1] < last)).tolist():
            if self.held is None or self.held[0] != i:
                self.held = i, as_matrix(self.array.blocks[i].compute(), "a chunk")
            parts.append(self.held[1][max(0, first - self.starts[i]) : last - self.starts[i]])
        return np.concatenate(parts)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


class _Problem:
    """Two arrays in chunks of whole rows, and a metric that is fitted once for all of them."""

    def __init__(self, X: Any, Y: Any, metric: Metric, dtype: Any, sample_x: bool) -> None:
        self.x = _in_rows(X, "X", metric)
        self.y = self.x if Y is None else _in_rows(Y, "Y", metric)
        self.shape = self.x.shape[0], self.y.shape[0]
        no_x, no_y = (np.empty((0, v.shape[1]), v.dtype) for v in (self.x, self.y))
        x, y = metric.read(no_x, no_y, ("X", "Y"))
        sample = [self.x, self.y] if sample_x and Y is not None else [self.y]
        self.y_chunks = _chunks(self.y)
        self.metric = metric.frozen([_Streamed(array) for array in sample])
        self.dtype = plan(self.metric_for(slice(0, 0)), x, y, dtype, (y,)).dtype

    def metric_for(self, columns: slice) -> Metric:
        return self.metric.for_columns(columns, self.shape[1])

    def jobs(self, x: _Chunk, others: bool) -> Iterator[tuple[slice, bool, Any]]:
        """For each chunk of Y: its place, whether it is x itself, and what `_job` takes."""
        for y in self.y_chunks:
            same = others and x.rows == y.rows
            yield (
                y.rows,
                same,
                (x.data, None if same else y.data, self.metric_for(y.rows), self.dtype),
            )


def _chunks(array: Any) -> list[_Chunk]:
    ends = itertools.pairwise(itertools.accumulate(array.chunks[0], initial=0))
    parts = zip(itertools.starmap(slice, ends), array.to_delayed().ravel())
    return [_Chunk(rows, data) for rows, data in parts if rows.stop > rows.start]


def _in_rows(data: Any, name: str, metric: Metric) -> Any:
    if not isinstance(data, da.Array):
        return da.from_array(np.asarray(metric.read(data, None, (name, name))[0]), (CHUNK_ROWS, -1))
    if data.ndim != 2:
        raise ValueError(f"{name} must be 2-dimensional, but has shape {data.shape}")
    if np.isnan(data.shape).any():
        raise ValueError(f"{name} has chunks of unknown size; call its compute_chunk_sizes() first")
    return data.rechunk({1: -1})


def _job(x: Any, y: Any, metric: Metric, dtype: Any) -> Job:
    x, y = metric.read(x, y, ("X", "Y"))
    return plan(metric, x, y, dtype, (y,))


def _block(x: Any, y: Any, columns: Array, problem: tuple[Metric, int, Any, int]) -> Array:
    metric, count, dtype, threads = problem
    own = metric.for_columns(
        slice(columns[0], columns[-1] + 1) if len(columns) else slice(0), count
    )
    return local_cdist(x, y, own, dtype=dtype, threads=threads)


def cdist(
    XA: Any,
    XB: Any = None,
    metric: MetricLike = "euclidean",
    *,
    dtype: Any = None,
    threads: int = 1,
    **params: Any,
) -> Any:
    """`fastmetric.cdist` as a lazy Dask array, with a block for each pair of chunks.

    Variances and covariances that are not given are estimated at once, from all the rows.

    >>> cdist(da.arange(4, chunks=2)[:, None]).max().compute()
    np.float64(3.0)
    """
    p = _Problem(XA, XB, as_metric(metric, params), dtype, sample_x=True)
    columns = da.arange(p.shape[1], chunks=p.y.chunks[:1])
    return da.blockwise(
        _block, "ij", p.x, "ia", p.y, "jb", columns, "j",
        problem=(p.metric, p.shape[1], p.dtype, threads),
        concatenate=True, align_arrays=False, meta=np.empty((0, 0), p.dtype),
    )  # fmt: skip


def _nearest(arguments: Any, k: int, first: int, same: bool, threads: int) -> tuple[Array, Array]:
    job = _job(*arguments)
    values, indices = nearest(job, min(k, job.shape[1] - same), same, threads, False)
    return values, indices + first


def _merged(found: list[tuple[Array, Array]], k: int, similarity: bool) -> tuple[Array, Array]:
    values, indices = map(np.hstack, zip(*found))
    return best_first(values, indices, k, similarity)


def knn(
    X: Any,
    Y: Any = None,
    *,
    k: int,
    metric: MetricLike = "euclidean",
    dtype: Any = None,
    threads: int = 1,
    **params: Any,
) -> Neighbors:
    """`fastmetric.knn`, computed chunk by chunk and merged. k may exceed a chunk.

    >>> knn(da.arange(4, chunks=2)[:, None] ** 2, k=1).indices.ravel()
    array([1, 0, 1, 2])
    """
    p = _Problem(X, Y, as_metric(metric, params), dtype, sample_x=False)
    k, bands = checked_k(k, p.shape[1] - (Y is None)), []
    for x in _chunks(p.x):
        found = [
            dask.delayed(_nearest)(arguments, k, columns.start, same, threads)
            for columns, same, arguments in p.jobs(x, Y is None)
            if columns.stop - columns.start > same
        ]
        while len(found) > 1:
            merge = dask.delayed(_merged)
            found = [
                merge(found[i : i + 8], k, p.metric.similarity) for i in range(0, len(found), 8)
            ]
        bands += found
    empty = np.empty((0, k), p.dtype), np.empty((0, k), np.int64)
    return Neighbors(*map(np.vstack, zip(empty, *dask.compute(*bands))))


def _close(
    arguments: Any, threshold: float, same: bool, most: int, threads: int, start: int, m: int
) -> tuple[Array, Array]:
    pairs = close_pairs(_job(*arguments), threshold, same, most, threads, False)
    return start + pairs.rows * m + pairs.cols, pairs.values


def _joined(found: list[tuple[Array, Array]], most: int) -> tuple[Array, ...]:
    if sum(len(places) for places, _ in found) > most:
        raise too_many(most)
    return tuple(map(np.concatenate, zip(*found)))


def within(
    X: Any,
    Y: Any = None,
    *,
    threshold: float,
    metric: MetricLike = "euclidean",
    dtype: Any = None,
    max_pairs: int | None = None,
    threads: int = 1,
    **params: Any,
) -> Pairs:
    """`fastmetric.within`, computed chunk by chunk and gathered.

    >>> within(da.arange(4, chunks=2)[:, None] ** 2, threshold=3).cols
    array([1, 2])
    """
    p = _Problem(X, Y, as_metric(metric, params), dtype, sample_x=False)
    (n, m), upper = p.shape, Y is None and p.metric.symmetric
    most = pair_limit(max_pairs, n * m)
    found = [
        dask.delayed(_close)(
            arguments, threshold, same, most, threads, x.rows.start * m + columns.start, m
        )
        for x in _chunks(p.x)
        for columns, same, arguments in p.jobs(x, Y is None)
        if not upper or columns.start >= x.rows.start
    ]
    found.append((np.empty(0, np.int64), np.empty(0, p.dtype)))
    while len(found) > 1:  # a tree, so that too many pairs are noticed before all are found
        found = [dask.delayed(_joined)(found[i : i + 8], most) for i in range(0, len(found), 8)]
    places, values = dask.compute(*found)[0]
    return sorted_pairs(places, values, p.shape, upper)
