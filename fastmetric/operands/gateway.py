"""The one way in for input data. Nothing here modifies what it is given."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastmetric.types import Array, Operand

BLOCK_ELEMENTS = 1 << 18


def read(data: Any, name: str, kind: str) -> Operand:
    """Check one argument for a metric of the given operand kind."""
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiub":
        return data
    array = as_array(data, name)
    if array.ndim != 2:
        cure = "; use reshape(1, -1) for one row or reshape(-1, 1) for one feature"
        raise ValueError(
            f"{name} must be 2-dimensional, with a row per observation, but has shape "
            f"{array.shape}{cure if array.ndim == 1 else ''}"
        )
    return array if kind == "any" else as_numbers(array, name)


def read_pair(
    first: Any, second: Any, names: tuple[str, str], kind: str
) -> tuple[Operand, Operand]:
    """Check two arguments against each other. Without a second, the first is given twice."""
    x = read(first, names[0], kind)
    if second is None:
        return x, x
    y = read(second, names[1], kind)
    if x.shape[1] != y.shape[1]:
        raise ValueError(
            f"{names[0]} and {names[1]} must have the same number of columns, "
            f"but have {x.shape[1]} and {y.shape[1]}"
        )
    return x, y


def as_array(data: Any, name: str) -> Array:
    """An array of any shape and type, in which masked entries have become gaps."""
    if isinstance(data, np.memmap):
        return data
    if hasattr(data, "filled") and np.ma.is_masked(data):
        inexact = data.dtype.kind == "f" or (data.dtype.kind in "iub" and holds_exactly(data))
        gapped = np.array(data, np.result_type(data, np.float32) if inexact else object)
        gapped[data.mask] = np.nan
        return gapped
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def as_numbers(array: Array, name: str) -> Array:
    if array.dtype.kind in "fiub":
        return array
    if array.dtype.kind == "O" and not any(isinstance(v, str | bytes) for v in array.flat):
        try:
            wide = any(isinstance(v, int | np.integer) and abs(int(v)) > 2**53 for v in array.flat)
            return array.astype(np.longdouble if wide else np.float64)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name} must hold real numbers: {error}") from None
    if array.dtype.kind in "OUST":
        raise TypeError(
            f"{name} holds text, which this metric cannot take; "
            "use 'hamming' for symbols, or 'gower' for a mixed table"
        )
    raise TypeError(f"{name} must hold real numbers, not {array.dtype}")


def row_blocks(operands: Sequence[Operand]) -> Iterator[Array]:
    """The operands' rows as dense arrays of a bounded size."""
    for operand in operands:
        step = max(1, BLOCK_ELEMENTS // max(1, operand.shape[1]))
        for first in range(0, operand.shape[0], step):
            yield np.asarray(operand[first : first + step])


def holds_exactly(operand: Operand) -> bool:
    """Whether float64 holds every value exactly."""
    if operand.dtype.itemsize != 8 or operand.dtype.kind not in "iu":
        return operand.dtype.itemsize <= 8
    values = np.asarray(operand)
    return values.size == 0 or (int(values.min()) >= -(2**53) and int(values.max()) <= 2**53)
