"""Values as symbols: compared exactly, whatever their types, and numbered."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmetric.engine import backends
from fastmetric.engine.workers import run_ranges
from fastmetric.operands.arrays import holds_exactly, is_gap, object_gaps
from fastmetric.types import Array, Operand

_FAMILIES = dict.fromkeys("fiubc", "numbers") | dict.fromkeys("UT", "text")
_FAMILIES |= {"S": "bytes", "M": "dates", "m": "durations", "V": "records"}
PIECE = 1 << 20
"""The most items that are hashed in one call."""


def _family(operand: Operand) -> str | None:
    """What sort of symbols an operand holds; None for several sorts, or for none."""
    if operand.dtype.kind != "O":
        return _FAMILIES.get(operand.dtype.kind)
    types = {type(v) for v in set(np.asarray(operand).flat) if not is_gap(v)}
    found = {_FAMILIES.get(np.dtype(kind).kind) for kind in types}
    return found.pop() if len(found) == 1 else None


def check_comparable(first: Operand, second: Operand, names: tuple[str, str]) -> None:
    if first.dtype == second.dtype and first.dtype.kind != "O":
        return
    families = _family(first), _family(second)
    if None not in families and families[0] != families[1]:
        raise TypeError(
            f"{names[0]} holds {families[0]} and {names[1]} holds {families[1]}, so no symbol "
            "could match; convert one of them"
        )


def check_missing(operand: Operand, name: str, missing: Any, **_: Any) -> None:
    if not is_gap(missing):
        check_comparable(operand, np.array([missing]), (name, "missing"))


def common_type(operands: Sequence[Operand]) -> np.dtype[Any]:
    """A type that holds all the operands' values exactly."""
    kinds = {operand.dtype.kind for operand in operands}
    if len({_FAMILIES.get(kind) for kind in kinds}) > 1 or "T" in kinds:
        return np.dtype(object)
    common = np.result_type(*(operand.dtype for operand in operands))
    integers = (operand for operand in operands if operand.dtype.kind in "iu")
    rounds = common.kind in "fc" and not all(map(holds_exactly, integers))
    return np.dtype(object) if rounds else common


def gaps(values: Array) -> Array:
    if values.dtype.kind == "O":
        return object_gaps(values)
    return np.asarray(values != values)


def as_symbols(block: Any, dtype: np.dtype[Any]) -> Array:
    """A block in a common type, in which NaN is the only kind of gap."""
    values = np.asarray(block).astype(dtype, order="C", copy=False)
    return np.where(gaps(values), np.nan, values) if dtype.kind == "O" else values


def absent(values: Array) -> Array:
    """Where the symbol is 0, False or the empty string."""
    if values.dtype.kind == "O":
        return np.asarray((values == 0) | (values == "") | (values == b""))
    return np.asarray((values == np.zeros((), values.dtype)) & (values.dtype.kind != "M"))


def equal_to(values: Array, symbol: Any) -> Array:
    """Where the values are this symbol, exactly. A NaN symbol stands for every gap."""
    if is_gap(symbol):
        return np.asarray(values != values)
    if values.dtype.kind == "f":
        # -99.9 means the float32 nearest to it too, also after that has been widened.
        with np.errstate(over="ignore"):
            single = np.float32(symbol) if isinstance(symbol, float) and symbol % 1 else symbol
            return np.asarray((values == symbol) | (values == single))
    if values.dtype.kind in "iub" and isinstance(symbol, float) and symbol.is_integer():
        symbol = int(symbol)
    return np.asarray(values == symbol)


def factorize(values: Array, threads: int | None = 1) -> tuple[Array, Array]:
    """A vector as ``distinct[codes]``. Equal values, such as 0 and -0, may be listed apart."""
    if values.dtype.kind in "OT":
        numbers: dict[Any, int] = {}
        items = values.tolist()
        for item in dict.fromkeys(items):
            numbers[item] = len(numbers)
        codes = np.fromiter(map(numbers.__getitem__, items), np.int32, len(items))
        return np.fromiter(numbers, object, len(numbers)), codes
    if len(values) <= PIECE:
        return backends.kernels.factorize(np.ascontiguousarray(values))  # type: ignore[no-any-return]
    codes = np.empty(len(values), np.int32 if len(values) < 2**31 else np.int64)
    found: dict[tuple[int, int], Array] = {}

    def number(first: int, last: int) -> None:
        found[first, last], codes[first:last] = factorize(values[first:last])

    run_ranges(number, len(values), 2 * len(values), threads, most=PIECE)
    distinct, merged = np.unique(np.concatenate(list(found.values())), return_inverse=True)
    start = 0
    for (first, last), own in found.items():
        codes[first:last] = merged[start : start + len(own)].astype(codes.dtype)[codes[first:last]]
        start += len(own)
    return distinct, codes


def sorted_symbols(values: Array) -> Array:
    """Each value once, in order, with one NaN last if there are gaps. Numbers precede text."""
    if values.dtype.kind != "O":
        return np.unique(values)
    missing = gaps(values)
    try:
        kept = sorted(set(values[~missing]), key=lambda v: (isinstance(v, str | bytes), v))
    except TypeError as error:
        raise TypeError(f"the labels cannot be put in order: {error}") from None
    return np.fromiter([*kept, *[np.nan] * bool(missing.any())], object)


def positions(values: Array, symbols: Array) -> Array:
    """Each value's index among the symbols, or -1. A gap matches a gap."""
    common = common_type([values, symbols])
    values, symbols = as_symbols(values, common), as_symbols(symbols, common)
    if common.kind == "O":  # a dictionary finds NaN by its identity
        index = {v if v == v else np.nan: i for i, v in enumerate(symbols.tolist())}
        return np.array([index.get(v if v == v else np.nan, -1) for v in values.tolist()], np.intp)
    if not len(symbols):
        return np.full(len(values), -1)
    order = np.argsort(symbols, kind="stable")
    found = order.take(np.searchsorted(symbols, values, sorter=order), mode="clip")
    near = symbols[found]
    return np.where((near == values) | ((near != near) & (values != values)), found, -1)
