"""Operands that present another in a different way, without copying it."""

from typing import Any

import numpy as np

from fastmetric.operands.arrays import exact_float
from fastmetric.types import Array, Operand


class WithColumn:
    """An operand with one more column, which travels with its rows."""

    def __init__(self, operand: Operand, column: Array) -> None:
        self.operand, self.column = operand, column
        self.shape = operand.shape[0], operand.shape[1] + 1
        self.dtype: np.dtype[Any] = np.dtype(exact_float([operand]))

    def __getitem__(self, rows: Any) -> WithColumn:
        return WithColumn(self.operand[rows], self.column[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        parts = np.asarray(self.operand), self.column[:, None]
        return np.hstack(parts, dtype=dtype or self.dtype)


class Reordered:
    """An operand's rows in another order, gathered only when a block is read."""

    def __init__(self, operand: Operand, order: Array) -> None:
        self.operand, self.order = operand, order
        self.shape, self.dtype = (len(order), operand.shape[1]), operand.dtype

    def __getitem__(self, rows: Any) -> Reordered:
        return Reordered(self.operand, self.order[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.operand[self.order], dtype)


class InUnits:
    """An operand divided by a unit for each feature, in a floating type that holds it."""

    def __init__(self, rows: Operand, units: Array, dtype: type) -> None:
        self.rows, self.units, self.shape = rows, units, rows.shape
        self.dtype: np.dtype[Any] = np.dtype(dtype)

    def __getitem__(self, rows: Any) -> InUnits:
        return InUnits(self.rows[rows], self.units, self.dtype.type)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(np.asarray(self.rows, self.dtype) / self.units, dtype)
