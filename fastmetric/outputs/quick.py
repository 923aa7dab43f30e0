"""Plans for the compiled shortcuts, which serve tiny calls without looking at their rows."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmetric.engine import backends
from fastmetric.metrics.metric import Metric
from fastmetric.metrics.parameters import PER_FEATURE
from fastmetric.operands.bits import packed
from fastmetric.outputs.plan import FLOAT64, plan
from fastmetric.types import Array

type QuickPlan = tuple[Any, Callable[[Array], Array | None] | None] | None
"""A kernel and its conversion of rows, if they serve all rows of one width and type."""

MOST_ELEMENTS = 1 << 12
"""Of an array parameter whose bytes key the cache."""


@functools.lru_cache(maxsize=256, typed=True)
def quick_plan(name: str, features: int, dtype: np.dtype[Any], /, **keys: Any) -> QuickPlan:
    """The parameters come as `_key` gives them."""
    if dtype.kind not in "fiub":
        return None
    params = {
        key: np.frombuffer(value[0]).reshape(value[1]) if type(value) is tuple else value
        for key, value in keys.items()
    }
    none = np.empty((0, features), dtype)
    try:
        metric = Metric(name, **params)
        if _looks_at_rows(metric, bool(params)) or not metric.symmetric:
            return None
        job = plan(metric, none, none, None, (none,))
    except TypeError, ValueError:
        return None  # the full path reports it
    if job.recipe is None or job.dtype != FLOAT64:
        return None
    convert = job.recipe.convert
    if convert is packed:
        return job.kernel, packed if dtype.kind in "iu" else job.kernels.crisp_words
    if convert is not None and dtype.kind in "iu" and dtype.itemsize == 8:
        return None  # the conversion would hide from the shortcut that it has rounded them
    check = None if metric.kind == "categorical" else metric.definition.check
    if check is None:
        return job.kernel, convert

    def checked(rows: Array) -> Array | None:
        try:
            check(rows, "X", **metric.params)
        except ValueError:
            return None
        return convert(rows) if convert else rows

    return job.kernel, checked


def _looks_at_rows(metric: Metric, has_params: bool) -> bool:
    """Whether the metric's recipe or arguments may depend on the rows."""
    definition = metric.definition
    if definition.kind in ("categorical", "binary"):
        return has_params
    estimates = definition.fit is not None and (definition.kind != "real" or not has_params)
    return estimates or "inner" in definition.parameters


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
    x: Any,
    y: Any,
    metric: Any,
    params: dict[str, Any],
    condensed: bool = False,
    transposed: bool = False,
) -> Array | None:
    """The float64 values of a tiny call, or None if it needs a plan."""
    planner = quick_plan_with(params) if params else quick_plan
    return backends.kernels.quick_matrix(planner, x, y, metric, condensed, transposed)  # type: ignore[no-any-return]


backends.on_switch.append(quick_plan.cache_clear)
