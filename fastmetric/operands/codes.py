"""Rows of symbols as the narrowest whole numbers that tell them apart, and as bit planes."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmetric.operands import symbols
from fastmetric.operands.arrays import integer_range, is_gap, numbered_blocks, row_blocks
from fastmetric.operands.bits import pack_into, word_count
from fastmetric.types import Array, Operand

SMALL_ALPHABET = 1 << 12
"""Looking symbols up pays for at most this many, where they can be compared as they are."""


class Coding(NamedTuple):
    """Symbols as unsigned integers. Each special code is None if no symbol has it."""

    encode: Callable[[Array], Array]
    planes: int
    """The bits of a code."""
    absent: int | None
    missing: int | None
    void: int | None = None
    """NaN, where it is not the missing symbol: it matches nothing."""


def by_offset(operands: Sequence[Operand], missing: Any) -> Coding | None:
    """Integers less the least of them, which needs no table."""
    if symbols.common_type(operands).kind not in "iub":
        return None
    low, high = integer_range(row_blocks(operands))
    unsigned = np.min_scalar_type(high - low)
    shift = unsigned.type(low % 256**unsigned.itemsize)

    def code(symbol: Any) -> int | None:
        whole = isinstance(symbol, int | float) and low <= symbol <= high and symbol == int(symbol)
        return int(symbol) - low if whole else None

    planes = max(1, (high - low).bit_length())
    absent = None if code(0) == code(missing) else code(0)
    return Coding(lambda block: block.astype(unsigned) - shift, planes, absent, code(missing))


def alphabet(operands: Sequence[Operand], most: float = math.inf) -> Array | None:
    """The operands' symbols in a common type, or None if there are more than `most`."""
    common = symbols.common_type(operands)
    found, count = [np.empty(0, common)], 0
    for block in row_blocks(operands):
        found.append(symbols.factorize(block.ravel())[0].astype(common))
        count += len(found[-1])
        if count > min(most, 2 * len(found[0]) + SMALL_ALPHABET):
            found = [symbols.factorize(np.concatenate(found))[0]]
            if (count := len(found[0])) > most:
                return None
    known = symbols.as_symbols(symbols.factorize(np.concatenate(found))[0], common)
    return known if common.kind == "O" else np.unique(known)


def looked_up(block: Array, known: Array, codes: Array) -> Array:
    """The code of each of a block's symbols, given the codes of the known ones."""
    distinct, places = symbols.factorize(block.ravel())
    return np.asarray(codes[symbols.positions(distinct, known)].take(places).reshape(block.shape))


def by_table(operands: Sequence[Operand], missing: Any, most: float = math.inf) -> Coding | None:
    """Symbols numbered one after another."""
    known = alphabet(operands, most)
    if known is None:
        return None
    skipped = np.zeros(len(known), bool) if missing is None else symbols.equal_to(known, missing)
    void = (known != known) & (missing is None or not is_gap(missing))
    special = symbols.absent(known) & ~skipped, skipped, void
    codes = np.arange(len(known))
    for members in special:
        codes[members] = codes[members][:1]
    codes = np.unique(codes, return_inverse=True)[1]
    greatest = int(codes.max(initial=1))
    codes = codes.astype(np.min_scalar_type(greatest))
    first = (int(codes[members][0]) if members.any() else None for members in special)
    return Coding(lambda block: looked_up(block, known, codes), greatest.bit_length(), *first)


def bit_planes(
    operand: Operand, coding: Coding, flags: Sequence[Callable[[Array], Array]]
) -> Array:
    """Rows of words: for each 32 features a word per bit of their codes, then a run per flag."""
    words, planes = word_count(operand.shape[1]), coding.planes
    out = np.empty((operand.shape[0], words * (planes + len(flags))), np.uint32)
    for rows, block in numbered_blocks(operand):
        codes = coding.encode(block)
        for plane in range(planes):
            if plane % 8 == 0:
                byte = codes if codes.itemsize == 1 else (codes >> plane).astype(np.uint8)
            pack_into(out[rows, plane : words * planes : planes], byte, 1 << plane % 8)
        for place, flag in enumerate(flags, planes):
            pack_into(out[rows, words * place : words * (place + 1)], flag(codes))
    return out
