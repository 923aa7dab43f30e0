"""Metrics of symbols. q: equal and not absent; u: unequal; z: both absent (0, False or "")."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fastmetric.engine.recipe import TERMS, Pass, Recipe, two_steps, whole_row
from fastmetric.metrics.arithmetic import total
from fastmetric.metrics.bitwise import from_fraction, from_sum, in_range
from fastmetric.metrics.registry import Definition, register
from fastmetric.operands import codes, symbols
from fastmetric.operands.arrays import holds_exactly
from fastmetric.operands.bits import word_count
from fastmetric.operands.sparse import Sparse
from fastmetric.types import Array, Operand

type Parts = Callable[[Any, Any, Any], tuple[Any, Any]]
"""The numerator and the denominator from q, u and z. A count has no denominator."""
type Layout = tuple[Recipe, Array, Array, Array]
"""A recipe without its forms, and as forms the positions compared, unequal and both absent."""

ONE, NOTHING = TERMS[5], np.zeros(6)
CODING_PAYS = 96
"""The pairs that each row must be in before encoding it costs less than it saves."""


def _formula(
    parts: Parts, empty: float, x: Array, y: Array, missing: Any, w: Array | None = None
) -> Array:
    w = None if w is None else in_range(w)
    compared = np.ones(x.shape[-1], bool)
    if missing is not None:
        compared = ~(symbols.equal_to(x, missing) | symbols.equal_to(y, missing))
    absent = symbols.absent(x) & symbols.absent(y)
    equal = (x == y) & ~absent
    q, u, z = (total(cell & compared, w) for cell in (equal, ~(equal | absent), absent))
    above, below = parts(q, u, z)
    if below is None:
        return np.asarray(above)
    undefined = np.where(q + u + z == 0, np.nan, empty)
    return np.asarray(np.where(below == 0, undefined, above / below))


def _on_planes(features: int, coding: codes.Coding, absent: bool) -> Layout:
    """One pass finds the codes that differ, and a popcount each the special ones."""
    words = word_count(features)
    step = "DIFFERENT_CODES" if coding.planes > 1 else "DIFFERENT_BITS"
    passes: list[Pass] = [(step, 0, 0, words * coding.planes)]
    flags: list[Callable[[Array], Array]] = []

    def both(test: Any, code: int | None) -> Array:
        if code is None:
            return NOTHING
        start = words * (coding.planes + len(flags))
        flags.append(lambda block: test(block, code))
        passes.append(("COMMON_BITS", start, start, words))
        return np.asarray(TERMS[len(flags)])

    compared, unequal = features * ONE, TERMS[0]
    if coding.missing is not None:
        # Where just one row misses a symbol the codes differ, but must not count.
        compared = both(np.not_equal, coding.missing)
        unequal = unequal - (TERMS[4] - 2 * compared)
    unequal = unequal + both(np.equal, coding.void)
    zeros = both(np.equal, coding.absent if absent else None)
    recipe = Recipe(
        words * (coding.planes + len(flags)),
        tuple(passes),
        "COUNT",
        "AS_GIVEN" if coding.missing is None else "BIT_COUNT",
        "words",
        partial(codes.bit_planes, coding=coding, flags=flags),
        planes=coding.planes,
    )
    return recipe, compared, unequal, zeros


def _with_absent(features: int) -> Layout:
    """Symbols that float64 holds, compared as they are, and counted where both are absent."""
    recipe = two_steps(features, "UNEQUAL", "NEITHER", "COUNT", lanes="double")
    return recipe, features * ONE, TERMS[0], TERMS[1]


def _on_numbers(features: int, coding: codes.Coding | None, w: Array | None, skips: bool) -> Layout:
    """Symbols, or their codes, in float64 lanes. NaN is what is skipped, or else what is void."""

    def convert(block: Any) -> Array:
        assert coding is not None
        rows = coding.encode(np.asarray(block))
        numbers = np.where(rows == (coding.missing if skips else coding.void), np.nan, rows)
        return np.hstack([numbers, rows == coding.void]) if skips else numbers

    w = None if w is None else in_range(w)
    fields: dict[str, Any] = {"lanes": "double", "convert": coding and convert}
    if not skips:
        recipe = whole_row(features, "UNEQUAL", "COUNT", weights=w, **fields)
        return recipe, (features if w is None else math.fsum(w)) * ONE, TERMS[0], NOTHING
    assert w is not None
    passes = (
        ("CAPPED", 0, 0, features),
        ("PRESENT", 0, 0, features),
        ("WEIGHTED_DOT", features, features, features),
    )
    recipe = Recipe(2 * features, passes, "COUNT", weights=np.tile(w, 2), **fields)
    return recipe, TERMS[1], TERMS[0] + TERMS[2], NOTHING


def seeks_codes(uses: int, missing: Any) -> bool:
    """Whether the recipe depends on the rows' values, even where float64 holds them."""
    return uses >= CODING_PAYS or missing is not None


