"""Rough nanoseconds, which size the cells and choose between the dense and the sparse kernels."""

from functools import partial

import numpy as np

from fastmetric.engine.recipe import Recipe
from fastmetric.operands.arrays import row_blocks
from fastmetric.operands.sparse import Sparse, as_csr
from fastmetric.types import Array, Operand

STEP_COSTS = {
    "POWER": 0.5,
    "MIXTURE_ENTROPY": 0.3,
    "RELATIVE": 0.17,
    "HALF_POWERS": 0.15,
    "TABLED_POWER": 0.2,
}
"""For a float64 feature. Other steps take `STEP_COST`."""
STEP_COST, FINISH_COST, FORMULA_COST = 0.025, 0.6, 5.0
SHARED_COST, ENTRY_COST, DENSIFY_COST = 1.5, 12.0, 0.5
"""For a column that two sparse rows share, for a stored entry, and for a feature of a dense row."""

SPARSE_STEPS = {
    "DOT", "SQUARED", "ABSOLUTE", "ABSOLUTE_SUM", "LEAST", "RELATIVE", "UNEQUAL", "CUBED", "POWER",
    "HALF_POWERS", "TABLED_POWER",
}  # fmt: skip
SPARSE_PREPARATIONS = {
    "AS_GIVEN",
    "EXTREME",
    "TOTAL",
    "MASS",
    "SQUARES",
    "NORM",
    "UNIT",
    "SHARES",
    "ROOT_SHARES",
}
"""Those that keep zeros zero."""
BUCKETS = 1 << 16


def pair_cost(recipe: Recipe, lanes: str) -> float:
    cost = FINISH_COST
    for step, _, _, length in recipe.passes:
        cost += STEP_COSTS.get(step, STEP_COST) * length
    return cost if lanes == "d" else cost / 2


def _on_sparse_rows(recipe: Recipe) -> Recipe | None:
    """The same metric for the sparse kernels, if they have it."""
    if recipe.bits:
        common = recipe.passes[0][0] == "COMMON_BITS"
        return recipe._replace(
            width=recipe.bits,
            passes=(("DOT" if common else "ABSOLUTE", 0, 0, recipe.bits),),
            preparation="TOTAL" if common else "AS_GIVEN",
            lanes="double",
            convert=partial(as_csr, ones=True),
            sparse=True,
        )
    plain = all(p[0] in SPARSE_STEPS and p[1:] == (0, 0, recipe.width) for p in recipe.passes)
    if not plain or recipe.preparation not in SPARSE_PREPARATIONS:
        return None
    if recipe.weights is not None or recipe.convert is not None:
        return None
    return recipe._replace(lanes="double", convert=as_csr, sparse=True)


def _column_loads(operand: Operand) -> Array:
    """The share of rows that have each column. Very many columns are folded together."""
    buckets = min(operand.shape[1], BUCKETS)
    counts: Array
    if isinstance(operand, Sparse):
        columns = operand.csr.indices
        counts = np.bincount(columns if buckets < BUCKETS else columns % BUCKETS, minlength=buckets)
    else:
        dense = sum(
            (np.count_nonzero(b, axis=0) for b in row_blocks([operand])), np.zeros(operand.shape[1])
        )
        counts = np.bincount(np.arange(len(dense)) % buckets, dense)
    return counts / max(1, operand.shape[0])


def sparse_route(recipe: Recipe, x: Operand, y: Operand) -> tuple[Recipe, int, float] | None:
    """A sparse recipe with its bytes a row and its cost a pair, if that beats densifying blocks."""
    sparse = _on_sparse_rows(recipe)
    if sparse is None:
        return None
    (n, features), m = x.shape, y.shape[0]
    x_loads = _column_loads(x)
    y_loads = x_loads if y is x else _column_loads(y)
    cost = FINISH_COST + SHARED_COST * len(sparse.passes) * float((x_loads * y_loads).sum())
    entries = float(x_loads.sum()), float(y_loads.sum())
    dense = (
        pair_cost(recipe, "i" if recipe.bits else "d") * n * m + DENSIFY_COST * (n + m) * features
    )
    if dense < cost * n * m + ENTRY_COST * (n * entries[0] + m * entries[1]):
        return None
    return sparse, int(16 * max(entries)) + 64, cost
