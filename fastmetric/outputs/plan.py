"""From a metric and its operands to a job: the result's type, the precision and the kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmetric.engine import backends, fallback
from fastmetric.engine.job import Job
from fastmetric.engine.recipe import Recipe
from fastmetric.metrics.binding import Bound, bind
from fastmetric.metrics.categorical import seeks_codes
from fastmetric.metrics.metric import Metric
from fastmetric.operands.sparse import Sparse
from fastmetric.outputs.costs import FORMULA_COST, pair_cost, sparse_route
from fastmetric.types import Operand

FLOAT64, FLOAT32, INT32 = np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.int32)
LONG_DOUBLE = np.dtype(np.longdouble)
MOST_SINGLE = 1 << 15
"""Over more features than this, even a chunked float32 sum drifts."""
_KNOWN: dict[tuple[Any, ...], tuple[Any, ...]] = {}
"""Jobs without their operands. On a tiny call, making one costs more than running it."""
_PLAIN = frozenset({type(None), type, float, int})


def plan(
    metric: Metric,
    x: Operand,
    y: Operand,
    dtype: Any,
    sample: Sequence[Operand],
    names: tuple[str, str] = ("X", "Y"),
    paired: bool = False,
) -> Job:
    bound = bind(metric, x, y, sample, names)
    if (key := _key(bound, dtype)) is None:
        return _job(bound, metric, dtype, paired)
    if (known := _KNOWN.get(key)) is None:
        if len(_KNOWN) > 512:
            _KNOWN.clear()
        known = _KNOWN[key] = _job(bound, metric, dtype, paired)[2:]
    return tuple.__new__(Job, (bound.x, bound.y, *known))


def _key(bound: Bound, dtype: Any) -> tuple[Any, ...] | None:
    """All that the rest of a job depends on, or None if that includes the rows or an array."""
    definition, arguments, x, y, features, cut = bound
    values = tuple(arguments.values())
    if not (type(x) is type(y) is np.ndarray and x.dtype is y.dtype and x.dtype.char in "df?B"):
        return None
    if not _PLAIN.issuperset(map(type, (dtype, *values))) or definition.kind == "any":
        return None
    if definition.coded and seeks_codes(min(len(x), len(y)), arguments["missing"]):
        return None
    method = definition.formula, definition.recipe
    return backends.kernels, method, values, cut, features, x.dtype, dtype


def _job(bound: Bound, metric: Metric, dtype: Any, paired: bool) -> Job:
    result = result_type(bound, dtype)
    kernels = backends.kernels
    compiled = kernels is not fallback and result.char != "g" and bound.features < 2**30
    recipe = bound.recipe(paired) if compiled else None
    if recipe is None:
        return _formula_job(bound, metric, result)
    if bound.cut is not None:
        recipe = recipe._replace(cutoff=bound.cut[0], height=bound.cut[1])
    route = None
    if isinstance(bound.x, Sparse) or isinstance(bound.y, Sparse):
        route = sparse_route(recipe, bound.x, bound.y)
    lanes = "i" if recipe.lanes == "words" and not route else "d"
    if result == FLOAT32 and recipe.lanes == "real" and not route and _fits_single(bound, recipe):
        lanes = "f"
    recipe, row_bytes, cost = route or (
        recipe,
        recipe.width * (8 if lanes == "d" else 4),
        pair_cost(recipe, lanes),
    )
    kernel = kernels.Kernel(recipe, lanes, result.char if result.kind == "f" else "i")
    return Job(
        bound.x, bound.y, kernels, kernel, recipe, result, metric.symmetric, metric.similarity,
        row_bytes, cost,
    )  # fmt: skip


def result_type(bound: Bound, dtype: Any) -> np.dtype[Any]:
    if dtype is None:
        long = "g" in (bound.x.dtype.char, bound.y.dtype.char)
        if not bound.counts:
            return LONG_DOUBLE if long else FLOAT64
        dtype = INT32
    result: np.dtype[Any] = np.dtype(dtype)
    if not result.isnative or result.char not in ("fdgbBhHiIlLqQ" if bound.counts else "fdg"):
        kinds = "an integer type, float32 or float64" if bound.counts else "float32 or float64"
        raise TypeError(f"the result's dtype must be {kinds} in native byte order, not {result}")
    if bound.counts:
        most = 2 ** (np.finfo(result).nmant + 1) if result.kind == "f" else np.iinfo(result).max
        if bound.features > most:
            raise ValueError(
                f"a count over {bound.features} features may not fit {result}; use a wider dtype"
            )
    return result


def _fits_single(bound: Bound, recipe: Recipe) -> bool:
    """Whether float32 holds the rows exactly, and the constants with room to spare."""
    exact = np.can_cast(bound.x.dtype, FLOAT32) and np.can_cast(bound.y.dtype, FLOAT32)
    if not exact or bound.cut is not None or bound.features > MOST_SINGLE:
        return False
    weights = recipe.weights
    if weights is not None and not ((weights == 0) | ((weights > 1e-9) & (weights < 1e9))).all():
        return False
    return 1e-9 < recipe.factor < 1e9


def _formula_job(bound: Bound, metric: Metric, result: np.dtype[Any]) -> Job:
    user_code = bound.definition.kind == "any"
    rows = bound.formula_rows()
    kernel = fallback.FormulaKernel(bound.formula(), rows, result, row_by_row=user_code)
    return Job(
        bound.x,
        bound.y,
        fallback,
        kernel,
        None,
        result,
        metric.symmetric,
        metric.similarity,
        row_bytes=8 * max(1, bound.features),
        pair_cost=FORMULA_COST * (400 if user_code else bound.features + 4),
        inline=user_code,
    )
