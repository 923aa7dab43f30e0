"""Gower's distance for mixed tables. Each column is encoded as numbers, with a scale."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmetric.engine.recipe import TERMS, Pass, Recipe
from fastmetric.metrics.arithmetic import total
from fastmetric.metrics.bitwise import in_range
from fastmetric.metrics.parameters import CHECKS, number
from fastmetric.metrics.registry import metric, nearest_names
from fastmetric.metrics.spread import column_statistics
from fastmetric.operands import symbols
from fastmetric.operands.arrays import holds_exactly
from fastmetric.operands.codes import alphabet, looked_up
from fastmetric.operands.frames import Column, feature_names
from fastmetric.operands.tables import Table, quantities
from fastmetric.types import Array, Operand

KINDS = ("numeric", "ordinal", "nominal", "asymmetric")
SECOND = np.timedelta64(1, "s")
UNSEEN = 2.0**32
"""Beyond the number of any level."""


class Field(NamedTuple):
    """How one column is encoded."""

    place: int
    kind: str
    origin: Any = None
    """What is subtracted from dates and very large integers, before they become floats."""
    levels: Array | None = None


def _by_column(name: str, value: Any) -> Any:
    if isinstance(value, Mapping) or feature_names(value):
        return dict(value.items())
    if isinstance(value, str) or not hasattr(value, "__len__"):
        raise TypeError(f"{name} must be a dict by column, or have an entry for each column")
    return list(value)


CHECKS.update(kinds=_by_column, ranges=_by_column)


def _per_column(name: str, given: Any, names: list[Any]) -> list[Any]:
    if not isinstance(given, dict):
        if given is not None and len(given) != len(names):
            raise ValueError(f"{name} has {len(given)} entries, but there are {len(names)} columns")
        return given or [None] * len(names)
    for key in given.keys() - set(names):
        nearest = nearest_names(str(key), map(str, names))
        raise ValueError(f"{name} names {key!r}, which is not a column; {nearest}")
    return [given.get(column) for column in names]


def _field(place: int, columns: list[Column], kind: str | None) -> Field:
    """From the same column of each table."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"a kind must be one of {', '.join(KINDS)}, not {kind!r}")
    levels = max((c.levels for c in columns if c.levels is not None), key=len, default=None)
    if kind is None and any(c.categorical or c.values.dtype == bool for c in columns):
        kind = "nominal" if levels is None else "ordinal"
    if kind == "ordinal":
        if levels is None:
            levels = symbols.sorted_symbols(_alphabet(columns))
        return Field(place, kind, levels=levels[~symbols.gaps(levels)])
    if kind in ("nominal", "asymmetric"):
        return Field(place, kind)
    values = [v for column in columns if (v := quantities(column)) is not None]
    if len(values) < len(columns):
        return Field(place, kind or "nominal")
    present = (v[v == v] for v in values if v.dtype.kind != "m" and not holds_exactly(v))
    return Field(place, "numeric", next((v[0] for v in present if len(v)), None))


def _alphabet(columns: list[Column]) -> Array:
    known = alphabet([column.values[:, None] for column in columns])
    assert known is not None
    return known


def _numbers(field: Field, column: Column) -> Array:
    values = quantities(column)
    if values is not None and (values != values).all():
        return np.full(len(values), np.nan)
    dates = isinstance(field.origin, np.datetime64)
    if values is None or dates != (values.dtype.kind == "M"):
        raise TypeError(
            f"the column {column.name!r} is taken as {'dates' if dates else 'numbers'}, but holds "
            "something else; convert it, or give it another kind with kinds="
        )
    if values.dtype.kind in "mM":
        return np.asarray((values - field.origin if dates else values) / SECOND)
    return values if field.origin is None else np.longdouble(values) - field.origin


def _encoded(field: Field, columns: list[Column]) -> list[Array]:
    """The same column of each table as numbers, with NaN at the gaps."""
    if field.kind == "numeric":
        return [_numbers(field, column) for column in columns]
    known = _alphabet(columns)
    codes, present = np.arange(len(known), dtype=float), ~symbols.gaps(known)
    if field.levels is not None:  # an unseen level lies more than the whole range from any other
        ranks = symbols.positions(known, field.levels)
        codes = np.where(ranks < 0, (codes + 2) * UNSEEN, ranks)
    elif field.kind == "asymmetric":
        if known.dtype.kind in "UST" or any(isinstance(v, str | bytes) for v in known.tolist()):
            raise TypeError(
                f"the asymmetric column {columns[0].name!r} holds text; make it true or false"
            )
        codes = 1.0 - symbols.absent(known)
    return [looked_up(column.values, known, np.where(present, codes, np.nan)) for column in columns]


