"""The outputs that keep every value: `cdist`, `pdist` and `paired`."""

from typing import Any

import numpy as np

from fastmetric.engine.job import Job
from fastmetric.metrics.metric import Metric, MetricLike, as_metric
from fastmetric.outputs.files import write_npy
from fastmetric.outputs.parts import condensed_parts, matrix_parts
from fastmetric.outputs.plan import plan
from fastmetric.outputs.quick import small_matrix
from fastmetric.outputs.results import allocate, check_out, out_type
from fastmetric.types import Array

FILE_PART = 1 << 26
"""The bytes of a file that are computed and written at a time."""
TOO_LARGE = (
    "use dtype=np.float32, write it to disk with out='name.npy', or keep less of it with knn, "
    "within or blocks"
)


def cdist(
    XA: Any,
    XB: Any = None,
    metric: MetricLike = "euclidean",
    *,
    out: Any = None,
    dtype: Any = None,
    threads: int | None = None,
    progress: bool = False,
    **params: Any,
) -> Array:
    """The matrix ``D[i, j] = metric(XA[i], XB[j])``.

    Parameters
    ----------
    XA, XB
        Rows of the same width. Without XB, XA is compared with itself, and a symmetric metric
        computes one triangle. A pair in which either row holds NaN gives NaN.
    metric
        A name from `list_metrics`, a `Metric`, or a function of two rows. Variances and
        covariances that are not given are estimated from all the rows of XA and XB.
    out
        An array or memmap to fill, whose type sets `dtype`; or a path ending in ``.npy``, which
        gives a read-only memmap of a file that appears under that name only when whole.
    dtype
        float64 by default, and int32 for counts. With float32 the arithmetic is in float32 too,
        if that holds the inputs exactly.
    threads, progress
        The number of threads (by default, all that are allowed), and whether to show a bar.
    **params
        The metric's parameters, such as ``w``, ``p``, ``V`` or ``VI``.

    Examples
    --------
    >>> cdist([[0, 0], [3, 4]], [[3, 0]])
    array([[3.],
           [4.]])
    """
    if out is dtype is threads is None and not progress:
        small = small_matrix(XA, XA if XB is None else XB, metric, params)
        if small is not None:
            return small
    if isinstance(XB, str | Metric):
        raise TypeError(f"cdist's second argument is XB; write metric={XB!r}")
    chosen = as_metric(metric, params)
    x, y = chosen.read(XA, XB, ("XA", "XB"))
    dtype = dtype if out is None else out_type(out, dtype)
    job = plan(chosen, x, y, dtype, (x,) if XB is None else (x, y), ("XA", "XB"))
    return _fill(job, job.shape, out, (XA, XB, x, y), threads, progress)


def pdist(
    X: Any,
    metric: MetricLike = "euclidean",
    *,
    out: Any = None,
    dtype: Any = None,
    threads: int | None = None,
    progress: bool = False,
    **params: Any,
) -> Array:
    """The value of every pair ``i < j`` of X's rows, in the order (0, 1), (0, 2), ... (1, 2), ...

    This is SciPy's condensed form, which `squareform` and ``scipy.cluster.hierarchy.linkage``
    take. An asymmetric metric is refused; fewer than two rows give an empty vector. The other
    arguments are those of `cdist`.

    >>> pdist([[0, 0], [3, 4], [6, 8]], "cityblock")
    array([ 7., 14.,  7.])
    """
    if out is dtype is threads is None and not progress:
        small = small_matrix(X, X, metric, params, condensed=True)
        if small is not None:
            return small
    chosen = as_metric(metric, params)
    if not chosen.symmetric and chosen.kind != "any":
        raise ValueError(
            f"pdist keeps one value per pair, but {chosen.name} is not symmetric with these "
            "parameters; use cdist(X) for both directions"
        )
    x, _ = chosen.read(X, None, ("X", "X"))
    job = plan(chosen, x, x, dtype if out is None else out_type(out, dtype), (x,))
    n = x.shape[0]
    return _fill(job, (n * (n - 1) // 2,), out, (X, x), threads, progress)


def paired(
    X: Any,
    Y: Any,
    metric: MetricLike = "euclidean",
    *,
    dtype: Any = None,
    threads: int | None = None,
    progress: bool = False,
    **params: Any,
) -> Array:
    """The vector ``d[i] = metric(X[i], Y[i])``. The other arguments are those of `cdist`.

    >>> paired([[0, 0], [1, 1]], [[3, 4], [1, 1]])
    array([5., 0.])
    """
    chosen = as_metric(metric, params)
    if Y is None:
        raise TypeError("paired needs Y, with a row for each row of X")
    x, y = chosen.read(X, Y, ("X", "Y"))
    if x.shape[0] != y.shape[0]:
        raise ValueError(
            f"X and Y must have the same number of rows, but have {x.shape[0]} and {y.shape[0]}"
        )
    job = plan(chosen, x, y, dtype, (x, y), paired=True)
    result = allocate((x.shape[0],), job.dtype, "pass fewer rows at a time")
    job.run_paired(job.kernels.Store(result[None]), threads, progress)
    return result


def _fill(
    job: Job,
    shape: tuple[int, ...],
    out: Any,
    inputs: tuple[Any, ...],
    threads: int | None,
    progress: bool,
) -> Array:
    """Run a job into a matrix, or into a condensed vector."""
    if out is not None and not isinstance(out, np.ndarray):
        parts = condensed_parts(job, FILE_PART, threads, progress)
        if len(shape) == 2:
            parts = (values for _, values in matrix_parts(job, FILE_PART, threads, progress))
        return write_npy(out, shape, job.dtype, parts, inputs)
    result = allocate(shape, job.dtype, TOO_LARGE) if out is None else check_out(out, shape, inputs)
    if len(shape) == 1:
        job.run(job.kernels.Condensed(result, job.shape[0]), threads, progress, triangle=True)
    else:
        half = job.halves
        job.run(job.kernels.Store(result), threads, progress, triangle=half, mirror=half)
    return result if out is None else out
