"""Dot products that depend on their two rows alone. BLAS rounds differently in each batch."""

from fastmetric.engine import backends
from fastmetric.engine.recipe import whole_row
from fastmetric.types import Array


def products(x: Array, y: Array, out: Array) -> None:
    """Write ``x @ y.T`` into float64 rows, on the calling thread of a compiled back end."""
    kernels = backends.kernels
    kernel = kernels.Kernel(whole_row(x.shape[1], "DOT", "PRODUCT"), "d", "d")
    kernel.run(
        kernel.convert(x), kernel.convert(y), 0, 0, False, kernels.Store(out), None, bytearray(1)
    )
