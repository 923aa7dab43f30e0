"""Distances between rows that are distributions: non-negative, and normalised to f and g."""

import math
from functools import partial
from typing import Any

import numpy as np

from fastmetric.engine.recipe import Recipe, whole_row
from fastmetric.metrics.arithmetic import length, peak, total, unit
from fastmetric.metrics.registry import metric
from fastmetric.metrics.similarities import check_non_negative
from fastmetric.types import Array

distribution = partial(metric, kind="distribution", check=check_non_negative)
LN2 = math.log(2)


def shares(x: Array) -> Array:
    x = x / unit(peak(x))[..., None]
    return np.asarray(x / total(x)[..., None])


def _relative_entropy(f: Array, g: Array) -> Array:
    return np.maximum(total(np.where(f == 0, 0 * g, f * (np.log(f) - np.log(g)))), 0)


def _one_pass(preparation: str, step: str, finish: str, **fields: Any) -> Any:
    return partial(
        whole_row, step=step, finish=finish, preparation=preparation, lanes="double", **fields
    )


_bhattacharyya = _one_pass("ROOT_SHARES", "DOT", "AFFINITY", factor=LN2)


@distribution("`-ln sum sqrt(f g)`; infinite if they are disjoint", recipe=_bhattacharyya)
def bhattacharyya(x: Array, y: Array) -> Array:
    return chernoff(x, y, 0.5)


def _chernoff(features: int, s: float) -> Recipe:
    if s == 0.5:
        return _bhattacharyya(features)  # type: ignore[no-any-return]
    passes = (("DOT", 0, features, features),)
    return Recipe(features, passes, "AFFINITY", "POWER_SHARES", "double", power=s, factor=LN2)


@distribution(
    "`-ln sum f^s g^(1-s)`, for `0 < s < 1`",
    parameters={"s": 0.5},
    recipe=_chernoff,
    symmetric=lambda s: s == 0.5,
)
def chernoff(x: Array, y: Array, s: float) -> Array:
    f, g = shares(x), shares(y)
    return np.where((f == g).all(axis=-1), 0, np.maximum(-np.log(total(f**s * g ** (1 - s))), 0))


@distribution(
    "`sqrt(1 - sum sqrt(f g))`",
    range=(0.0, 1.0),
    recipe=_one_pass("ROOT_SHARES", "SQUARED", "ROOT", factor=0.5, ceiling=1.0),
    triangle_inequality=True,
)
def hellinger(x: Array, y: Array) -> Array:
    return np.asarray(matusita(x, y) / math.sqrt(2))


@distribution(
    "`sqrt(2) hellinger`",
    range=(0.0, math.sqrt(2)),
    recipe=_one_pass("ROOT_SHARES", "SQUARED", "ROOT", ceiling=math.sqrt(2)),
    triangle_inequality=True,
)
def matusita(x: Array, y: Array) -> Array:
    return np.asarray(np.minimum(length(np.sqrt(shares(x)) - np.sqrt(shares(y))), math.sqrt(2)))


def _divergence(features: int, directions: int) -> Recipe:
    passes = ("CROSS_ENTROPY", 0, features, features), ("CROSS_ENTROPY", features, 0, features)
    return Recipe(features, passes[:directions], "DIVERGENCE", "LOG_SHARES", "double", factor=LN2)


@distribution(
    "`sum f ln(f/g)`; infinite where `g = 0 < f`",
    recipe=partial(_divergence, directions=1),
    symmetric=False,
)
def kullback_leibler(x: Array, y: Array) -> Array:
    return _relative_entropy(shares(x), shares(y))


@distribution(
    "the sum of `kullback_leibler` in both directions", recipe=partial(_divergence, directions=2)
)
def jeffreys(x: Array, y: Array) -> Array:
    return np.asarray(kullback_leibler(x, y) + kullback_leibler(y, x))


@distribution(
    "`sum abs(f-g) / 2`",
    range=(0.0, 1.0),
    recipe=_one_pass("SHARES", "ABSOLUTE", "SUM", factor=0.5, ceiling=1.0, power=1),
    triangle_inequality=True,
)
def total_variation(x: Array, y: Array) -> Array:
    return np.asarray(np.minimum(total(np.abs(shares(x) - shares(y))) / 2, 1))


def _jensenshannon(features: int, base: float) -> Recipe:
    factor = LN2 / math.log(base)
    recipe = _one_pass("ENTROPY_SHARES", "MIXTURE_ENTROPY", "MIXTURE_ROOT")
    return recipe(features, factor=factor, ceiling=math.sqrt(factor))  # type: ignore[no-any-return]


@distribution(
    "`sqrt((KL(f, m) + KL(g, m)) / 2)` with `m = (f+g)/2`, and logarithms to `base`",
    aliases=("js",),
    parameters={"base": math.e},
    recipe=_jensenshannon,
    triangle_inequality=True,
)
def jensenshannon(x: Array, y: Array, base: float) -> Array:
    f, g = shares(x), shares(y)
    mixture = np.maximum((f + g) / 2, np.minimum(f + g, 5e-324))
    both = _relative_entropy(f, mixture) + _relative_entropy(g, mixture)
    return np.asarray(np.sqrt(np.minimum(both / 2, LN2) / math.log(base)))
