"""Where a result goes: a new array, or the caller's."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmetric.engine.limits import available_memory
from fastmetric.types import Array

ALWAYS_FITS = 1 << 26
"""Results below this many bytes are allocated without asking the system."""


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


def check_memory(size: int, subject: str, cure: str) -> None:
    """The system would grant more than it has, and then kill the process."""
    if size > ALWAYS_FITS and size > (available := available_memory()):
        raise MemoryError(
            f"{subject} needs {gigabytes(size)}, but only {gigabytes(available)} of memory is "
            f"available; {cure}"
        )


def allocate(
    shape: tuple[int, ...], dtype: np.dtype[Any], cure: str, make: Any = np.empty
) -> Array:
    if (size := math.prod(shape) * dtype.itemsize) > ALWAYS_FITS:
        check_memory(size, f"a {dtype} result of shape {shape}", cure)
    return make(shape, dtype)  # type: ignore[no-any-return]


def out_type(out: Any, dtype: Any) -> Any:
    """The result's type: an array given as `out` sets it."""
    if isinstance(out, str | os.PathLike):
        return dtype
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be an array or a path ending in .npy, not {type(out).__name__}")
    if dtype is not None and np.dtype(dtype) != out.dtype:
        raise ValueError(
            f"dtype is {np.dtype(dtype)}, but out has dtype {out.dtype}; give only one"
        )
    return out.dtype


def check_out(out: Array, shape: tuple[int, ...], inputs: Sequence[Any]) -> Array:
    """The plain array to write through."""
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}, but has shape {out.shape}")
    if not out.flags.writeable:
        raise ValueError("out must be writeable")
    if not out.flags.aligned or (out.size and not out[(0,) * (out.ndim - 1)].flags.c_contiguous):
        raise ValueError("out must be aligned, and contiguous along its last axis (C order)")
    for operand in inputs:
        if isinstance(operand, np.ndarray) and _overlap(out, operand):
            raise ValueError("out overlaps an input, which it would overwrite; give another array")
    if isinstance(out, np.memmap) and out.filename and out.mode != "c":
        _reserve_disk(_whole_map(out))
    return np.asarray(out)


def _reserve_disk(out: Any) -> None:
    """A new map's file is sparse, and filling it on a full disk would be a bus error."""
    if hasattr(os, "posix_fallocate") and os.path.isfile(out.filename) and out.nbytes:
        with open(out.filename, "r+b") as file:
            os.posix_fallocate(file.fileno(), out.offset, out.nbytes)


def _whole_map(view: Any) -> Any:
    while isinstance(view.base, np.memmap):
        view = view.base
    return view


def _overlap(a: Array, b: Array) -> bool:
    if isinstance(a, np.memmap) and isinstance(b, np.memmap) and _same_file(a, b):
        return True
    try:
        return bool(np.shares_memory(a, b, max_work=10_000))
    except np.exceptions.TooHardError:
        return True


def _same_file(a: Any, b: Any) -> bool:
    """Whether two separate memory maps cover some of the same bytes of one file."""
    a, b = _whole_map(a), _whole_map(b)
    if a is b or None in (a.filename, b.filename) or not os.path.exists(b.filename):
        return False
    ranges_meet = a.offset < b.offset + b.nbytes and b.offset < a.offset + a.nbytes
    return ranges_meet and os.path.exists(a.filename) and os.path.samefile(a.filename, b.filename)
