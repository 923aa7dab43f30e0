"""Dot products that depend on their two rows alone. BLAS rounds differently in each batch."""

import functools
from types import ModuleType
from typing import Any

from fastmetric.engine import backends
from fastmetric.engine.recipe import whole_row
from fastmetric.types import Array


@functools.lru_cache(maxsize=32)
def _kernel(kernels: ModuleType, features: int) -> Any:
    return kernels.Kernel(whole_row(features, "DOT", "PRODUCT"), "d", "d")


def products(x: Array, y: Array, out: Array) -> None:
    """Write ``x @ y.T`` into float64 rows, on the calling thread of a compiled back end."""
    kernel, sink = _kernel(backends.kernels, x.shape[1]), backends.kernels.Store(out)
    kernel.run(kernel.convert(x), kernel.convert(y), 0, 0, False, sink, None, bytearray(1))