def _encode(operands: Sequence[Operand], fields: list[Field] | None) -> list[Operand]:
    if fields is None and all(map(holds_exactly, operands)):
        return list(operands)
    tables = [Table.of(operand) for operand in operands]
    encoded = [np.empty(table.shape, order="F") for table in tables]
    for j, field in enumerate(fields or [Field(j, "numeric") for j in range(tables[0].shape[1])]):
        for rows, values in zip(encoded, _encoded(field, [t.columns[field.place] for t in tables])):
            rows[:, j] = values
    return list(encoded)


def _scale(given: Any, name: Any) -> float:
    if hasattr(given, "total_seconds") or isinstance(given, np.timedelta64):
        given = np.timedelta64(given) / SECOND
    if not 0 <= (size := number("a range", given)) < np.inf:
        raise ValueError(f"the range of {name!r} must be finite and non-negative, not {given}")
    return size and 1 / size


def _fit(operands: Sequence[Operand], w: Array | None, kinds: Any, ranges: Any) -> dict[str, Any]:
    features, fields = operands[0].shape[1], None
    names: list[Any] = list(range(features))
    if kinds is not None or not all(holds_exactly(v) and v.dtype != bool for v in operands):
        tables = [Table.of(operand) for operand in operands]
        names = [column.name for column in tables[0].columns]
        fields = [
            _field(j, [table.columns[j] for table in tables], kind)
            for j, kind in enumerate(_per_column("kinds", kinds, names))
        ]
        fields.sort(key=lambda field: field.kind == "asymmetric")
    order = [field.place for field in fields] if fields else list(range(features))
    kind = np.array([field.kind for field in fields] if fields else ["numeric"] * features)
    encoded: list[Any] = _encode(operands, fields)
    for rows, j in itertools.product(encoded, np.flatnonzero(kind == "ordinal")):
        rows[rows[:, j] > UNSEEN, j] = np.nan
    columns = column_statistics(encoded)
    half_range = np.fmax(columns.high / 2 - columns.low / 2, 0)
    scales = np.divide(0.5, half_range, 1.0 * (kind != "numeric"), where=half_range > 0)
    given = _per_column("ranges", ranges, names)
    for j, place in enumerate(order):
        if given[place] is not None and given[place] == given[place]:
            scales[j] = _scale(given[place], names[place])
    scales[(kind == "nominal") | (kind == "asymmetric")] = 1
    return {
        "fields": fields,
        "scales": scales,
        "w": np.ones(features) if w is None else in_range(w[order]),
        "symmetric": int((kind != "asymmetric").sum()),
    }


def _recipe(features: int, fields: Any, scales: Array, w: Array, symmetric: int) -> Recipe:
    """The asymmetric columns come last, so that each part of the denominator is one pass."""
    passes: list[Pass] = [("CAPPED", 0, 0, features), ("PRESENT", 0, 0, symmetric)]
    passes = [p for p in [*passes, ("EITHER", symmetric, symmetric, features - symmetric)] if p[3]]
    forms: dict[str, Any] = {"above": TERMS[0], "below": TERMS[1 : len(passes)].sum(axis=0)}
    return Recipe(
        features,
        tuple(passes),
        "RATIO",
        lanes="double",
        weights=w,
        scales=scales,
        ceiling=1,
        **forms,
    )


@metric(
    "the weighted mean, over the columns present in both rows, of `min(abs(x-y) / range, 1)` for "
    "numbers, dates and ordered categories, and of `x != y` for the rest; NaN if there is none",
    aliases=("gower_distance",),
    kind="mixed",
    range=(0.0, 1.0),
    parameters={"w": None, "kinds": None, "ranges": None},
    fit=_fit,
    encode=lambda operands, fields, **_: _encode(operands, fields),
    recipe=_recipe,
)
def gower(x: Array, y: Array, fields: Any, scales: Array, w: Array, symmetric: int) -> Array:
    compared = ~(np.isnan(x) | np.isnan(y))
    compared[..., symmetric:] &= (x + y)[..., symmetric:] > 0
    terms = np.fmin(np.fmax(np.abs(x - y) * scales, 0), 1)
    return np.asarray(np.minimum(total(terms, w) / total(compared, w), 1))
