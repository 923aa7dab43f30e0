"""A table whose columns keep their own types."""

import datetime
import numbers
from typing import Any

import numpy as np

from fastmetric.operands.arrays import as_numbers
from fastmetric.operands.frames import Column
from fastmetric.operands.symbols import gaps
from fastmetric.types import Array, Operand


class Table:
    dtype = np.dtype(object)

    def __init__(self, columns: list[Column], rows: int) -> None:
        self.columns, self.shape = columns, (rows, len(columns))

    @classmethod
    def of(cls, operand: Operand) -> Table:
        if isinstance(operand, Table):
            return operand
        return cls([Column(*named) for named in enumerate(np.asarray(operand).T)], operand.shape[0])

    def __getitem__(self, rows: Any) -> Table:
        columns = [column._replace(values=column.values[rows]) for column in self.columns]
        return Table(columns, len(columns[0].values if columns else np.empty(self.shape[0])[rows]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        array = np.empty(self.shape, object)
        for j, column in enumerate(self.columns):
            array[:, j] = list(column.values)
        return array


def quantities(column: Column) -> Array | None:
    """The column as numbers, dates or durations; None if it holds anything else."""
    values = column.values
    if values.dtype.kind == "O":
        present = ~gaps(values)
        types: set[Any] = set(map(type, values[present]))
        for family, dtype in _FAMILIES:
            if types and all(issubclass(kind, family) for kind in types):
                return np.where(present, values, np.array(None)).astype(dtype)
        if all(issubclass(kind, numbers.Number) and kind is not bool for kind in types):
            return as_numbers(values, f"the column {column.name!r}")
    if values.dtype.kind == "M" and np.datetime_data(values.dtype)[0] in "YM":
        return values.astype("M8[D]")
    return values if values.dtype.kind in "fiubmM" else None


_FAMILIES: list[tuple[Any, str]] = [
    (datetime.date | np.datetime64, "M8[us]"),
    (datetime.timedelta | np.timedelta64, "m8[us]"),
]
