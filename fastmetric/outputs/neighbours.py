"""The best k of each row: `knn`."""

from typing import Any, NamedTuple

import numpy as np

from fastmetric.engine import backends, pruning
from fastmetric.engine.job import Job, spans
from fastmetric.engine.progress import progress_bar
from fastmetric.engine.workers import run_ranges
from fastmetric.metrics.metric import MetricLike, as_metric
from fastmetric.metrics.parameters import whole_number
from fastmetric.metrics.registry import lookup
from fastmetric.outputs.plan import plan
from fastmetric.outputs.quick import small_matrix
from fastmetric.outputs.results import check_memory
from fastmetric.types import Array

CANDIDATES = 1 << 19
"""The most neighbours that are sought at once, unless one triangle is to serve all rows."""
FEW = 64
"""Up to this many candidates, ranking them all beats keeping a pile for each query."""
MOST_RANKED = 32
"""The greatest k that is ranked. It must not pass the kernels' ``SMALL_K``."""
RANKED_VALUES = 100_000
"""They stay in cache. Rows of a power of two would all fall into the same sets of it."""


class Neighbors(NamedTuple):
    """For each row, the values of its neighbours and their int64 indices, best first."""

    values: Array
    indices: Array


def knn(
    X: Any,
    Y: Any = None,
    *,
    k: int,
    metric: MetricLike = "euclidean",
    dtype: Any = None,
    threads: int | None = None,
    progress: bool = False,
    **params: Any,
) -> Neighbors:
    """For each row of X, the k rows of Y at the least distance, or of the greatest similarity.

    The search is exact: it gives the first k of a stable sort of `cdist`'s row, with the same
    bits, but never holds the matrix. Ties go to the lower index, and NaN comes last. Without Y,
    X is searched, and a row is not its own neighbour, though its duplicates are. Variances and
    covariances that are not given come from Y alone. The other arguments are those of `cdist`.

    >>> knn([[0], [1], [5]], k=1)
    Neighbors(values=array([[1.],
           [1.],
           [4.]]), indices=array([[1],
           [0],
           [1]]))
    """
    if dtype is threads is None and not progress and _can_rank(X, Y, k):
        small = small_matrix(X, Y, metric, params, transposed=True)
        if small is not None:
            similarity = lookup(str(metric)).similarity
            return Neighbors(*backends.kernels.rank_columns(small, similarity, k))
    chosen = as_metric(metric, params)
    x, y = chosen.read(X, Y, ("X", "Y"))
    k = checked_k(k, y.shape[0] - (Y is None))
    return nearest(plan(chosen, x, y, dtype, (y,)), k, Y is None, threads, progress)


def _can_rank(x: Any, y: Any, k: Any) -> bool:
    """Whether ranking costs less than a plan would. A few queries pass over most candidates."""
    if not (type(x) is type(y) is np.ndarray and x.ndim == y.ndim == 2 and type(k) is int):
        return False
    return 0 < k <= min(len(y), MOST_RANKED) and len(y) * (k if len(x) > 4 else 1) <= 1024


def checked_k(k: Any, candidates: int) -> int:
    if (count := whole_number("k", k, 1)) > candidates:
        raise ValueError(f"k is {k}, but each row has only {max(0, candidates)} candidates")
    return count


def nearest(job: Job, k: int, others: bool, threads: int | None, progress: Any) -> Neighbors:
    """Run a job into its rows' k best. With `others`, the diagonal is left out."""
    n, m = job.shape
    cure = "use a smaller k, or pass fewer rows at a time"
    check_memory(n * k * (job.dtype.itemsize + 8), "the table of neighbours", cure)
    result = Neighbors(np.empty((n, k), job.dtype), np.empty((n, k), np.int64))
    halves = job.halves and (k <= 32 or n * k <= CANDIDATES)
    with progress_bar(progress, n * m) as advance:
        if m <= FEW and m * k <= 8 * FEW and n >= 8 * m + 64 and job.recipe is not None:
            _rank(job, result, threads, advance)
        elif halves or n * k <= CANDIDATES:
            _search(job, 0 if others else None, halves, result, threads, advance)
        else:
            for rows in spans(n, max(1, CANDIDATES // k)):
                found = Neighbors(result.values[rows], result.indices[rows])
                own = rows.start if others else None
                _search(job.part(rows), own, False, found, threads, advance)
    return result


def _rank(job: Job, out: Neighbors, threads: int | None, progress: Any) -> None:
    """Many queries among few candidates, through pieces of the matrix that stay in cache."""
    (n, k), m = out.values.shape, job.shape[1]

    def work(first: int, last: int) -> None:
        rows, values = slice(first, last), np.empty((m, last - first))
        job.part(rows).run_in_order(job.kernels.Store(values), True, 1, False)
        out.values[rows], out.indices[rows] = job.kernels.rank_columns(values, job.similarity, k)
        progress(values.size)

    most = min(RANKED_VALUES // m, job.block_rows())
    run_ranges(work, n, job.cost + n * (m * k / 2 + 4), threads, most)


def _search(
    job: Job, own: int | None, halves: bool, out: Neighbors, threads: int | None, progress: Any
) -> None:
    n, k = out.values.shape
    sink = job.kernels.Nearest(n, job.similarity, own, k, job.dtype)
    # The filter leaves out the diagonal of a triangle.
    both = halves and own is not None
    if not pruning.filter_pays(job, k):
        job.run(sink, threads, progress, triangle=halves, mirror=halves)
    elif not pruning.run_filtered(job, sink, k, both, both, threads, progress):
        del sink
        sink = job.kernels.Nearest(n, job.similarity, own, k, job.dtype)
        job.run(sink, threads, progress, triangle=halves, mirror=halves)

    def collect(first: int, last: int) -> None:
        sink.collect(first, out.values[first:last], out.indices[first:last])

    run_ranges(collect, n, 50 * n * k, threads, most=CANDIDATES // 4 // k + 1)
