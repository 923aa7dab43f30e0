"""Similarities between real vectors, each with its distance."""

from functools import partial
from typing import Any

import numpy as np

from fastmetric.engine.recipe import TERMS, Recipe, whole_row
from fastmetric.metrics.arithmetic import in_common_unit, length, ratio, total
from fastmetric.metrics.bitwise import from_counts, from_fraction, from_sum, unweighted
from fastmetric.metrics.real import WEIGHTED, angular, correlation, cosine, direction
from fastmetric.metrics.registry import REQUIRED, Definition, metric, with_distance
from fastmetric.operands.arrays import row_blocks, stored_blocks
from fastmetric.types import Array, Operand


@metric(
    "`x.y`",
    range=(-np.inf, np.inf),
    similarity=True,
    recipe=lambda features: whole_row(features, "DOT", "PRODUCT"),
    on_bits=partial(from_sum, form=lambda a, apart, d: a),
)
def dot_similarity(x: Array, y: Array) -> Array:
    return total(x * y)


def _check_norm(operand: Operand, name: str, norm: float) -> None:
    # Embeddings are often normalised in a narrower type than they are stored in.
    tolerance = 2e-3 if operand.dtype == np.float16 else 1e-5
    for block in row_blocks([operand]):
        scaled = np.divide(block, norm, dtype=np.float64)
        norms = np.sqrt(np.einsum("ij,ij->i", scaled, scaled))
        if (wrong := np.abs(norms - 1) > tolerance).any():
            raise ValueError(
                f"dot_distance needs rows of norm {norm:g}, but {name} has one of norm "
                f"{norms[wrong][0] * norm:g}; normalise the rows, give norm=, or use 'cosine'"
            )


@metric(
    "`norm^2 - x.y` for rows of one common `norm`, computed as `|x-y|^2 / 2`",
    parameters={"norm": 1.0},
    check=_check_norm,
    recipe=lambda features, norm: whole_row(features, "SQUARED", "SUM", factor=0.5),
)
def dot_distance(x: Array, y: Array, norm: float) -> Array:
    return total((x - y) ** 2) / 2


@metric(
    "`x.y / (|x| |y|)`; NaN for a zero row",
    parameters=WEIGHTED,
    range=(-1.0, 1.0),
    similarity=True,
    recipe=partial(angular, similarity=True),
    on_bits=unweighted(from_counts, finish="OCHIAI", similarity=True),
)
def cosine_similarity(x: Array, y: Array, w: Array | None = None, centred: bool = False) -> Array:
    value = total(direction(x, w, centred) * direction(y, w, centred))
    return np.where(value > 0.99, 1 - cosine(x, y, w, centred), np.maximum(value, -1))


@metric(
    "Pearson's r; NaN for a constant row",
    parameters=WEIGHTED,
    range=(-1.0, 1.0),
    similarity=True,
    recipe=partial(angular, centred=True, similarity=True),
    on_bits=unweighted(from_counts, finish="PHI", similarity=True),
)
def pearson_similarity(x: Array, y: Array, w: Array | None = None) -> Array:
    return cosine_similarity(x, y, w, centred=True)


@metric(
    "`(1 - r) / 2`",
    parameters=WEIGHTED,
    range=(0.0, 1.0),
    recipe=partial(angular, centred=True, factor=0.5),
    on_bits=unweighted(from_counts, finish="PHI", factor=0.5),
)
def pearson_distance(x: Array, y: Array, w: Array | None = None) -> Array:
    return correlation(x, y, w) / 2


def _jaccard(features: int, similarity: bool) -> Recipe:
    return from_fraction(
        features,
        fraction=lambda a, b, c, d: (a if similarity else b + c, a + b + c),
        empty=(similarity, similarity),
    )


@with_distance(
    "`x.y / (x.x + y.y - x.y)`; 1 for two zero rows; Jaccard on bits",
    partial(whole_row, step="DOT", finish="OVERLAP", preparation="SQUARES", ceiling=4 / 3),
    floor=-1 / 3,
    on_bits=_jaccard,
)
def tanimoto(x: Array, y: Array, similarity: bool) -> Array:
    x, y = in_common_unit(x, y)
    shared, apart = total(x * y), total((x - y) ** 2)
    value = ratio(shared if similarity else apart, shared + apart, similarity)
    return np.asarray(np.clip(value, -1 / 3, 4 / 3))


