"""Scaling features, turning distances into similarities and back, and checking their axioms."""

from typing import Any, NamedTuple

import numpy as np

from fastmetric.engine.job import spans
from fastmetric.metrics.arithmetic import unit
from fastmetric.metrics.parameters import number, whole_number
from fastmetric.metrics.spread import EPSILON, column_statistics
from fastmetric.operands.arrays import as_array, as_numbers, numbered_blocks
from fastmetric.operands.gateway import read_pair
from fastmetric.outputs.results import allocate
from fastmetric.types import Array

type Indices = tuple[int, ...] | None


def _choice(name: str, value: str, valid: tuple[str, ...]) -> None:
    if value not in valid:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, valid))}, not {value!r}")


def _floats(values: Any, name: str) -> Array:
    array = as_numbers(as_array(values, name), name)
    return array if array.dtype.kind == "f" else array.astype(np.float64)


def scale(X: Any, by: str, *, reference: Any = None, ddof: int = 1) -> Array:
    """The columns of X on a common scale, as float64.

    ``"mean"``, ``"std"`` and ``"range"`` divide by that statistic. ``"minmax"`` is
    ``(x - min) / range``, and ``"zscore"`` is ``(x - mean) / std``. The statistics come from
    `reference` if it is given, and ignore NaN. A zero spread divides by 1; a zero mean is an error.

    >>> scale([[1, 10], [3, 10]], "minmax")
    array([[0., 0.],
           [1., 0.]])
    """
    _choice("by", by, ("mean", "std", "range", "minmax", "zscore"))
    x, sample = read_pair(X, reference, ("X", "reference"), "real")
    columns, missed = column_statistics([sample]), np.zeros(x.shape[1])
    origin, half = missed, np.where(columns.high / 2 - columns.low / 2 > 8e307, 0.5, 1)
    if by == "mean":
        divisor = half * columns.mean
        zero = np.abs(divisor) <= 4 * EPSILON * np.maximum(-columns.low, columns.high)
        if zero.any():
            raise ValueError(f"column {zero.argmax()} has mean 0; scale by 'std' or 'range'")
    elif by in ("range", "minmax"):
        divisor = half * columns.high - half * columns.low
        origin = columns.low if by == "minmax" else origin
    else:
        degrees = np.maximum(columns.size - whole_number("ddof", ddof, 0), 1)
        divisor = half * columns.deviation * np.sqrt(columns.size / degrees)
        origin, missed = (columns.mean, columns.missed) if by == "zscore" else (origin, missed)
    result = allocate(x.shape, np.dtype(np.float64), "scale fewer rows at a time, with reference=")
    for rows, block in numbered_blocks(x):
        gaps = block * half - origin * half if (half != 1).any() else block - origin
        gaps -= missed * half
        np.divide(gaps, np.where(divisor == 0, 1, divisor), result[rows])
    return result


def to_similarity(D: Any, how: str, *, ceiling: float | None = None) -> Array:
    """Distances as similarities: ``1/D``, ``1/(1+D)``, or ``ceiling - D``.

    These are ``"reciprocal"``, which is infinite at 0, ``"shifted"`` and ``"ceiling"``. The ceiling
    is by default the largest distance. A negative distance is an error, and NaN stays.

    >>> to_similarity([0, 1, 3], "shifted")
    array([1.  , 0.5 , 0.25])
    """
    _choice("how", how, ("reciprocal", "shifted", "ceiling"))
    distances = _floats(D, "D")
    if (distances < 0).any():
        raise ValueError("D holds a negative value, which is not a distance")
    if how == "ceiling":
        if ceiling is None:
            ceiling = np.fmax.reduce(distances, axis=None, initial=0)
        if not np.isfinite(top := number("ceiling", ceiling)):
            raise ValueError(f"the ceiling must be finite, not {top}; give ceiling=")
        return np.asarray(top - distances)
    if ceiling is not None:
        raise ValueError("ceiling applies only to how='ceiling'")
    with np.errstate(divide="ignore", over="ignore"):
        return np.asarray(1 / (distances + (how == "shifted")))


def to_distance(S: Any) -> Array:
    """``1 - S``. A metric's own ``_distance`` is more exact where S is near 1.

    >>> to_distance([1, 0.25])
    array([0.  , 0.75])
    """
    return np.asarray(1 - _floats(S, "S"))


class Axioms(NamedTuple):
    """For each axiom, None if it is kept, and otherwise the first indices that break it."""

    bound: Indices
    """The diagonal is constant, and no value is below it; for a similarity, above it."""
    identity: Indices
    """No value off the diagonal reaches that bound. Duplicate rows break this."""
    symmetry: Indices
    triangle: Indices
    """(x, y, z), where the way from x to z through y is the shorter."""


def check_axioms(M: Any, *, similarity: bool = False, rtol: float = 1e-9) -> Axioms:
    """Whether a square matrix keeps the axioms of a metric, to within `rtol`.

    A distance has a floor that is reached exactly on the diagonal, is symmetric, and has
    ``d(x,z) <= d(x,y) + d(y,z)``. A similarity has such a ceiling, is symmetric, and has
    ``S(x,y) S(y,z) <= (S(x,y) + S(y,z)) S(x,z)``. NaN breaks the bound. The time is cubic.

    >>> check_axioms([[0, 1, 4], [1, 0, 1], [4, 1, 0]])
    Axioms(bound=None, identity=None, symmetry=None, triangle=(0, 1, 2))
    """
    values, rtol = _floats(M, "M").astype(np.float64, copy=False), number("rtol", rtol)
    if values.ndim != 2 or len(values) != values.shape[1]:
        raise ValueError(f"M must be square, but has shape {values.shape}; see squareform")
    if not len(values):
        return Axioms(None, None, None, None)

    def first(broken: Array) -> Indices:
        return (
            tuple(map(int, np.unravel_index(broken.argmax(), broken.shape)))
            if broken.any()
            else None
        )

    def triangle() -> Indices:
        size = unit(values[0, 0])  # keeps the products of similarities in range
        for x in range(len(values)):
            for ys in spans(len(values), 2**16 // len(values) + 1):
                to, onward = values[x, ys, None], values[ys]
                if similarity:
                    less, more = to / size * onward, (to + onward) / size * values[x]
                else:
                    less, more = values[x], to + onward
                if (less > more).any() and (found := first(less - more > rtol * np.abs(more))):
                    return x, ys.start + found[0], found[1]
        return None

    with np.errstate(invalid="ignore"):
        keys, on_diagonal = -values if similarity else values, np.eye(len(values), dtype=bool)
        level = np.isclose(keys, keys[0, 0], rtol, 0)
        return Axioms(
            first(~level & (on_diagonal | ~(keys > keys[0, 0]))),
            first((keys == keys[0, 0]) & ~on_diagonal),
            first(~np.isclose(values, values.T, rtol, 0, equal_nan=True)),
            triangle(),
        )
