"""The ``numpy`` back end: a kernel that evaluates a formula, and NumPy twins of the sinks."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import numpy as np

from fastmetric.types import Array

BLOCK_ELEMENTS = 1 << 16
"""The size of a formula's temporaries, which keeps them in cache."""
SHORT_ROW = 0
"""No rows are short enough to get a lane each."""
NOWHERE = np.iinfo(np.int64).max


class Sink(Protocol):
    def add(self, values: Array, first_row: int, first_column: int) -> bool | None:
        """Take a block. True ends the run."""


class FormulaKernel:
    """Evaluates ``formula(x, y)``, which broadcasts over all axes but the last."""

    def __init__(
        self,
        formula: Callable[[Array, Array], Array],
        convert: Callable[[Any], Array],
        dtype: np.dtype[Any],
        row_by_row: bool = False,
    ) -> None:
        self.formula, self.rows, self.dtype = formula, convert, dtype
        self.row_by_row = row_by_row

    def convert(self, block: Any, once: bool = False) -> Array:
        return self.rows(block)

    def values(self, x: Array, y: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.formula(x, y)).astype(self.dtype, copy=False)

    def run(
        self,
        x: Array,
        y: Array,
        first_row: int,
        first_column: int,
        diagonal: bool,
        direct: Sink | None,
        mirror: Sink | None,
        stop: bytearray,
    ) -> None:
        pairs = max(1, BLOCK_ELEMENTS // max(1, x.shape[1]))
        height = 1 if self.row_by_row else max(1, min(len(x), math.isqrt(pairs)))
        width = pairs // height
        for i in range(0, len(x), height):
            rows = x[i : i + height, None]
            # A user's function is never called on a pair that the condensed form leaves out.
            start = i + (self.row_by_row and mirror is None) if diagonal else 0
            for j in range(start, len(y), width):
                if stop[0]:
                    return
                values = self.values(rows, y[None, j : j + width])
                if direct is not None and direct.add(values, first_row + i, first_column + j):
                    stop[0] = 1
                skipped = max(0, i + height - j) if diagonal else 0
                if mirror is not None and skipped < values.shape[1]:
                    mirror.add(values[:, skipped:].T, first_column + j + skipped, first_row + i)

    def run_paired(self, x: Array, y: Array, first: int, sink: Sink) -> None:
        step = max(1, BLOCK_ELEMENTS // max(1, x.shape[1]))
        for i in range(0, len(x), step):
            sink.add(self.values(x[i : i + step], y[i : i + step])[None], 0, first + i)


class Store:
    def __init__(self, out: Array) -> None:
        self.out = out

    def add(self, values: Array, first_row: int, first_column: int) -> None:
        self.out[first_row:, first_column:][: values.shape[0], : values.shape[1]] = values


def _above_diagonal(condensed: Array, side: int, i: int) -> Array:
    """Row i's entries for the columns from i + 1 on."""
    start = i * side - i * (i + 1) // 2
    return condensed[start : start + side - i - 1]


class Condensed:
    def __init__(self, out: Array, side: int) -> None:
        self.out, self.side = out, side

    def add(self, values: Array, first_row: int, first_column: int) -> None:
        for i, row in enumerate(values, first_row):
            kept = row[max(0, i + 1 - first_column) :]
            start = max(0, first_column - i - 1)
            _above_diagonal(self.out, self.side, i)[start : start + len(kept)] = kept


def best_first(values: Array, indices: Array, k: int, similarity: bool) -> tuple[Array, Array]:
    """The k best of each row's candidates: ties by index, and NaN last."""
    keys = values if values.dtype.kind == "f" else values.astype(np.int64)
    order = np.lexsort((indices, -keys if similarity else keys))[:, :k]
    return np.take_along_axis(values, order, 1), np.take_along_axis(indices, order, 1)


class Nearest:
    def __init__(self, rows: int, similarity: bool, own: int | None, k: int, dtype: Any) -> None:
        self.similarity, self.own, self.lock = similarity, own, threading.Lock()
        self.values = np.full((rows, k), np.nan, np.result_type(dtype, np.float64))
        self.indices = np.full((rows, k), NOWHERE)

    def add(self, values: Array, first_row: int, first_column: int) -> None:
        rows = slice(first_row, first_row + len(values))
        indices = np.arange(values.shape[1]) + np.full((len(values), 1), first_column)
        if self.own is not None:
            own = indices == np.arange(rows.start, rows.stop)[:, None] + self.own
            values, indices = np.where(own, np.nan, values), np.where(own, NOWHERE, indices)
        with self.lock:
            self.values[rows], self.indices[rows] = best_first(
                np.hstack([self.values[rows], values]),
                np.hstack([self.indices[rows], indices]),
                self.values.shape[1],
                self.similarity,
            )

    def collect(self, first: int, values: Array, indices: Array) -> None:
        rows = slice(first, first + len(values))
        values[...], indices[...] = self.values[rows], self.indices[rows]


def rank_columns(values: Array, similarity: bool, k: int) -> tuple[Array, Array]:
    places = np.broadcast_to(np.arange(len(values)), values.T.shape)
    return best_first(values.T, places, k, similarity)


class Within:
    def __init__(
        self, rows: int, similarity: bool, own: int | None, threshold: Any, columns: int,
        upper: bool, most: int, dtype: Any,
    ) -> None:  # fmt: skip
        self.passes = np.greater_equal if similarity else np.less_equal
        self.wanted = np.less if upper else None if own is None else np.not_equal
        self.threshold, self.columns, self.room = np.asarray(threshold), columns, most
        self.found, self.lock = [(np.empty(0, np.int64), np.empty(0, dtype))], threading.Lock()

    @property
    def overflowed(self) -> bool:
        return self.room < 0

    def add(self, values: Array, first_row: int, first_column: int) -> bool:
        passed = self.passes(values, self.threshold)
        rows, columns = (np.argwhere(passed) + np.array([first_row, first_column])).T
        kept = slice(None) if self.wanted is None else self.wanted(rows, columns)
        with self.lock:
            self.found.append(((rows * self.columns + columns)[kept], values[passed][kept]))
            self.room -= len(self.found[-1][0])
        return self.overflowed

    def collect(self) -> tuple[Array, ...]:
        return tuple(map(np.concatenate, zip(*self.found)))


class Reduce:
    def __init__(self, how: str, sign: float, groups: Array, out: Array) -> None:
        self.how, self.sign, self.groups, self.out = how, sign, groups, out

    def add(self, values: Array, first_row: int, first_column: int) -> None:
        groups = self.groups[first_row : first_row + len(values)]
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        for group, own in zip(groups[order[starts]], np.split(values[order], starts[1:])):
            state = self.out[group, :, first_column : first_column + values.shape[1]]
            if self.how == "sum":
                state[0] += own.sum(axis=0)
            elif self.how == "best":
                state[...] = -np.sort(-np.vstack([state, self.sign * own]), axis=0)[::-1][
                    : len(state)
                ]
            else:
                own = np.minimum(own, 1e308)
                least = np.minimum(state[0], own.min(axis=0))
                state[1] = state[1] * np.exp(least - state[0]) + np.exp(least - own).sum(axis=0)
                state[0] = least

    def take(self, values: Array, first_row: int) -> None:
        self.add(values, first_row, 0)


def add_by_group(rows: Array, groups: Array, origins: Array, sums: Array) -> None:
    np.add.at(sums, groups, rows - origins[groups])


def centre_by_group(rows: Array, groups: Array, means: Array, missed: Array) -> Array:
    return np.asarray(np.asarray(rows - means[groups], float) - missed[groups])


def to_ward(values: Array, a: Array, b: Array) -> None:
    with np.errstate(over="ignore"):
        values[...] = values * values / (a[:, None] + b)


def factor_mixtures(
    matrices: Array, a: Array, b: Array, shares: Array, ridge: float, gaps: Array
) -> tuple[Array, Array]:
    """Bordered with e, M's Cholesky factor ends in ``L^-1 e``."""
    (count, p), first, second = gaps.shape, matrices[a], matrices[b]
    first *= shares[0, :, None, None]
    second *= shares[1, :, None, None]
    bordered = np.empty((count, p + 1, p + 1))
    np.add(first, second, out=bordered[:, :p, :p])
    bordered[:, p, :p] = bordered[:, :p, p] = gaps
    bordered[:, p, p] = np.inf
    np.einsum("gii->gi", bordered)[:] += ridge
    lower = np.linalg.cholesky(bordered)
    solved, pivots = lower[:, p, :p], np.einsum("gii->gi", lower)[:, :p]
    return np.einsum("gi,gi->g", solved, solved), 2 * np.log(pivots).sum(axis=1)


def whitened_squares(
    points: Array, extras: Array | None, means: Array, offsets: Array, whiteners: Array, out: Array
) -> None:
    step = max(1, BLOCK_ELEMENTS // points.size)
    for own in (slice(first, first + step) for first in range(0, len(out), step)):
        gaps = np.asarray(points - means[own, None], float)
        gaps += (0 if extras is None else extras) - offsets[own, None]
        with np.errstate(invalid="ignore"):
            gaps = gaps @ whiteners[own]
        out[own] = np.einsum("gij,gij->gi", gaps, gaps)


def expand(condensed: Array, square: Array, first: int, last: int) -> None:
    for i in range(first, last):
        square[i, i] = 0
        square[i, i + 1 :] = square[i + 1 :, i] = _above_diagonal(condensed, len(square), i)


def condense(square: Array, condensed: Array, first: int, last: int) -> None:
    for i in range(first, last):
        _above_diagonal(condensed, len(square), i)[:] = square[i, i + 1 :]


def quick_matrix(*_: object) -> None:
    """Only the compiled back ends have a shortcut for small calls."""


quick_pair = quick_matrix


def far_centre(*_: object) -> None:
    """The formulas subtract before they whiten, so they need no centre."""


def column_moments(blocks: Callable[[], Iterable[Array]], features: int) -> Array:
    def finite() -> Iterator[Array]:
        return (np.where(np.isfinite(v), np.asarray(v, float), np.nan) for v in blocks())

    low, high = np.full((2, features), np.nan)
    for rows in finite():
        low, high = np.fmin.reduce(np.vstack([low, rows])), np.fmax.reduce(np.vstack([high, rows]))
    scales = np.ldexp(1.0, -np.frexp(np.fmax(np.fmax(-low, high), 2.0**-1000))[1])
    origins, (count, shift, squares) = low * scales, np.zeros((3, features))
    for rows in finite():
        values = rows * scales - origins
        size = np.isfinite(values).sum(axis=0)
        mean = np.nansum(values, axis=0) / np.maximum(size, 1)
        share = size / np.maximum(count + size, 1)
        squares += np.nansum((values - mean) ** 2, axis=0) + (mean - shift) ** 2 * count * share
        shift += (mean - shift) * share
        count += size
    mean = origins + shift
    scaled = mean, (origins - mean) + shift, np.sqrt(squares / np.maximum(count, 1))
    return np.vstack([count, low, high, scaled / scales])


def pack_bits(rows: Array, mask: int, words: Array) -> None:
    padded = np.zeros((len(rows), 32 * words.shape[1]), np.uint8)
    padded[:, : rows.shape[1]] = rows.view(np.uint8) & mask
    words[...] = np.packbits(padded, axis=1).view(np.uint32)


def factorize(items: Array) -> tuple[Array, Array]:
    distinct, codes = np.unique(items, return_inverse=True)
    return distinct, codes.astype(np.int32)


def renumber(codes: Array, order: Array) -> tuple[Array, Array]:
    places = order.argsort().astype(np.int32).take(codes)
    return places, np.bincount(places)


def offsets(labels: Array, low: int) -> Array:
    """``labels - low`` in int64, which wraps only for labels far from `low`."""
    return labels.astype(np.int64) - np.uint64(low % 2**64).astype(np.int64)


def count_pairs(x: Array, x_low: int, y: Array, y_low: int, table: Array) -> bool:
    try:
        cells = np.ravel_multi_index((offsets(x, x_low), offsets(y, y_low)), table.shape)
    except ValueError:
        return False
    table += np.bincount(cells, minlength=table.size).reshape(table.shape)
    return True


def count_row_pairs(x: Array, y: Array, tables: Array) -> None:
    side = tables.shape[2]
    for i, j in np.ndindex(tables.shape[:2]):
        cells = x[i].astype(np.int64) * side + y[j]
        tables[i, j] = np.bincount(cells, minlength=side * side).reshape(side, side)
