"""Distances between real vectors."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fastmetric.engine import backends
from fastmetric.engine.recipe import Recipe, two_steps, whole_row
from fastmetric.metrics import spread
from fastmetric.metrics.arithmetic import in_common_unit, length, peak, ratio, total, unit
from fastmetric.metrics.bitwise import APART, from_counts, from_fraction, in_range, unweighted
from fastmetric.metrics.powers import power_sum
from fastmetric.metrics.registry import metric
from fastmetric.operands.arrays import row_blocks
from fastmetric.types import Array, Operand

WEIGHTED = {"w": None}


def _squared(features: int, w: Array | None, finish: str) -> Recipe:
    return whole_row(features, "SQUARED" if w is None else "WEIGHTED_SQUARED", finish, weights=w)


@metric(
    "`sqrt(sum w (x-y)^2)`",
    aliases=("l2", "euclid", "eu", "e"),
    parameters=WEIGHTED,
    recipe=partial(_squared, finish="ROOT"),
    on_bits=unweighted(from_counts, finish="APART_ROOT"),
    triangle_inequality=True,
    of_differences=True,
)
def euclidean(x: Array, y: Array, w: Array | None = None) -> Array:
    return length(x - y if w is None else np.sqrt(w) * (x - y))


@metric(
    "`sum w (x-y)^2`",
    aliases=("sqeuclid", "sqe"),
    parameters=WEIGHTED,
    recipe=partial(_squared, finish="SUM"),
    on_bits=APART,
    of_differences=True,
)
def sqeuclidean(x: Array, y: Array, w: Array | None = None) -> Array:
    return total((x - y) ** 2 if w is None else w * (x - y) * (x - y))


def _cityblock(features: int, w: Array | None) -> Recipe:
    return whole_row(features, "ABSOLUTE", "SUM", weights=w, power=1)


@metric(
    "`sum w abs(x-y)`",
    aliases=("manhattan", "l1", "cblock", "cb", "c"),
    parameters=WEIGHTED,
    recipe=_cityblock,
    on_bits=APART,
    triangle_inequality=True,
    of_differences=True,
)
def cityblock(x: Array, y: Array, w: Array | None = None) -> Array:
    return total(np.abs(x - y), w)


def _chebyshev(features: int, w: Array | None) -> Recipe | None:
    if w is None or w.all():
        return whole_row(features, "LARGEST", "MAXIMUM", preparation="SQUARES")
    kept = np.flatnonzero(w)
    recipe = _chebyshev(len(kept), None) if len(kept) else None
    return recipe and recipe._replace(convert=lambda rows: np.asarray(rows).take(kept, axis=1))


@metric(
    "`max abs(x-y)`, over the features whose `w` is not 0",
    aliases=("chebychev", "cheby", "cheb", "ch"),
    parameters=WEIGHTED,
    recipe=_chebyshev,
    triangle_inequality=True,
    of_differences=True,
)
def chebyshev(x: Array, y: Array, w: Array | None = None) -> Array:
    return peak(x - y if w is None else (x - y)[..., w > 0])


def _minkowski(features: int, p: float, w: Array | None) -> Recipe | None:
    if p == 1:
        return _cityblock(features, w)
    if p == 2:
        return _squared(features, w, "ROOT")
    if p == math.inf:
        return _chebyshev(features, w)
    return power_sum(features, p, w)


@metric(
    "`(sum w abs(x-y)^p)^(1/p)`, for `p > 0`; Chebyshev at `p = inf`",
    aliases=("pnorm", "mi", "m"),
    parameters={"p": 2.0, "w": None},
    recipe=_minkowski,
    triangle_inequality=lambda p, w: p >= 1,
    of_differences=True,
)
def minkowski(x: Array, y: Array, p: float, w: Array | None = None) -> Array:
    if p in (1, 2, math.inf):
        return (cityblock if p == 1 else euclidean if p == 2 else chebyshev)(x, y, w)
    gaps = np.abs(x - y) if w is None else np.abs(x - y) * (w > 0)
    greatest = peak(gaps)
    value = greatest * total((gaps / greatest[..., None]) ** p, w) ** (1 / p)
    return np.where((greatest == 0) | np.isinf(greatest), greatest, value)


@metric(
    "`max(2/3 cityblock, chebyshev)`: a cheap stand-in for Euclidean in few dimensions",
    recipe=lambda features: two_steps(features, "ABSOLUTE", "LARGEST", "OCTAGON", power=1),
    triangle_inequality=True,
    of_differences=True,
)
def octagonal(x: Array, y: Array) -> Array:
    return np.asarray(np.maximum(cityblock(x, y) / 1.5, chebyshev(x, y)))


def _fit_variances(operands: Sequence[Operand], V: Array | None) -> dict[str, Any]:
    if V is not None:
        return {"scales": 1 / np.sqrt(V)}
    columns = spread.column_statistics(operands)
    deviation = np.where(columns.deviation, columns.deviation, np.inf)
    return {"scales": np.sqrt(1 - 1 / np.maximum(columns.size, 1)) / deviation}


@metric(
    "`sqrt(sum (x-y)^2 / V)`; `V = inf`, or a constant column under estimated variances, adds 0",
    aliases=("se", "s"),
    parameters={"V": None},
    fit=_fit_variances,
    recipe=lambda features, scales: whole_row(features, "SCALED_SQUARED", "ROOT", weights=scales),
    triangle_inequality=True,
    of_differences=True,
)
def seuclidean(x: Array, y: Array, scales: Array) -> Array:
    return length((x - y) * scales)


def _whitened(features: int, whitener: Array, centre: Array | None) -> Recipe:
    """Euclidean on whitened rows. The raw row follows each, for the careful path."""
    packed = backends.kernels.Whitener(whitener)
    passes, convert = (("SQUARED", 0, 0, features),), partial(packed.convert, centre=centre)
    return Recipe(
        2 * features, passes, "WHITENED_ROOT", "SQUARES", "double", convert, whitener=packed
    )


def _whitening(operands: Sequence[Operand], mean: Array | None, whitener: Array) -> dict[str, Any]:
    whitener = np.ascontiguousarray(whitener)
    if mean is None:
        return {"whitener": whitener, "centre": backends.kernels.far_centre(operands[-1], whitener)}
    return {"whitener": whitener, "centre": mean.astype(float)}


def _fit_inverse(
    operands: Sequence[Operand], VI: Array | None, cov: Array | None
) -> dict[str, Any]:
    if VI is not None and cov is not None:
        raise ValueError("give either VI or cov, not both")
    if VI is not None:
        return _whitening(operands, None, spread.square_root(VI, "VI"))
    if cov is not None:
        return _whitening(operands, None, spread.whiten_covariance(cov, "cov"))
    return _whitening(operands, *spread.whiten_rows(operands, "the covariance of the rows"))


@metric(
    "`sqrt((x-y)' VI (x-y))`, given `VI` or `cov`, or with the covariance estimated",
    aliases=("mahal", "mah"),
    parameters={"VI": None, "cov": None},
    fit=_fit_inverse,
    recipe=_whitened,
    triangle_inequality=True,
    of_differences=True,
)
def mahalanobis(x: Array, y: Array, whitener: Array, centre: Array | None) -> Array:
    return length(np.einsum("...k,jk->...j", x - y, whitener))


def _fit_shrunk(operands: Sequence[Operand], cov: Array | None) -> dict[str, Any]:
    if cov is None:
        centre, root = spread.covariance_root(operands)
    else:
        centre, root = None, spread.square_root(cov, "cov")
    return _whitening(operands, centre, spread.whiten_shrunk(root))


@metric(
    "`sqrt((x-y)' (cov + I)^-1 (x-y))`: the generalised Euclid-Mahalanobis metric, for which "
    "`cov` may be singular",
    parameters={"cov": None},
    fit=_fit_shrunk,
    recipe=_whitened,
    triangle_inequality=True,
    of_differences=True,
)
def euclid_mahalanobis(x: Array, y: Array, whitener: Array, centre: Array | None) -> Array:
    return mahalanobis(x, y, whitener, centre)


@metric(
    "`sum w abs(x-y) / (abs(x) + abs(y))`; a 0/0 term adds 0",
    parameters=WEIGHTED,
    recipe=lambda features, w: whole_row(
        features, "RELATIVE", "RELATIVE_SUM", preparation="EXTREME", weights=w
    ),
    on_bits=APART,
    triangle_inequality=True,
)
def canberra(x: Array, y: Array, w: Array | None = None) -> Array:
    half = np.where(np.isinf(np.abs(x) + np.abs(y)), 0.5, 1)
    x, y = x * half, y * half
    return total(ratio(np.abs(x - y), np.abs(x) + np.abs(y), 0), w)


def _braycurtis(features: int, w: Array | None) -> Recipe:
    """On few features, a row's total costs a single query more than the second step does."""
    how = "MASS" if features > 16 else "AS_GIVEN"
    w = None if w is None else in_range(w)
    return two_steps(features, "ABSOLUTE", "ABSOLUTE_SUM", "QUOTIENT", preparation=how, weights=w)


