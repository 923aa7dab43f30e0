"""Cuts a matrix into cells: the units of threading, progress and conversion."""

import math
from collections.abc import Iterator

type Cell = tuple[slice, slice]

CELLS_PER_THREAD = 10
"""Enough that the last cell leaves the other threads idle only briefly."""
SHORTEST, LONGEST = 1.5e5, 4e7
"""A cell's nanoseconds: long enough to repay its Python call, short enough for a progress bar."""
TALL = 384
"""The rows that make the packing of a cell's columns a small share of its time."""


def _even(count: int, most: float, multiple: int) -> int:
    """A piece length of about `most` or less that cuts `count` evenly."""
    length = math.ceil(count / math.ceil(count / max(1.0, most)))
    return length if length < multiple else -(-length // multiple) * multiple


def cell_shape(
    shape: tuple[int, int],
    most: tuple[int, int],
    triangle: bool,
    threads: int,
    nanoseconds: float,
    coarse: bool,
) -> tuple[int, int]:
    """The rows and columns of a cell, given the most of each that memory allows.

    Cells are `coarse`, few and square, if packing their columns is costly.
    """
    n, m = shape
    wanted = min((2 if coarse else CELLS_PER_THREAD) * threads, nanoseconds / SHORTEST)
    wanted, tall = wanted if threads > 1 else 1, n if coarse else TALL
    area = n * m / max(1, wanted, nanoseconds / LONGEST)
    if triangle:
        side = _even(n, min(*most, math.sqrt(area / (1 if threads == 1 else 2))), 48)
        return side, side
    # Wide cells write long runs of the result, and leave each page of it to one thread.
    rows = _even(n, min(most[0], max(area / min(m, most[1]), min(tall, math.sqrt(area)))), 12)
    return rows, _even(m, min(most[1], 1.25 * area / rows), 64)


def cells(
    shape: tuple[int, int], cell: tuple[int, int], triangle: bool, threads: int
) -> Iterator[Cell]:
    """The cells in bands of `threads` rows of them, so that those run together share no rows."""
    (n, m), (height, width) = shape, cell
    for band in range(0, n, height * threads):
        for j in range(band if triangle else 0, m, width):
            for i in range(band, min(band + height * threads, j + 1 if triangle else n), height):
                yield slice(i, min(i + height, n)), slice(j, min(j + width, m))
