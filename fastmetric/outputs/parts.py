"""A matrix, a few rows at a time: `blocks`."""

import math
import re
from collections.abc import Iterator
from typing import Any

from fastmetric.engine.job import ALL, Job, spans
from fastmetric.engine.progress import progress_bar
from fastmetric.metrics.metric import MetricLike, as_metric
from fastmetric.metrics.parameters import number
from fastmetric.outputs.plan import plan
from fastmetric.outputs.results import allocate
from fastmetric.types import Array


def blocks(
    X: Any,
    Y: Any = None,
    *,
    metric: MetricLike = "euclidean",
    memory: int | str = "256MB",
    dtype: Any = None,
    threads: int | None = None,
    progress: bool = False,
    **params: Any,
) -> Iterator[tuple[slice, Array]]:
    """The rows of ``cdist(X, Y)`` in order, as pairs of a slice and a new array.

    An array takes at most `memory` (bytes, or a size such as ``"1.5GB"`` or ``"64MiB"``), but has
    at least one row. The other arguments are those of `cdist`.

    >>> for rows, values in blocks([[0], [1], [5]], memory=48):
    ...     print(rows, values.max(axis=1))
    slice(0, 2, None) [5. 4.]
    slice(2, 3, None) [5.]
    """
    chosen = as_metric(metric, params)
    x, y = chosen.read(X, Y, ("X", "Y"))
    job = plan(chosen, x, y, dtype, (x,) if Y is None else (x, y))
    return matrix_parts(job, _bytes(memory), threads, progress)


def _bytes(memory: Any) -> float:
    if not isinstance(memory, str):
        size = number("memory", memory)
    elif parts := re.fullmatch(r"\s*(\d*\.?\d+)\s*(?:([kmgt])(i?))?b?\s*", memory.lower()):
        size = float(parts[1]) * (1024 if parts[3] else 1000) ** " kmgt".index(parts[2] or " ")
    else:
        size = math.nan
    if not 0 < size < math.inf:
        raise ValueError(f"memory must be a number of bytes or a size like '256MB', not {memory!r}")
    return size


def matrix_parts(
    job: Job, size: float, threads: int | None, progress: Any
) -> Iterator[tuple[slice, Array]]:
    n, m = job.shape
    with progress_bar(progress, n * m) as advance:
        for rows in spans(n, max(1, int(size // max(1, m * job.dtype.itemsize)))):
            values = allocate((rows.stop - rows.start, m), job.dtype, "give a smaller memory=")
            part = job.part(ALL if len(values) == n else rows)
            sink = job.kernels.Store(values)
            part.run(sink, threads, advance, triangle=part.halves, mirror=part.halves)
            yield rows, values
            del sink, values


def condensed_parts(job: Job, size: int, threads: int | None, progress: Any) -> Iterator[Array]:
    """The condensed vector in pieces, each of which overwrites the one before."""
    n, first = job.shape[0], 0
    buffer = allocate((max(n, size // job.dtype.itemsize),), job.dtype, "use knn or within")
    with progress_bar(progress, n * (n - 1) // 2) as advance:
        while (side := n - first) > 1:
            rows = min(side, len(buffer) // side)
            values = buffer[: rows * side - rows * (rows + 1) // 2]
            part = job.part(slice(first, first + rows), slice(first, n))
            part.run(job.kernels.Condensed(values, side), threads, advance, triangle=rows == side)
            yield values
            first += rows
