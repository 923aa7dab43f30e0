"""Checks for parameters. A name means the same in every metric that takes it."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmetric.operands.arrays import as_array, as_numbers
from fastmetric.types import Array

type Check = Callable[[str, Any], Any]


def number(name: str, value: Any) -> float:
    if type(value) not in (float, int) and (isinstance(value, str | bytes) or np.ndim(value)):
        raise TypeError(f"{name} must be one number, not {value!r}")
    try:
        return float(value)
    except TypeError:
        raise TypeError(f"{name} must be a real number, not {value!r}") from None


def whole_number(name: str, value: Any, least: int) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if count < least:
        raise ValueError(f"{name} must be at least {least}, not {count}")
    return count


def numbers(name: str, value: Any, dimensions: tuple[int, ...]) -> Array:
    """A float64 copy, so that a later change to the caller's array changes no metric."""
    if isinstance(value, dict):
        raise TypeError(f"{name} must hold numbers in order; to name them, give a pandas Series")
    array = np.array(as_numbers(as_array(value, name), name), np.float64, order="C")
    if array.ndim not in dimensions:
        wanted = " or ".join(("one number", "a vector", "a matrix")[d] for d in dimensions)
        raise ValueError(f"{name} must be {wanted}, but has shape {array.shape}")
    return array


def _scalar(demand: str, holds: Callable[[float], bool]) -> Check:
    def check(name: str, value: Any) -> float:
        if not holds(value := number(name, value)):
            raise ValueError(f"{name} must be {demand}, not {value}")
        return float(value)

    return check


def _vector(demand: str, holds: Callable[[Any], Any], dimensions: tuple[int, ...]) -> Check:
    def check(name: str, value: Any) -> Any:
        array = numbers(name, value, dimensions)
        if array.size and not (holds(array.min()) and holds(array.max())):
            raise ValueError(f"{name} must be {demand}, but holds {array[~holds(array)][0]}")
        return array if array.ndim else float(array)

    return check


def square_matrix(name: str, value: Any) -> Array:
    array = np.atleast_2d(numbers(name, value, (2, 0)))
    if array.shape[0] != array.shape[1] or not np.isfinite(array).all():
        raise ValueError(
            f"{name} must be a square matrix of finite numbers; its shape is {array.shape}"
        )
    return array


def _symbol(name: str, value: Any) -> Any:
    if np.ndim(value):
        raise TypeError(f"{name} must be one symbol, not {value!r}")
    return value.item() if isinstance(value, np.number | np.bool_ | np.ndarray) else value


_finite_positive = _scalar("positive and finite", lambda v: 0 < v < math.inf)
_finite_from_zero = _scalar("non-negative and finite", lambda v: 0 <= v < math.inf)

CHECKS: dict[str, Check] = {
    "w": _vector("finite and non-negative", lambda v: (v >= 0) & (v < math.inf), (1,)),
    "V": _vector("positive", lambda v: v > 0, (1,)),
    "eps": _vector("positive", lambda v: v > 0, (0, 1)),
    "sigma": _vector("positive and finite", lambda v: (v > 0) & (v < math.inf), (0, 1)),
    "p": _scalar("greater than 0", lambda v: v > 0),
    "s": _scalar("between 0 and 1", lambda v: 0 < v < 1),
    "base": _scalar("finite and greater than 1", lambda v: 1 < v < math.inf),
    "VI": square_matrix,
    "cov": square_matrix,
    "alpha": _finite_from_zero,
    "beta": _finite_from_zero,
    "missing": _symbol,
    "norm": _finite_positive,
    "cutoff": _finite_positive,
    "height": lambda name, v: (
        v if isinstance(v, str) and v == "auto" else _finite_positive(name, v)
    ),
}

PER_FEATURE = ("w", "V", "eps", "VI", "cov")


def check_lengths(parameters: dict[str, Any], features: int) -> None:
    for name, value in parameters.items():
        if type(value) is np.ndarray and name in PER_FEATURE and len(value) != features:
            raise ValueError(
                f"{name} has shape {value.shape}, but the rows have {features} features; "
                f"it must have shape {(features,) * value.ndim}"
            )


def check_per_row(name: str, values: Array, count: int) -> None:
    if len(values) != count:
        raise ValueError(
            f"{name} has {len(values)} values, but must be one number or have one for each of the "
            f"{count} rows that are compared with"
        )
