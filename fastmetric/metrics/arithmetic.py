"""Pieces that the NumPy formulas share. They work over the last axis."""

import numpy as np

from fastmetric.types import Array


def total(terms: Array, w: Array | None = None) -> Array:
    return np.asarray((terms if w is None else terms * w).sum(axis=-1))


def peak(x: Array) -> Array:
    """The greatest magnitude, or NaN if there is one."""
    return np.asarray(np.abs(x).max(axis=-1, initial=0))


def unit(greatest: Array) -> Array:
    """A power of two near each magnitude. Dividing by it is exact, and keeps squares in range."""
    exponent = np.frexp(np.where(np.isfinite(greatest), greatest, 1))[1]
    return np.asarray(np.ldexp(np.ones_like(greatest), exponent - 1))


def in_common_unit(x: Array, y: Array) -> tuple[Array, Array]:
    """Both rows in one unit, for a formula that does not depend on it."""
    common = unit(np.maximum(peak(x), peak(y)))[..., None]
    return x / common, y / common


def length(x: Array) -> Array:
    """The Euclidean norm."""
    scale = unit(peak(x))
    return np.asarray(scale * np.sqrt(total((x / scale[..., None]) ** 2)))


def ratio(above: Array, below: Array, empty: float) -> Array:
    """``above / below``, which is `empty` where `below` is 0."""
    return np.where(below == 0, empty, above / below)
