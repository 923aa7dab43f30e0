"""Operands that present another in a different way, without copying it."""

from typing import Any

import numpy as np

from fastmetric.types import Array, Operand


class WithColumn:
    """An operand with one more column, which travels with its rows."""

    def __init__(self, operand: Operand, column: Array) -> None:
        self.operand, self.column = operand, column
        self.shape = operand.shape[0], operand.shape[1] + 1
        self.dtype = np.result_type(operand.dtype, column)

    def __getitem__(self, rows: Any) -> "WithColumn":
        return WithColumn(self.operand[rows], self.column[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.hstack([np.asarray(self.operand), self.column[:, None]], dtype=dtype)