def _coding(
    operands: Sequence[Operand], uses: int, absent: bool, missing: Any, plain: bool
) -> codes.Coding | None:
    """None for symbols that are best compared as they are, which `plain` ones can be."""
    sparse = not absent and any(isinstance(v, Sparse) for v in operands)
    if plain and (sparse or not seeks_codes(uses, missing)):
        return None
    coding = codes.by_offset(operands, missing)
    if coding is None:
        return codes.by_table(operands, missing, codes.SMALL_ALPHABET if plain else math.inf)
    if uses >= CODING_PAYS and coding.planes > 3:
        most = min(codes.SMALL_ALPHABET, 2 ** (coding.planes - 2))
        return codes.by_table(operands, missing, most) or coding
    return coding


def _layout(
    operands: Sequence[Operand], uses: int, absent: bool, missing: Any, w: Array | None
) -> Layout:
    features = operands[0].shape[1]
    plain = missing is None and all(map(holds_exactly, operands))
    if w is not None:
        coding = None if plain else codes.by_table(operands, missing)
        return _on_numbers(features, coding, w, missing is not None)
    if (coding := _coding(operands, uses, absent, missing, plain)) is not None:
        return _on_planes(features, coding, absent)
    return _with_absent(features) if absent else _on_numbers(features, None, None, False)


def _recipe(
    parts: Parts,
    empty: float,
    operands: Sequence[Operand],
    uses: int,
    missing: Any,
    w: Array | None = None,
) -> Recipe:
    features = operands[0].shape[1]
    counts = parts(1, 1, 1)[1] is None
    if missing is None and w is None and all(operand.dtype == bool for operand in operands):
        if counts:
            return from_sum(features, lambda *cells: parts(*cells)[0])
        return from_fraction(
            features, fraction=lambda a, b, c, d: parts(a, b + c, d), empty=(empty, empty)
        )
    recipe, compared, unequal, zeros = _layout(
        operands, uses, parts(1, 0, 0) != parts(0, 0, 1), missing, w
    )
    above, below = parts(compared - unequal - zeros, unequal, zeros)
    if counts:
        return recipe._replace(above=above)
    nothing_compared = math.nan if compared[5] == 0 else empty
    return recipe._replace(
        finish="RATIO", above=above, below=below, ceiling=1, empty=(nothing_compared, empty)
    )


def _register(
    name: str, summary: str, parts: Parts, empty: float = math.nan, **fields: Any
) -> None:
    """`empty` is the value of two rows in which every symbol is absent, if that is 0/0."""
    counts, similarity = parts(1, 1, 1)[1] is None, name.endswith("_similarity")
    fields.setdefault("parameters", {"missing": None})
    register(
        Definition(
            name,
            summary,
            partial(_formula, parts, empty),
            coded=partial(_recipe, parts, empty),
            kind="categorical",
            check=symbols.check_missing,
            range=(0.0, math.inf if counts else 1.0),
            similarity=similarity,
            counts=counts,
            triangle_inequality=lambda missing, w=None: not similarity and missing is None,
            **fields,
        )
    )


WEIGHTED = {"missing": None, "w": None}
_register(
    "hamming_count",
    "`p - q - z`: the positions that differ",
    lambda q, u, z: (u, None),
    aliases=("matching_count_distance",),
)
_register(
    "hamming",
    "`hamming_count / p`",
    lambda q, u, z: (u, q + u + z),
    aliases=(
        "matching",
        "matching_distance",
        "hamming_distance",
        "sokalmichener_distance",
        "hamm",
        "ha",
        "h",
    ),
    parameters=WEIGHTED,
)
_register("matching_count_similarity", "`q + z`", lambda q, u, z: (q + z, None))
_register(
    "matching_similarity",
    "`(q + z) / p`",
    lambda q, u, z: (q + z, q + u + z),
    aliases=("sokalmichener_similarity",),
    parameters=WEIGHTED,
)
_register(
    "categorical_tanimoto_similarity",
    "`q / (p - z)`; 1 for two zero rows",
    lambda q, u, z: (q, q + u),
    empty=1,
)
_register(
    "categorical_tanimoto_distance",
    "`1 - categorical_tanimoto_similarity`",
    lambda q, u, z: (u, q + u),
    empty=0,
)
_register("categorical_russellrao_similarity", "`q / p`", lambda q, u, z: (q, q + u + z))
_register(
    "categorical_russellrao_distance",
    "`1 - categorical_russellrao_similarity`",
    lambda q, u, z: (u + z, q + u + z),
)