@metric(
    "`sum w abs(x-y) / sum w abs(x+y)`; NaN for two zero rows; at most 1 on non-negative data",
    parameters=WEIGHTED,
    recipe=_braycurtis,
    on_bits=unweighted(from_fraction, fraction=lambda a, b, c, d: (b + c, 2 * a + b + c)),
)
def braycurtis(x: Array, y: Array, w: Array | None = None) -> Array:
    x, y = in_common_unit(x, y)
    return np.asarray(total(np.abs(x - y), w) / total(np.abs(x + y), w))


def angular(features: int, w: Array | None = None, centred: bool = False, **fields: Any) -> Recipe:
    """The recipe of cosine and its relatives: dot products of unit rows."""
    if w is not None:
        w = w / (w.max() or 1)
        fields.update(weights=w, scales=np.sqrt(w))
    preparation = "CENTRED_UNIT" if centred else "UNIT"
    return whole_row(features, "DOT", "COSINE", preparation=preparation, **fields)


def direction(x: Array, w: Array | None, centred: bool) -> Array:
    """The unit row, weighted and centred. A row without features has none."""
    if x.shape[-1] == 0:
        return np.full((*x.shape[:-1], 1), np.nan)
    x = x / unit(peak(x))[..., None]
    w = np.ones(x.shape[-1]) if w is None else w / w.max(initial=0)
    if centred:
        x = x - x[..., [w.argmax()]]
        x = x - (total(x, w) / w.sum())[..., None]
    x = x * np.sqrt(w)
    return np.asarray(x / length(x)[..., None])


