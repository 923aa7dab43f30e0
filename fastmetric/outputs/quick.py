"""Plans for the compiled shortcuts, which serve tiny calls without looking at their rows."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmetric.engine import backends
from fastmetric.metrics.metric import Metric
from fastmetric.metrics.parameters import PER_FEATURE
from fastmetric.metrics.spread import CENTRING_PAYS
from fastmetric.operands.bits import packed
from fastmetric.outputs.plan import FLOAT64, plan
from fastmetric.types import Array

type QuickPlan = tuple[Any, Callable[[Array], Array | None] | None] | None
"""A kernel and its conversion of rows, if they serve all rows of one width and type."""

MOST_ELEMENTS = 1 << 12
"""Of an array parameter whose bytes key the cache."""


def _crisp_words(rows: Array) -> Array | None:
    """Floats as bits if all are 0 or 1. NaN and fractions are for the full path to judge."""
    ones = rows == 1
    return packed(ones) if np.count_nonzero(ones) == np.count_nonzero(rows != 0) else None


@functools.lru_cache(maxsize=256, typed=True)
def quick_plan(name: str, features: int, dtype: np.dtype[Any], /, **keys: Any) -> QuickPlan:
    """The parameters come as `_key` gives them."""
    if dtype.kind not in "fiub":
        return None
    params = {
        key: np.frombuffer(value[0]).reshape(value[1]) if type(value) is tuple else value
        for key, value in keys.items()
    }
    row = np.zeros((1, features), dtype)
    try:
        metric = Metric(name, **params)
        if _looks_at_rows(metric, bool(params)) or not metric.symmetric:
            return None
        job = plan(metric, row, row, None, (row,))
    except TypeError, ValueError:
        return None  # the full path reports it
    if job.recipe is None or job.dtype != FLOAT64:
        return None
    if metric.kind == "binary" and dtype.kind == "f":
        return job.kernel, _crisp_words
    if (convert := job.recipe.convert) is None or convert is packed:
        return job.kernel, convert
    if dtype.kind in "iu":  # the conversion would hide from the shortcut that it has rounded them
        return None
    if job.recipe.whitener is None:
        return job.kernel, convert
    return job.kernel, lambda rows: convert(rows) if len(rows) < CENTRING_PAYS else None


def _looks_at_rows(metric: Metric, has_params: bool) -> bool:
    """Whether the metric checks the rows, or estimates something from them."""
    definition = metric.definition
    if definition.kind in ("categorical", "binary"):
        return has_params  # without any, symbols need no check, and bits only that for NaN
    estimates = definition.fit is not None and (definition.kind != "real" or not has_params)
    return estimates or definition.check is not None or "inner" in definition.parameters


def _key(name: str, value: Any) -> Any:
    """A number as it is, a small float64 array as its bytes and shape, and else None."""
    if type(value) is np.ndarray and name in PER_FEATURE and value.dtype == FLOAT64:
        return (value.tobytes(), value.shape) if value.size <= MOST_ELEMENTS else None
    return value if type(value) in (int, float) else None


def quick_plan_with(params: dict[str, Any]) -> Callable[..., QuickPlan]:
    """`quick_plan` with these parameters."""

    def planner(name: str, features: int, dtype: np.dtype[Any]) -> QuickPlan:
        keys = {key: _key(key, value) for key, value in params.items()}
        return None if None in keys.values() else quick_plan(name, features, dtype, **keys)

    return planner


def small_matrix(
    x: Any, y: Any, metric: Any, params: dict[str, Any], condensed: bool = False
) -> Array | None:
    """The float64 values of a tiny call, or None if it needs a plan."""
    planner = quick_plan_with(params) if params else quick_plan
    return backends.kernels.quick_matrix(planner, x, y, metric, condensed)  # type: ignore[no-any-return]


backends.on_switch.append(quick_plan.cache_clear)
