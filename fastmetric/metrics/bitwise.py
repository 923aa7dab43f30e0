"""Recipes on the four counts of a pair of bit rows: a both 1, b only x, c only y, d neither."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmetric.engine.recipe import TERMS, Recipe, whole_row
from fastmetric.metrics.arithmetic import unit
from fastmetric.operands.bits import packed, word_count
from fastmetric.types import Array

type Fraction = Callable[[Any, Any, Any, Any], tuple[Any, Any]]
"""A numerator and a denominator, each linear in a, b, c and d."""


def _with_complement(block: Any) -> Array:
    ones = np.asarray(block) != 0
    return np.hstack([ones, ~ones], dtype=np.float64)


def in_range(w: Array) -> Array:
    """Weights in a unit that lets their sums be multiplied."""
    return np.asarray(w / unit(w.max(initial=0)))


def from_counts(features: int, w: Array | None = None, *, finish: str, **fields: Any) -> Recipe:
    """One popcount, or with weights four sums over the row and its complement."""
    if w is None:
        fields.update(preparation="BIT_COUNT", lanes="words", convert=packed, bits=features)
        return whole_row(word_count(features), "COMMON_BITS", finish, **fields)
    halves = 0, features
    passes = tuple(("WEIGHTED_DOT", x, y, features) for x in halves for y in halves)
    fields.update(lanes="double", convert=_with_complement, weights=np.tile(in_range(w), 2))
    return Recipe(2 * features, passes, finish, **fields)


def from_fraction(
    features: int,
    w: Array | None = None,
    *,
    fraction: Fraction,
    empty: tuple[float, float] = (math.nan, math.nan),
) -> Recipe:
    above, below = fraction(*TERMS[:4])
    return from_counts(features, w, finish="RATIO", above=above, below=below, empty=empty, floor=-1)


def from_sum(features: int, form: Callable[[Any, Any, Any], Any]) -> Recipe:
    """A count that is linear in a, b + c and d."""
    a, both, one = TERMS[0], TERMS[4], TERMS[5]
    if form(1, 0, 0) == form(0, 0, 1):  # a function of b + c alone, which needs no row counts
        above = form(features * one - TERMS[0], TERMS[0], 0 * one)
        fields: dict[str, Any] = {"lanes": "words", "convert": packed, "bits": features}
        return whole_row(word_count(features), "DIFFERENT_BITS", "COUNT", above=above, **fields)
    return from_counts(
        features, finish="COUNT", above=form(a, both - 2 * a, features * one - both + a)
    )


def unweighted(recipe: Callable[..., Recipe], **fields: Any) -> Callable[..., Recipe | None]:
    """A real metric's recipe for bit rows, which serves only when it has no weights."""
    return lambda features, w=None: recipe(features, **fields) if w is None else None


APART = unweighted(from_sum, form=lambda a, apart, d: apart)
"""The number of bits that differ, which is what most sums over differences come to."""
