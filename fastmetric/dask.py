"""`cdist`, `knn` and `within` over row-chunked Dask arrays.

Dask distributes the work. Each task is a local call on one chunk of X and one of Y, on one thread
unless `threads` says otherwise, since Dask already runs a task on every core.
"""

import functools
import itertools
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
lazy from tqdm.dask import TqdmCallback

from fastmetric.engine.fallback import best_first
from fastmetric.engine.job import Job, spans
from fastmetric.extras import require
from fastmetric.metrics.metric import Metric, MetricLike, as_metric
from fastmetric.operands.arrays import as_matrix
from fastmetric.outputs.matrices import cdist as local_cdist
from fastmetric.outputs.neighbours import Neighbors, checked_k, nearest
from fastmetric.outputs.pairs import Pairs, close_pairs, pair_limit, sorted_pairs, too_many
from fastmetric.outputs.plan import plan
from fastmetric.types import Array, Operand

dask, da = require("dask", "dask"), require("dask.array", "dask")

__all__ = ["cdist", "knn", "within"]

CHUNK_ROWS = 4096
"""The rows in each chunk of what is not a Dask array."""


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
        return parts[1] if len(parts) == 2 else np.concatenate(parts)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


class _Problem:
    """Two arrays in chunks of whole rows, and a metric that is fitted once for all of them."""

    def __init__(self, X: Any, Y: Any, metric: Metric, dtype: Any, sample_x: bool) -> None:
        x, y = metric.read(_stand_in(X, "X"), _stand_in(Y, "Y"), ("X", "Y"))
        self.x = _in_chunks(X, x)
        self.y = self.x if Y is None else _in_chunks(Y, y)
        self.shape = self.x.shape[0], self.y.shape[0]
        sample: list[Any] = [
            _Streamed(chunked) if isinstance(given, da.Array) else own
            for given, own, chunked in ((X, x, self.x), (Y, y, self.y))
            if given is not None
        ]
        self.metric = metric.frozen(sample if sample_x else sample[-1:])
        self.dtype = plan(self.metric_for(slice(0, 0)), x[:0], y[:0], dtype, (y,)).dtype

    @functools.cached_property
    def y_chunks(self) -> list[_Chunk]:
        return _chunks(self.y)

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


def _stand_in(data: Any, name: str) -> Any:
    """For a Dask array, one without rows that passes the same checks."""
    if not isinstance(data, da.Array):
        return data
    if data.ndim != 2:
        raise ValueError(f"{name} must be 2-dimensional, but has shape {data.shape}")
    if np.isnan(data.shape).any():
        raise ValueError(f"{name} has chunks of unknown size; call its compute_chunk_sizes() first")
    return np.empty((0, data.shape[1]), data.dtype)


def _in_chunks(given: Any, operand: Operand) -> Any:
    """A Dask array of whole rows. The chunks of bits, sparse rows and tables keep their form."""
    if isinstance(given, da.Array):
        return given.rechunk({1: -1})
    parts = [operand[rows] for rows in spans(operand.shape[0], CHUNK_ROWS)] or [operand]
    name = f"rows-{uuid.uuid4().hex}"
    chunks = tuple(part.shape[0] for part in parts), operand.shape[1:]
    graph = {(name, i, 0): part for i, part in enumerate(parts)}
    return da.Array(graph, name, chunks, operand.dtype)


def _computed(tasks: list[Any], progress: bool) -> tuple[Any, ...]:
    if progress:
        with TqdmCallback(unit="task"):  # a local scheduler computes here
            tasks = dask.persist(*tasks)
        distributed = require("distributed", "dask")
        if futures := distributed.futures_of(tasks):
            distributed.progress(futures)
    return tuple(dask.compute(*tasks))


def _job(x: Any, y: Any, metric: Metric, dtype: Any) -> Job:
    x, y = metric.read(x, y, ("X", "Y"))
    return plan(metric, x, y, dtype, (y,))


def _block(x: Any, y: Any, columns: Array | None, problem: tuple[Metric, int, Any, int]) -> Array:
    metric, count, dtype, threads = problem
    if columns is not None:
        metric = metric.for_columns(columns, count)
    return local_cdist(x[0], y[0], metric, dtype=dtype, threads=threads)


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
    columns: tuple[Any, str | None] = None, None
    if p.metric.definition.per_row or "inner" in p.metric.params:
        columns = da.arange(p.shape[1], chunks=p.y.chunks[:1]), "j"
    return da.blockwise(
        _block, "ij", p.x, "ia", p.y, "jb", *columns,
        problem=(p.metric, p.shape[1], p.dtype, threads),
        align_arrays=False, meta=np.empty((0, 0), p.dtype),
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
    progress: bool = False,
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
    return Neighbors(*map(np.vstack, zip(empty, *_computed(bands, progress))))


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
    progress: bool = False,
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
    places, values = _computed(found, progress)[0]
    return sorted_pairs(places, values, p.shape, upper)
