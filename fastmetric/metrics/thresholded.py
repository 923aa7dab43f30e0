"""The thresholded distance: any other distance, cut into two values."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmetric.metrics.metric import Metric, as_metric
from fastmetric.metrics.parameters import CHECKS
from fastmetric.metrics.registry import REQUIRED, metric
from fastmetric.types import Array, Operand


def _inner_distance(name: str, value: Any) -> Metric:
    inner = as_metric(value, {})
    if inner.similarity:
        raise ValueError(f"{name} must be a distance, but {inner.name} is a similarity")
    return inner


CHECKS["inner"] = _inner_distance


def _fit(
    operands: Sequence[Operand], inner: Metric, cutoff: float, height: float | str
) -> dict[str, Any]:
    if height == "auto":
        half = operands[0].shape[1] / 2
        exponent = math.lgamma(half) - half * (2 * math.log(cutoff) + math.log(math.pi))
        if abs(exponent) > 708:
            raise ValueError(
                f"height='auto' is exp({exponent:.0f}) for this cutoff and number of features, "
                "which is out of range; give height as a number"
            )
        height = math.exp(exponent)
    return {"inner": inner.frozen(operands), "cutoff": cutoff, "height": height}


@metric(
    '0 if `inner(x,y) < cutoff`, else `height`; `height="auto"` is '
    "`Gamma(p/2) / (cutoff^p pi^(p/2))`",
    parameters={"cutoff": REQUIRED, "height": 1.0, "inner": Metric("euclidean")},
    fit=_fit,
    symmetric=lambda inner, **_: inner.symmetric,
)
def thresholded(distances: Array, cutoff: float, height: float) -> Array:
    """Unlike other formulas, this one takes the inner metric's values."""
    return np.where(distances < cutoff, 0, np.where(np.isnan(distances), np.nan, height))
