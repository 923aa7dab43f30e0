"""Contingency tables: of two label vectors, and of every pair of rows."""

import threading
from typing import Any, NamedTuple

import numpy as np

from fastmetric.engine import backends, fallback
from fastmetric.engine.job import Job
from fastmetric.engine.progress import progress_bar
from fastmetric.engine.recipe import TERMS, whole_row
from fastmetric.engine.workers import run_ranges
from fastmetric.extras import require
from fastmetric.operands import codes
from fastmetric.operands.arrays import integer_range, numbered_blocks
from fastmetric.operands.bits import pack_into, word_count
from fastmetric.operands.gateway import read_pair
from fastmetric.operands.labels import Labels, categorize, numbered, read_labels
from fastmetric.outputs.results import allocate
from fastmetric.types import Array, Operand

SMALL_RANGE = 1 << 10
"""Integers within this range index a table as they are."""
FEW_CATEGORIES = 20
"""Up to this many, a popcount for each cell beats counting position by position."""


class Contingency(NamedTuple):
    """Counts whose last two indices are a category of x and a category of y."""

    counts: Any
    x_categories: Array
    y_categories: Array


def contingency(
    x: Any,
    y: Any,
    *,
    x_categories: Any = None,
    y_categories: Any = None,
    sparse: bool = False,
    threads: int | None = None,
    progress: bool = False,
) -> Contingency:
    """The table ``counts[a, b]`` of the positions where x has category a and y has category b.

    Labels are integers, bools, floats, strings or pandas categoricals, compared exactly.
    Categories are sorted, or in the order given; a label outside given ones is an error. Bools
    always have both categories. Missing labels form a last one, so the int64 counts add up to the
    length. With `sparse`, the counts are a SciPy CSR array.

    >>> contingency(["a", "b", "b"], [5, 5, 7]).counts
    array([[1, 0],
           [1, 1]])
    """
    first, second = read_labels(x, "x"), read_labels(y, "y")
    lengths = [len(v.codes if isinstance(v, Labels) else v) for v in (first, second)]
    if lengths[0] != lengths[1]:
        raise ValueError(
            f"x and y must have the same length, but have {lengths[0]} and {lengths[1]}"
        )
    # A sample nearly always shows the whole range of integer labels, which saves a pass.
    for step in max(1, lengths[0] // 4096), 1:
        xs, ys = _slots(first, step, threads), _slots(second, step, threads)
        if (cells := _filled_cells(xs, ys, threads, progress)) is not None:
            break
    else:
        raise ValueError("the labels changed while they were being counted")
    x_known, rows = _categories(xs, cells[0], x_categories, "x_categories")
    y_known, columns = _categories(ys, cells[1], y_categories, "y_categories")
    shape = len(x_known), len(y_known)
    if sparse:
        table = require("scipy.sparse", "scipy").csr_array((cells[2], (rows, columns)), shape)
    else:
        table = allocate(shape, np.dtype(np.int64), "pass sparse=True", np.zeros)
        np.add.at(table.ravel(), rows * shape[1] + columns, cells[2])
    return Contingency(table, x_known, y_known)


def _slots(labels: Array | Labels, step: int, threads: int | None) -> Labels:
    """The labels as indices into a table: integers as they are, if every `step`-th is near."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "iu" and labels.dtype.isnative:
        low, high = integer_range([labels[::step]])
        if high - low < SMALL_RANGE:
            return Labels(labels, low, np.array(range(low, high + 1), labels.dtype))
    if isinstance(labels, np.ndarray) and labels.dtype == bool:
        return Labels(labels.view(np.uint8), 0, np.arange(256 if step == 1 else 2).astype(bool))
    return numbered(labels, threads)


def _filled_cells(x: Labels, y: Labels, threads: int | None, progress: bool) -> list[Array] | None:
    """The rows, columns and counts of the cells that are not 0; None if a label lies outside."""
    n, shape = len(x.codes), (len(x.values), len(y.values))
    if shape[0] * shape[1] > max(n, SMALL_RANGE**2):
        slots = [fallback.offsets(v.codes, v.low) for v in (x, y)]
        if any(s.min() < 0 or s.max() >= size for s, size in zip(slots, shape)):
            return None
        cells, counts = np.unique(slots[0] * shape[1] + slots[1], return_counts=True)
        return [*np.divmod(cells, shape[1]), counts]
    tables: dict[int, Array] = {}
    inside = []

    def count(first: int, last: int) -> None:
        if (own := threading.get_ident()) not in tables:
            tables[own] = np.zeros(shape, np.int64)
        xs, ys = (np.require(v.codes[first:last], requirements=["C", "A"]) for v in (x, y))
        inside.append(backends.kernels.count_pairs(xs, x.low, ys, y.low, tables[own]))
        advance(last - first)

    with progress_bar(progress, n) as advance:
        if n:
            run_ranges(count, n, n, threads, most=1 << 20)
    table = sum(tables.values(), np.zeros(shape, np.int64))
    return [*np.nonzero(table), table[table != 0]] if all(inside) else None


def _categories(labels: Labels, slots: Array, given: Any, name: str) -> tuple[Array, Array]:
    used = np.zeros(len(labels.values), bool)
    used[slots] = True
    known, places = categorize(labels.values[used], given, name)
    return known, places[(np.cumsum(used) - 1)[slots]]


def pairwise_contingency(
    X: Any,
    Y: Any = None,
    *,
    categories: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Contingency:
    """The `contingency` table of every pair of rows, as int32 ``counts[i, j, a, b]``.

    X and Y share one list of categories, so a table's diagonal holds the matches. Bit and bool
    rows always give ``[[d, c], [b, a]]``.

    >>> pairwise_contingency([[0, 1, 2, 1]], [[1, 1, 2, 0]]).counts[0, 0]
    array([[0, 1, 0],
           [1, 1, 0],
           [0, 0, 1]], dtype=int32)
    """
    x, y = read_pair(X, Y, ("X", "Y"), "categorical")
    operands = [x] if y is x else [x, y]
    bits = categories is None and all(operand.dtype == bool for operand in operands)
    found = np.array([False, True]) if bits else codes.alphabet(operands)
    assert found is not None
    known, places = categorize(found, categories, "categories")
    (n, features), m, side = x.shape, y.shape[0], len(known)
    if features > np.iinfo(np.int32).max:
        raise ValueError(f"a count over {features} features may not fit int32; use contingency")
    tables = allocate((n, m, side, side), np.dtype(np.int32), "pass fewer rows at a time")
    popcount = side <= FEW_CATEGORIES and features and backends.kernels is not fallback

    def encode(operand: Operand) -> Array:
        shape = (side, word_count(features)) if popcount else (features,)
        rows = np.zeros((operand.shape[0], *shape), np.uint32 if popcount else np.int32)
        for part, block in numbered_blocks(operand):
            own = block != 0 if bits else codes.looked_up(block, found, places.astype(np.int32))
            for category in range(side if popcount else 0):
                pack_into(rows[part, category], own == category)
            if not popcount:
                rows[part] = own
        return rows.reshape(-1, shape[-1]) if popcount else rows

    if tables.size:
        xs = encode(x)
        count = _count_by_popcount if popcount else _count_by_position
        count(xs, xs if y is x else encode(y), tables, threads, progress)
    return Contingency(tables, known, known)


def _count_by_popcount(x: Array, y: Array, tables: Array, threads: int | None, bar: bool) -> None:
    """x and y have a row of bits for each row and category."""
    kernels, words = backends.kernels, x.shape[1]
    kernel = kernels.Kernel(whole_row(words, "COMMON_BITS", "COUNT", above=TERMS[0]), "i", "i")
    job = Job(x, y, kernels, kernel, None, tables.dtype, True, True, 4 * words, 1 + words / 50)
    job.run(kernels.Tables(tables), threads, bar)


def _count_by_position(x: Array, y: Array, tables: Array, threads: int | None, bar: bool) -> None:
    def count(first: int, last: int) -> None:
        for i in range(first // len(y), (last - 1) // len(y) + 1):
            columns = slice(max(0, first - i * len(y)), last - i * len(y))
            backends.kernels.count_row_pairs(x[i : i + 1], y[columns], tables[i : i + 1, columns])
        advance(last - first)

    pairs = len(x) * len(y)
    with progress_bar(bar, pairs) as advance:
        run_ranges(count, pairs, pairs * x.shape[1] + tables.size, threads)
