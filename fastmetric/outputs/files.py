"""A result as a ``.npy`` file, which appears under its name only when whole."""

import contextlib
import errno
import math
import os
from collections.abc import Iterable, Sequence
from typing import Any
lazy import shutil

import numpy as np

from fastmetric.outputs.results import gigabytes
from fastmetric.types import Array


def write_npy(
    out: Any,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    parts: Iterable[Array],
    inputs: Sequence[Any],
) -> Array:
    """Write the parts one after another, and give a read-only memmap of the whole.

    They go through ``write`` and not through a map, where a full disk would be a bus error.
    """
    path = os.path.realpath(os.fsdecode(out))
    if not os.fsdecode(out).lower().endswith(".npy") or os.path.isdir(path):
        raise ValueError(f"out must be the path of a file ending in .npy, not {os.fspath(out)!r}")
    if replaces := os.path.exists(path):
        sources = (getattr(operand, "filename", None) for operand in inputs)
        if any(name and os.path.exists(name) and os.path.samefile(name, path) for name in sources):
            raise ValueError("out is the file of an input, which it would replace; give another")
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "out is a read-only file", path)
    size = math.prod(shape) * dtype.itemsize
    if size > (free := shutil.disk_usage(os.path.dirname(path)).free):
        raise OSError(
            errno.ENOSPC,
            f"a {dtype} result of shape {shape} needs {gigabytes(size)}, but only "
            f"{gigabytes(free)} of disk is free; use dtype=np.float32, or knn, within or blocks",
        )
    partial = f"{path}.{os.urandom(4).hex()}.partial"
    try:
        with open(partial, "xb") as file:
            if replaces:
                shutil.copymode(path, partial)
            header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for part in parts:
                file.write(part.reshape(-1).view(np.uint8).data)
                file.flush()
                os.fsync(file.fileno())  # now, so that no long wait at the end defies Ctrl-C
        os.replace(partial, path)
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)
        raise
    return np.load(path, mmap_mode="r")  # type: ignore[no-any-return]
