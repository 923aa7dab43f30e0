"""Between the condensed and the square form of a distance matrix."""

import math
from typing import Any

import numpy as np

from fastmetric.engine import backends, fallback
from fastmetric.engine.workers import run_ranges
from fastmetric.operands.arrays import as_array
from fastmetric.outputs.results import allocate
from fastmetric.types import Array

TILE = 256
"""The side of the squares in which symmetry is checked, so that both stay in cache."""


def squareform(
    D: Any, force: str = "no", checks: bool = True, *, threads: int | None = None
) -> Array:
    """A condensed vector as a square matrix with a zero diagonal, or the reverse.

    The type is kept. A matrix must equal its transpose and have a zero diagonal, unless `checks`
    is false. `force` (``"tomatrix"`` or ``"tovector"``) refuses input of the other form.

    >>> squareform([1, 2, 3])
    array([[0, 1, 2],
           [1, 0, 3],
           [2, 3, 0]])
    >>> squareform(_)
    array([1, 2, 3])
    """
    given = np.ascontiguousarray(as_array(D, "D"))
    wanted = {"tomatrix": 1, "tovector": 2}.get(force.lower(), given.ndim)
    if given.ndim != wanted or wanted > 2:
        raise ValueError(
            f"D must be a condensed vector or a square matrix, and match force={force!r}; "
            f"its shape is {given.shape}"
        )
    plain = given.dtype.kind in "fiub" and given.itemsize <= 8
    kernels = backends.kernels if plain else fallback
    if given.ndim == 1:
        side = math.isqrt(2 * len(given)) + 1
        if side * (side - 1) != 2 * len(given):
            raise ValueError(f"D has {len(given)} values, which is n (n - 1) / 2 for no n")
        shape, copy = (side, side), kernels.expand
    else:
        side = len(given)
        if given.shape[1] != side:
            raise ValueError(f"D must be square, but has shape {given.shape}")
        if checks:
            _check_distances(given, threads)
        shape, copy = (side * (side - 1) // 2,), kernels.condense  # type: ignore[assignment]
    result = allocate(shape, given.dtype, "keep the condensed form")
    run_ranges(lambda first, last: copy(given, result, first, last), side, result.size, threads)
    return result


def _check_distances(square: Array, threads: int | None) -> None:
    def check(first: int, last: int) -> None:
        for j in range(first, len(square), TILE):
            above, below = square[first:last, j : j + TILE], square[j : j + TILE, first:last].T
            differ = above != below
            if differ.any() and (differ & ((above == above) | (below == below))).any():
                raise ValueError("D must be symmetric; checks=False takes its upper triangle")

    run_ranges(check, len(square), square.size / 2, threads, most=TILE)
    if square.diagonal().any():
        raise ValueError("D must have a zero diagonal; checks=False ignores it")
