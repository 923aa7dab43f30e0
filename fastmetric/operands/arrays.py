"""Anything array-like as a NumPy array, and operands read block by block."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from fastmetric.operands.sparse import Sparse, is_sparse
from fastmetric.types import Array, Operand

BLOCK_ELEMENTS = 1 << 18


def as_array(data: Any, name: str) -> Array:
    """An array of any shape and type that holds the values exactly. Masked entries become NaN."""
    if type(data) is np.ndarray or isinstance(data, np.memmap):
        return data
    if hasattr(data, "filled") and np.ma.is_masked(data):
        return with_gaps(np.asarray(data), data.mask)
    try:
        array = data.toarray() if is_sparse(data) else np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if isinstance(data, list | tuple) and _may_have_changed(array):
        return np.array(data, object)
    return array


def _may_have_changed(array: Array) -> bool:
    """Whether NumPy may have turned a list's numbers into text, or rounded its integers."""
    if array.dtype.kind == "f":
        return bool(np.fmax.reduce(np.abs(array), None, initial=0.0).item() >= 2**53)
    return array.dtype.kind in "US"


def with_gaps(values: Array, gaps: Array) -> Array:
    """A copy with NaN at the gaps, in a type that still holds the other values exactly."""
    if values.dtype.kind in "mM":
        gapped = values.copy()
        gapped[gaps] = "NaT"
        return gapped
    inexact = values.dtype.kind == "f" or (values.dtype.kind in "iub" and holds_exactly(values))
    gapped = np.array(values, np.result_type(values, np.float32) if inexact else object)
    gapped[gaps] = np.nan
    return gapped


def as_matrix(data: Any, name: str) -> Array:
    array = as_array(data, name)
    if array.ndim != 2:
        cure = "; use reshape(1, -1) for one row or reshape(-1, 1) for one feature"
        raise ValueError(
            f"{name} must be 2-dimensional, with a row per observation, but has shape "
            f"{array.shape}{cure if array.ndim == 1 else ''}"
        )
    return array


def is_gap(value: Any) -> bool:
    """Whether an object stands for a missing value: None, NaN, NaT, or pandas' NA."""
    same = value == value
    return value is None or not (same is True or same is np.True_)


def object_gaps(values: Array) -> Array:
    return np.fromiter(map(is_gap, values.flat), bool, values.size).reshape(values.shape)


def as_numbers(array: Array, name: str) -> Array:
    if array.dtype.kind in "fiub":
        return array
    types = set(map(type, array.flat)) if array.dtype.kind == "O" else {array.dtype.type}
    if any(issubclass(kind, str | bytes) for kind in types):
        raise TypeError(
            f"{name} holds text, which this metric cannot take; "
            "use 'hamming' for symbols, or 'gower' for a mixed table"
        )
    if array.dtype.kind != "O":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    try:
        if not types <= {int, float}:
            array = np.where(object_gaps(array), np.nan, array)
        wide = any(issubclass(kind, int | np.integer) for kind in types) and any(
            isinstance(v, int | np.integer) and abs(int(v)) > 2**53 for v in array.flat
        )
        numbers = array.astype(np.float64)
        return array.astype(np.longdouble) if wide else numbers
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must hold real numbers: {error}") from None


def numbered_blocks(operand: Operand) -> Iterable[tuple[slice, Array]]:
    """An operand's rows as dense arrays of a bounded size, each with its place."""
    if type(operand) is np.ndarray and 0 < operand.size <= BLOCK_ELEMENTS:
        return ((slice(0, len(operand)), operand),)
    step = max(1, BLOCK_ELEMENTS // max(1, math.prod(operand.shape[1:])))
    places = (slice(first, first + step) for first in range(0, operand.shape[0], step))
    return ((rows, np.asarray(operand[rows])) for rows in places)


def row_blocks(operands: Sequence[Operand]) -> Iterator[Array]:
    return (block for operand in operands for _, block in numbered_blocks(operand))


def stored_blocks(operand: Operand) -> Iterator[Array]:
    """Arrays that together hold all of an operand's values, except perhaps its zeros."""
    if isinstance(operand, Sparse):
        return iter([operand.stored])
    return iter([operand]) if type(operand) is np.ndarray else row_blocks([operand])


def holds_exactly(operand: Operand) -> bool:
    """Whether float64 holds every value exactly."""
    if operand.dtype.itemsize != 8 or operand.dtype.kind not in "iu":
        return operand.dtype.itemsize <= 8 and operand.dtype.kind in "fiub"
    low, high = integer_range(stored_blocks(operand))
    return low >= -(2**53) and high <= 2**53


def exact_float(operands: Sequence[Operand]) -> type:
    """The floating type that holds the operands' numbers."""
    return np.float64 if all(map(holds_exactly, operands)) else np.longdouble


def integer_range(blocks: Iterable[Array]) -> tuple[int, int]:
    extremes = [(int(block.min()), int(block.max())) for block in blocks if block.size]
    return min((e[0] for e in extremes), default=0), max((e[1] for e in extremes), default=0)
