"""Coefficients of binary vectors. a: both 1; b: only x; c: only y; d: neither."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastmetric.engine.recipe import Recipe
from fastmetric.metrics.arithmetic import total
from fastmetric.metrics.bitwise import from_counts, from_fraction, in_range
from fastmetric.metrics.metric import Metric
from fastmetric.metrics.registry import REQUIRED, with_distance
from fastmetric.operands.bits import refuse_gaps
from fastmetric.types import Array

BINARY: dict[str, Any] = {"kind": "binary", "check": refuse_gaps, "parameters": {"w": None}}


def cells(x: Array, y: Array, w: Array | None) -> list[Array]:
    """a, b, c and d: counts, or sums of weights. The rows are bools, or fuzzy bits."""
    xs, ys = ((v, ~v if v.dtype == bool else 1 - v) for v in (x, y))
    w = None if w is None else in_range(w)
    return [total(u * v, w).astype(np.float64) for u in xs for v in ys]


def with_fuzzy_bits(metric: Metric, *data: Any) -> Metric:
    """If the data are fractions in [0, 1], the metric that takes each as a degree of truth."""
    arrays = [np.asarray(v) for v in data if isinstance(v, np.ndarray | list | tuple)]
    kinds = {v.dtype.kind for v in arrays}
    if len(arrays) < len(data) or "f" not in kinds or kinds - set("fiub"):
        return metric
    if all(np.count_nonzero(v) == np.count_nonzero(v == 1) for v in arrays):
        return metric
    if not all(v.min(initial=0) >= 0 and v.max(initial=0) <= 1 for v in arrays):
        return metric
    crisp: Any = metric.definition.recipe

    def recipe(features: int, w: Array | None) -> Recipe:
        made: Recipe = crisp(features, w=np.ones(features) if w is None else w)
        return made._replace(convert=lambda rows: np.hstack([rows, np.float64(1) - rows]))

    return metric.redefined(metric.definition._replace(kind="real", recipe=recipe))


def _fraction(
    summary: str, empty: float = 1, **fields: Any
) -> Callable[[Callable[..., tuple[Any, Any]]], None]:
    """Register ``shared / (shared + apart)`` and, as a ratio of its own, its distance.

    `empty` is the similarity of two empty rows. Any other 0/0 has similarity 0.
    """

    def decorate(parts: Callable[..., tuple[Any, Any]]) -> None:
        def fraction(*counts: Any, similarity: bool, **params: float) -> tuple[Any, Any]:
            shared, apart = parts(*counts, **params)
            return shared if similarity else apart, shared + apart

        def undefined(similarity: bool) -> tuple[float, float]:
            return (empty, 0) if similarity else (1 - empty, 1)

        def formula(
            x: Array, y: Array, w: Array | None, similarity: bool, **params: float
        ) -> Array:
            a, b, c, d = cells(x, y, w)
            above, below = fraction(a, b, c, d, similarity=similarity, **params)
            value = np.clip(above / below, -1, 2)
            fixed = np.where(b + c == 0, *undefined(similarity))
            return np.asarray(np.where(below == 0, fixed, value))

        def recipe(features: int, w: Array | None, similarity: bool, **params: float) -> Recipe:
            own = partial(fraction, similarity=similarity, **params)
            made = from_fraction(features, w, fraction=own, empty=undefined(similarity))
            return made._replace(ceiling=1 if similarity else 1 - fields.get("floor", 0))

        formula.__name__ = parts.__name__
        with_distance(summary, recipe, **BINARY | fields)(formula)

    return decorate


@_fraction(
    "`a / (a+b+c)`; 1 for two empty rows", bare=("jacc", "ja", "j"), triangle_inequality=True
)
def jaccard(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    return a, b + c


@_fraction("`2a / (2a+b+c)`; 1 for two empty rows", bare=(), stems=("czekanowski", "sorensen"))
def dice(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    return 2 * a, b + c


@_fraction("`a / p`", empty=0, bare=(), triangle_inequality=True)
def russellrao(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    return a, b + c + d


@_fraction("`(a+d) / (a+d+2(b+c))`", bare=(), triangle_inequality=True)
def rogerstanimoto(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    return a + d, 2 * (b + c)


@_fraction("`a / (a+2(b+c))`; 1 for two empty rows", bare=(), triangle_inequality=True)
def sokalsneath(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    return a, 2 * (b + c)


@_fraction("`(a+d-b-c) / p`", floor=-1.0, triangle_inequality=True)
def hamann(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    return a + d - (b + c), 2 * (b + c)


@_fraction(
    "`a / (a + alpha b + beta c)`; 1 for two empty rows, and 0 for any other 0/0",
    parameters={"alpha": REQUIRED, "beta": REQUIRED, "w": None},
    symmetric=lambda alpha, beta, w: alpha == beta,
    triangle_inequality=lambda alpha, beta, w: alpha == beta >= 1,
)
def tversky(a: Any, b: Any, c: Any, d: Any, alpha: float, beta: float) -> tuple[Any, Any]:
    return a, alpha * b + beta * c


@with_distance(
    "`(ad-bc) / sqrt((a+b)(c+d)(a+c)(b+d))`; NaN for a constant row",
    partial(from_counts, finish="PHI"),
    floor=-1.0,
    **BINARY,
)
def phi(x: Array, y: Array, w: Array | None, similarity: bool) -> Array:
    a, b, c, d = cells(x, y, w)
    value = np.clip((a * d - b * c) / np.sqrt(((a + b) * (c + d)) * ((a + c) * (b + d))), -1, 1)
    return np.asarray(value if similarity else 1 - value)


@with_distance(
    "`(ad-bc) / (ad+bc)`; 1 whenever `bc = 0`",
    partial(from_counts, finish="YULE"),
    floor=-1.0,
    bare=(),
    **BINARY,
)
def yule(x: Array, y: Array, w: Array | None, similarity: bool) -> Array:
    a, b, c, d = cells(x, y, w)
    above = a * d - b * c if similarity else 2 * (b * c)
    return np.asarray(np.where(b * c == 0, similarity, above / (a * d + b * c)))
