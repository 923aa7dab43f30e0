"""The metrics as plain NumPy formulas: the oracle for the kernels, sharing no arithmetic."""

from typing import Any

import numpy as np

from fastmetric.engine.fallback import BLOCK_ELEMENTS
from fastmetric.metrics.binding import bind
from fastmetric.metrics.metric import MetricLike, as_metric
from fastmetric.outputs.plan import result_type
from fastmetric.types import Array

__all__ = ["cdist"]


def cdist(XA: Any, XB: Any = None, metric: MetricLike = "euclidean", **params: Any) -> Array:
    """What `fastmetric.cdist` gives, from the formula alone and on one thread.

    >>> cdist([[0, 0]], [[3, 4]], "cityblock")
    array([[7.]])
    """
    chosen = as_metric(metric, params)
    x, y = chosen.read(XA, XB, ("XA", "XB"))
    bound = bind(chosen, x, y, (x,) if XB is None else (x, y), ("XA", "XB"))
    formula, rows = bound.formula(), bound.formula_rows()
    result = np.empty((x.shape[0], y.shape[0]), result_type(bound, None))
    step = max(1, BLOCK_ELEMENTS // max(1, bound.features))
    with np.errstate(all="ignore"):
        for j in range(0, y.shape[0], step):
            ys = rows(bound.y[j : j + step])
            height = max(1, step // len(ys))
            for i in range(0, x.shape[0], height):
                xs = rows(bound.x[i : i + height])
                result[i : i + height, j : j + step] = formula(xs[:, None], ys[None])
    return result
