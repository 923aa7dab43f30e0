"""The recipe for sums of powers of differences."""

import functools

import numpy as np

from fastmetric.engine import backends
from fastmetric.engine.recipe import Recipe, whole_row
from fastmetric.types import Array

TABLED = 0.1, 8
"""The powers for which the polynomial in ``src/kernels/elementary.pxi`` errs by under 2e-13."""


@functools.lru_cache(maxsize=16)
def _table(p: float) -> Array:
    """m^p as a polynomial in t = m - 1, which is exact at 0; then (2^e)^p from e = -1023 on."""
    low, high = 0.5**0.5 - 1, 2**0.5 - 1
    nodes = backends.kernels.POWER_TERMS - 1
    t = (high + low + (high - low) * np.cos((np.arange(nodes) + 0.5) * np.pi / nodes)) / 2
    series = np.linalg.solve(np.vander(t, increasing=True), np.expm1(p * np.log1p(t)) / t)
    with np.errstate(over="ignore", under="ignore"):
        return np.concatenate([[1], series, [0], np.ldexp(1.0, np.arange(-1022, 1026)) ** p])


def power_sum(features: int, p: float, w: Array | None) -> Recipe:
    """``(sum w abs(x-y)^p)^(1/p)``, by the cheapest step that serves this p."""
    recipe = functools.partial(
        whole_row, features, finish="POWER_ROOT", weights=w, power=p, lanes="double"
    )
    if p < 16 and p % 0.5 == 0:
        return recipe("CUBED" if p == 3 else "HALF_POWERS")
    if not TABLED[0] <= p <= TABLED[1]:
        return recipe("POWER")
    # A smaller sum may miss the subnormal terms that the table drops.
    return recipe("TABLED_POWER", table=_table(p), least_sum=1e15 * 2.0 ** (-1021 * p))
