"""Data frames, column by column. narwhals is imported only when one arrives."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
lazy import narwhals as nw

from fastmetric.operands.arrays import as_array, as_numbers, exact_float, with_gaps
from fastmetric.operands.symbols import common_type
from fastmetric.types import Array


class Column(NamedTuple):
    name: Any
    values: Array
    """Exact, with NaN or NaT at the gaps."""
    categorical: bool = False
    levels: Array | None = None
    """The categories in their order, if they have one."""


def column_names(data: Any) -> list[Any] | None:
    """A frame's names; None for anything else."""
    kind = type(data)  # a pandas frame itself also has an attribute for each column
    if kind is np.ndarray or not hasattr(kind, "columns"):
        return None
    if hasattr(kind, "collect"):
        raise TypeError("a lazy frame has no rows yet; call its collect() first")
    return list(data.column_names if hasattr(kind, "column_names") else data.columns)  # Arrow


def feature_names(parameter: Any) -> list[Any] | None:
    """The names on a frame's columns or in a pandas series' index, unless they are the default."""
    index = parameter.axes[-1] if hasattr(type(parameter), "axes") else None
    if index is None:
        return column_names(parameter)
    return None if type(index).__name__ == "RangeIndex" else list(index)


def read_column(data: Any, name: Any) -> Column:
    """A series of any library, or anything else that is like a vector."""
    if not (hasattr(data, "to_numpy") and not isinstance(getattr(data, "dtype", None), np.dtype)):
        return Column(name, as_array(data, str(name)))
    if type(data).__module__.startswith("pandas") and not hasattr(data, "index"):
        data = nw.dependencies.get_pandas().Series(data)
    series = nw.from_native(data, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return Column(name, as_array(data, str(name)))
    nulls = np.asarray(series.is_null().to_numpy(), bool)
    values = np.asarray((series.drop_nulls() if nulls.any() else series).to_numpy())
    if series.dtype == nw.Boolean:
        values = values.astype(bool)
    if nulls.any():
        spread = np.zeros(len(nulls), values.dtype)
        spread[~nulls] = values
        values = with_gaps(spread, nulls)
    categorical = series.dtype in (nw.Categorical, nw.Enum)
    if not (categorical and nw.is_ordered_categorical(series)):
        return Column(name, values, categorical or series.dtype == nw.Boolean)
    return Column(name, values, True, np.array(series.dtype.categories, object))  # type: ignore[attr-defined]


def read_columns(frame: Any, order: Sequence[int]) -> list[Column]:
    if hasattr(frame, "items"):  # pandas, whose names may repeat
        named = list(frame.items())
    else:
        named = [(s.name, s.to_native()) for s in nw.from_native(frame).iter_columns()]
    return [read_column(named[i][1], named[i][0]) for i in order]


def frame_matrix(frame: Any, order: Sequence[int], name: str, numeric: bool) -> Array:
    """Some of a frame's columns as one array that holds them exactly."""
    types = set(getattr(frame, "dtypes", [None]))
    if not order or (
        len(types) == 1 and isinstance(t := types.pop(), np.dtype) and t.kind in "fiub"
    ):
        whole = np.asarray(frame)
        return whole if list(order) == sorted(order) else whole[:, order]
    columns = [
        as_numbers(column.values, f"{name}'s column {column.name!r}") if numeric else column.values
        for column in read_columns(frame, order)
    ]
    common = common_type(columns)
    if numeric and common.kind == "O":
        common = np.dtype(exact_float(columns))
    matrix = np.empty((len(columns[0]), len(columns)), common, order="F")
    for j, values in enumerate(columns):
        # As objects, dates would otherwise depend on their unit.
        matrix[:, j] = list(values) if values.dtype.kind in "mM" else values
    return matrix


def matched(names: list[Any], wanted: list[Any] | None, name: str) -> list[int]:
    """The order in which to read a frame's columns, so that they meet the wanted ones."""
    if wanted is None or names == wanted:
        return list(range(len(names)))
    places = {column: i for i, column in enumerate(names)}
    if len(places) == len(names) == len(wanted) and places.keys() == set(wanted):
        return [places[column] for column in wanted]
    for i, column in enumerate(wanted if len(wanted) == len(names) else ()):
        if column in places and names[i] != column:
            raise ValueError(
                f"{name} has the column {column!r} at position {places[column]}, not {i}, and its "
                "other names differ; select the same columns in both, or pass arrays"
            )
    return list(range(len(names)))
