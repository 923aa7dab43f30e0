"""The table of metrics, which the outputs, the tests, the benchmarks and the manual all read."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple
lazy import difflib

from fastmetric.engine.recipe import Recipe
from fastmetric.types import Array

type Axiom = bool | Callable[..., bool]
"""Whether an axiom holds, or a function of the parameters that says so."""


class _Required:
    def __repr__(self) -> str:
        return "required"


REQUIRED = _Required()


class Definition(NamedTuple):
    """One metric, as `list_metrics` gives it."""

    name: str
    summary: str
    """The formula and its edge cases, in a line."""
    formula: Callable[..., Array]
    """``formula(x, y, **arguments)`` in NumPy, over the last axis and broadcast over the rest."""
    recipe: Callable[..., Recipe | None] | None = None
    """``recipe(features, **arguments)`` for the compiled kernels; None where they have none."""
    on_bits: Callable[..., Recipe | None] | None = None
    """A faster recipe for two operands of bits."""
    coded: Callable[..., Recipe] | None = None
    """``coded(operands, uses, **arguments)``: a recipe that depends on the operands' symbols, and
    on how many pairs a row is in."""
    aliases: tuple[str, ...] = ()
    kind: str = "real"
    """What a row holds: real, distribution, categorical, binary or mixed."""
    range: tuple[float, float] = (0.0, math.inf)
    similarity: bool = False
    counts: bool = False
    """Whether values are whole numbers up to the number of features."""
    of_differences: bool = False
    """Whether a value depends on ``x - y`` alone, and grows with it."""
    parameters: Mapping[str, Any] = {}
    """The parameters, with their defaults."""
    symmetric: Axiom = True
    triangle_inequality: Axiom = False
    fit: Callable[..., dict[str, Any]] | None = None
    """``fit(operands, **parameters)`` gives the arguments. Without it they are the parameters."""
    check: Callable[..., None] | None = None
    """``check(operand, name, **arguments)`` refuses rows outside the formula's domain."""
    encode: Callable[..., list[Any]] | None = None
    """``encode(operands, **arguments)`` gives the numeric operands that the formula works on."""
    per_row: str | None = None
    """A parameter that may hold a value per row of Y. It then arrives as the rows' last column."""
    exponent: Definition | None = None
    """For a metric that is ``exp(-d)`` or one minus that, d itself, which cannot underflow."""

    def __repr__(self) -> str:
        return f"<{self.kind} metric {self.name}: {self.summary}>"


_BY_NAME: dict[str, Definition] = {}


def register(definition: Definition) -> None:
    for name in (definition.name, *definition.aliases):
        assert name not in _BY_NAME, name
        _BY_NAME[name] = definition


def metric[Formula: Callable[..., Array]](
    summary: str, **fields: Any
) -> Callable[[Formula], Formula]:
    """Register a formula under its function's name."""

    def decorate(formula: Formula) -> Formula:
        register(Definition(formula.__name__, summary, formula, **fields))
        return formula

    return decorate


def with_distance[Formula: Callable[..., Array]](
    summary: str,
    recipe: Callable[..., Recipe],
    floor: float = 0.0,
    triangle_inequality: Axiom = False,
    bare: tuple[str, ...] | None = None,
    stems: tuple[str, ...] = (),
    on_bits: Callable[..., Recipe] | None = None,
    **fields: Any,
) -> Callable[[Formula], Formula]:
    """Register a similarity in ``[floor, 1]`` and its distance. A flag tells them apart.

    `stems` are other names for both. With `bare`, a list of further aliases, the distance goes by
    the name without a suffix, as in SciPy.
    """

    def decorate(formula: Formula) -> Formula:
        own = formula.__name__, *stems
        for similarity in True, False:
            names = tuple(f"{stem}_{'similarity' if similarity else 'distance'}" for stem in own)
            if bare is not None and not similarity:
                names = *own, *names, *bare
            register(
                Definition(
                    names[0],
                    summary if similarity else f"`1 - {own[0]}_similarity`",
                    partial(formula, similarity=similarity),
                    partial(recipe, similarity=similarity),
                    aliases=names[1:],
                    on_bits=on_bits and partial(on_bits, similarity=similarity),
                    range=(floor, 1.0) if similarity else (0.0, 1 - floor),
                    similarity=similarity,
                    triangle_inequality=False if similarity else triangle_inequality,
                    **fields,
                )
            )
        return formula

    return decorate


def list_metrics() -> list[Definition]:
    """Every metric, as records with `name`, `aliases`, `kind`, `range`, `similarity` and more.

    >>> next(m for m in list_metrics() if m.name == "cityblock").aliases[:2]
    ('manhattan', 'l1')
    """
    return [definition for name, definition in _BY_NAME.items() if name == definition.name]


def lookup(name: str) -> Definition:
    found = _BY_NAME.get(name) or _BY_NAME.get(name := name.lower())
    if found is not None:
        return found
    if f"{name}_similarity" in _BY_NAME:
        raise ValueError(
            f"metric {name!r} could mean either {name + '_similarity'!r} or "
            f"{name + '_distance'!r}; say which"
        )
    stem = name.removesuffix("_distance").removesuffix("_distances")
    raise ValueError(f"Unknown Distance Metric: {name}; {nearest_names(stem, _BY_NAME)}")


def nearest_names(name: str, valid: Iterable[str]) -> str:
    """The end of an error message, offering the valid names most like a wrong one."""
    nearest = difflib.get_close_matches(name, list(valid), cutoff=0)
    return f"the nearest valid names are {', '.join(map(repr, nearest))}"