@metric(
    "`1 - x.y / (|x| |y|)`, with `w` in every sum; NaN for a zero row",
    aliases=("cosine_distance", "cos"),
    parameters=WEIGHTED,
    range=(0.0, 2.0),
    recipe=angular,
    on_bits=unweighted(from_counts, finish="OCHIAI"),
)
def cosine(x: Array, y: Array, w: Array | None = None, centred: bool = False) -> Array:
    u, v = direction(x, w, centred), direction(y, w, centred)
    value = 1 - total(u * v)
    return np.where(value < 0.01, total((u - v) ** 2) / 2, np.minimum(value, 2))


@metric(
    "`1 - r`, r being the cosine of rows centred on their own means; NaN for a constant row",
    aliases=("co",),
    parameters=WEIGHTED,
    range=(0.0, 2.0),
    recipe=partial(angular, centred=True),
    on_bits=unweighted(from_counts, finish="PHI"),
)
def correlation(x: Array, y: Array, w: Array | None = None) -> Array:
    return cosine(x, y, w, centred=True)


def _check_coordinates(operand: Operand, name: str) -> None:
    if operand.shape[1] != 2:
        raise ValueError(
            f"haversine needs 2 columns, latitude and longitude, but {name} has {operand.shape[1]}"
        )
    for block in row_blocks([operand]):
        if (np.abs(block[:, 0], dtype=np.float64) > math.pi / 2 + 2.0**-23).any():
            raise ValueError(
                f"{name} has a latitude beyond pi/2; convert degrees to radians with np.radians"
            )


@metric(
    "the angle between two points on a sphere, each a latitude and a longitude in radians",
    range=(0.0, math.pi),
    check=_check_coordinates,
    recipe=lambda _: Recipe(
        2, (("ABSOLUTE", 0, 0, 1), ("ABSOLUTE", 1, 1, 1)), "GREAT_CIRCLE", "FIRST_COSINE", "double"
    ),
    triangle_inequality=True,
)
def haversine(x: Array, y: Array) -> Array:
    across = np.sqrt(np.maximum(np.cos(x[..., 0]), 0) * np.maximum(np.cos(y[..., 0]), 0))
    north, east = np.moveaxis(np.abs(x - y) / 2, -1, 0)
    near = np.hypot(np.sin(north), across * np.sin(east))
    far = np.hypot(np.sin((x + y)[..., 0] / 2), across * np.cos(east))
    return np.asarray(2 * np.arctan2(near, far))


@metric(
    "Euclidean over the features present in both rows, times `sqrt(p / present)`; NaN if none is",
    recipe=lambda features: two_steps(features, "GAPPED_SQUARED", "PRESENT", "GAPPED_ROOT"),
    of_differences=True,
)
def nan_euclidean(x: Array, y: Array) -> Array:
    present = ~(np.isnan(x) | np.isnan(y))
    return np.asarray(length(np.where(present, x - y, 0)) * np.sqrt(x.shape[-1] / total(present)))
