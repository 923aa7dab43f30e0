"""How the compiled kernels compute a metric."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from fastmetric.types import Array

TERMS = np.eye(6)
"""What a linear form adds up: the sums of four passes, both rows' statistics, and 1."""

type Pass = tuple[str, int, int, int]
"""A step, where it starts in a prepared row of X and in one of Y, and its length."""


class Recipe(NamedTuple):
    """Names a preparation, steps and a finish from ``src/kernels/recipe.pxi``, with constants."""

    width: int
    """The elements of a row, after `convert`."""
    passes: tuple[Pass, ...]
    finish: str
    preparation: str = "AS_GIVEN"
    lanes: Literal["real", "double", "words"] = "real"
    """The type of a row's elements: either precision, float64 only, or 32-bit words."""
    convert: Callable[[Any], Any] | None = None
    """Turns a block of an operand into rows. Each row's result must depend on that row alone."""
    similarity: bool = False
    power: float = 2.0
    """The power of the differences; for a plain sum, its degree of homogeneity."""
    factor: float = 1.0
    floor: float = 0.0
    ceiling: float = math.inf
    """The range of a ratio."""
    least_sum: float = 0.0
    """Of powers, for each unit of weight. A smaller one takes the careful path."""
    weights: Array | None = None
    scales: Array | None = None
    whitener: Any = None
    """The kernels' ``Whitener``, for the finish WHITENED_ROOT."""
    table: Array | None = None
    """For the step TABLED_POWER."""
    planes: int = 1
    """The words that together hold 32 codes."""
    bits: int = 0
    """The bits of a packed row."""
    above: Array | None = None
    below: Array | None = None
    """The linear forms of a count or a ratio, made of the rows of `TERMS`."""
    empty: tuple[float, float] = (math.nan, math.nan)
    """The value of 0/0 where the second and third terms are 0, and where they are not."""
    cutoff: float = math.nan
    height: float = 0.0
    sparse: bool = False
    """Whether `convert` gives CSR rows."""


def whole_row(features: int, step: str, finish: str, **constants: Any) -> Recipe:
    """The usual recipe: one step over all the features."""
    return Recipe(features, ((step, 0, 0, features),), finish, **constants)


def two_steps(features: int, first: str, second: str, finish: str, **constants: Any) -> Recipe:
    """A recipe whose finish combines two steps over all the features."""
    passes = ((first, 0, 0, features), (second, 0, 0, features))
    return Recipe(features, passes, finish, **constants)
