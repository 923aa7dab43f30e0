"""The one way in for input data. Nothing here modifies what it is given."""

from typing import Any

import numpy as np

from fastmetric.operands import frames
from fastmetric.operands.arrays import as_matrix, as_numbers
from fastmetric.operands.bits import Bits
from fastmetric.operands.sparse import Sparse, is_sparse
from fastmetric.operands.symbols import check_comparable
from fastmetric.operands.tables import Table
from fastmetric.types import Operand


def read(data: Any, name: str, kind: str, columns: list[Any] | None = None) -> Operand:
    """Check one argument for a metric of the given kind. A frame is matched to `columns`."""
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiub":
        return data
    if isinstance(data, Bits | Sparse | Table):
        return data
    if is_sparse(data):
        return Sparse.copy_of(data, name)
    numeric = kind not in ("any", "categorical", "mixed")
    if (names := frames.column_names(data)) is not None:
        order = frames.matched(names, columns, name)
        if kind == "mixed":
            return Table(frames.read_columns(data, order), len(data))
        return frames.frame_matrix(data, order, name, numeric)
    array = as_matrix(data, name)
    return as_numbers(array, name) if numeric else array


def read_pair(
    first: Any, second: Any, names: tuple[str, str], kind: str, columns: list[Any] | None = None
) -> tuple[Operand, Operand]:
    """Check two arguments against each other. Without a second, the first is given twice."""
    x = read(first, names[0], kind, columns)
    if second is None:
        return x, x
    y = read(second, names[1], kind, columns or frames.column_names(first))
    if x.shape[1] != y.shape[1]:
        unit = "bits" if isinstance(x, Bits) or isinstance(y, Bits) else "columns"
        raise ValueError(
            f"{names[0]} and {names[1]} must have the same number of {unit}, "
            f"but have {x.shape[1]} and {y.shape[1]}"
        )
    if kind == "categorical":
        check_comparable(x, y, names)
    return x, y