def check_non_negative(operand: Operand, name: str, **_: Any) -> None:
    if operand.dtype.kind in "ub":
        return
    for block in stored_blocks(operand):
        if block.size and (least := np.fmin.reduce(block, axis=None)) < 0:
            raise ValueError(f"this metric needs non-negative rows, but {name} holds {least}")


@with_distance(
    "`sum min(x,y) / sum max(x,y)` on non-negative data; 1 for two zero rows",
    partial(whole_row, step="LEAST", finish="OVERLAP", preparation="TOTAL", ceiling=1.0),
    check=check_non_negative,
    on_bits=_jaccard,
    triangle_inequality=True,
)
def ruzicka(x: Array, y: Array, similarity: bool) -> Array:
    x, y = in_common_unit(x, y)
    part = np.minimum(x, y) if similarity else np.abs(x - y)
    return ratio(total(part), total(np.maximum(x, y)), similarity)


@with_distance(
    "`1 - |x-y| / (|x| + |y|)`; 0 for opposite rows, 1 for two zero rows",
    partial(whole_row, step="SQUARED", finish="RELATIVE_ROOT", preparation="NORM"),
    triangle_inequality=True,
)
def relative_euclidean(x: Array, y: Array, similarity: bool) -> Array:
    x, y = in_common_unit(x, y)
    value = np.minimum(ratio(length(x - y), length(x) + length(y), 0), 1)
    return np.asarray(1 - value if similarity else value)


def _gaussian(
    features: int, sigma: float | None, similarity: bool = False, finish: str = "GAUSSIAN"
) -> Recipe:
    recipe = whole_row(features, "SQUARED", finish, similarity=similarity)
    if sigma is None:
        return recipe._replace(width=features + 1, preparation="LAST", lanes="double")
    return recipe._replace(factor=1 / sigma)


def _exponent(x: Array, y: Array, sigma: float | None) -> Array:
    spreads = length((x - y)[..., :-1]) / y[..., -1] if sigma is None else length(x - y) / sigma
    return np.asarray(spreads**2 / 2)


_SPREAD: dict[str, Any] = {
    "parameters": {"sigma": REQUIRED},
    "symmetric": lambda sigma: np.ndim(sigma) == 0,
    "per_row": "sigma",
}


@with_distance(
    "`exp(-|x-y|^2 / (2 sigma^2))`, with one `sigma`, or one per row of Y",
    _gaussian,
    exponent=Definition(
        "gaussian", "its exponent", _exponent, partial(_gaussian, finish="EXPONENT"), **_SPREAD
    ),
    **_SPREAD,
)
def gaussian(x: Array, y: Array, sigma: float | None, similarity: bool) -> Array:
    value = np.exp(-_exponent(x, y, sigma))
    return np.asarray(value if similarity else 1 - value)


def _zhuravlev(features: int, eps: float | Array, similarity: bool) -> Recipe:
    above = TERMS[0] if similarity else features * TERMS[5] - TERMS[0]
    weights = np.full(features, eps)
    return whole_row(features, "NEAR", "COUNT", weights=weights, above=above, lanes="double")


@metric(
    "the number of features with `abs(x-y) < eps`; one `eps`, or one per feature",
    parameters={"eps": REQUIRED},
    similarity=True,
    counts=True,
    recipe=partial(_zhuravlev, similarity=True),
)
def zhuravlev_similarity(x: Array, y: Array, eps: float | Array) -> Array:
    return total(np.abs(x - y) < eps)


@metric(
    "`p - zhuravlev_similarity`",
    parameters={"eps": REQUIRED},
    counts=True,
    recipe=partial(_zhuravlev, similarity=False),
)
def zhuravlev_distance(x: Array, y: Array, eps: float | Array) -> Array:
    return np.asarray(x.shape[-1] - zhuravlev_similarity(x, y, eps))
