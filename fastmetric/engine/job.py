"""The scheduler: a kernel bound to its operands, run cell by cell into a sink."""

from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from fastmetric.engine import grid, workers
from fastmetric.engine.progress import progress_bar
from fastmetric.engine.recipe import Recipe
from fastmetric.engine.workers import run_tasks, thread_count
from fastmetric.types import Operand

BLOCK_BYTES = 1 << 22
"""The most of an operand that one thread converts or prepares at a time."""
MIRROR_COST = 0.9
"""The nanoseconds of a pair below which computing it again is cheaper than transposing it."""
FEW_COLUMNS = 24
"""Fewer than this leave most lanes of a tile empty."""
ALL = slice(None)


class Job(NamedTuple):
    """A metric on two operands, ready for any output. For a self-join, `y` is `x`."""

    x: Operand
    y: Operand
    kernels: ModuleType
    """The back end, whose sinks the kernel can feed."""
    kernel: Any
    recipe: Recipe | None
    """None for a kernel that evaluates a formula."""
    dtype: np.dtype[Any]
    symmetric: bool
    similarity: bool
    row_bytes: int
    """Of a row as the kernel reads it."""
    pair_cost: float
    """Roughly, in nanoseconds."""
    inline: bool = False
    """The kernel calls user code, which stays on the caller's thread."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.x.shape[0], self.y.shape[0]

    @property
    def halves(self) -> bool:
        """Whether it pays to compute one triangle and mirror it."""
        return self.symmetric and self.y is self.x and self.pair_cost > MIRROR_COST

    def part(self, rows: Any = ALL, columns: Any = ALL) -> Job:
        """The job on some of its rows and columns, which are numbered from 0 again."""
        x = self.x if rows is ALL else self.x[rows]
        if self.y is self.x and columns is rows:
            return self._replace(x=x, y=x)
        return self._replace(x=x, y=self.y if columns is ALL else self.y[columns])

    def rows(self, block: Any, once: bool) -> Any:
        """A block of an operand in a form that the kernel reads, `once` or many times."""
        convert = self.recipe and self.recipe.convert
        return self.kernel.convert(convert(block) if convert else block, once)

    def in_place(self, operand: Operand, once: bool = False) -> bool:
        """Whether the kernel reads the operand without a copy."""
        if not isinstance(operand, np.ndarray) or (self.recipe and self.recipe.convert):
            return False
        return np.may_share_memory(self.kernel.convert(operand[:2], once), operand[:2])

    def run(
        self,
        sink: Any,
        threads: int | None = None,
        progress: Any = False,
        *,
        triangle: bool = False,
        mirror: bool = False,
        cells: Iterable[grid.Cell] | None = None,
        upright: bool = False,
    ) -> None:
        """Give the sink every value, or those of the given cells.

        With `triangle`, a self-join skips what lies well below the diagonal, and with `mirror`
        the sink gets that part too, as the transpose of the part above. Unless the job must stay
        `upright`, a thin one is computed as its transpose.
        """
        x, y = self.x, self.y
        n, m = self.shape
        cost = self.cost / (1 + triangle)
        threads = thread_count(threads, 0 if self.inline else cost)
        if n == 0 or m == 0:
            return
        sinks = sink, sink if mirror else None
        if self.symmetric and m < min(n // 4, FEW_COLUMNS) and not (upright or cells):
            x, y, n, m, sinks = y, x, m, n, (None, sink)
        stop = bytearray(1)
        if cost < workers.THREADS_PAY and not progress:
            xs = self.rows(x, True)
            self.kernel.run(xs, xs if y is x else self.rows(y, True), 0, 0, triangle, *sinks, stop)
            return

        once = n <= grid.TALL  # too few rows to repay a converted copy of Y
        most = self.block_rows(), m if self.in_place(y, once) else self.block_rows()
        sparse = self.recipe is not None and self.recipe.sparse
        shape = grid.cell_shape((n, m), most, triangle, threads, cost, coarse=sparse)
        x_blocks = self._blocks(x, reused=shape[1] < m and not cells)
        y_blocks = x_blocks if triangle else self._blocks(y, shape[0] < n and not (cells or once))

        def work(cell: grid.Cell) -> None:
            rows, columns = cell
            diagonal = triangle and rows == columns
            xs = x_blocks(rows)
            ys = xs if diagonal else y_blocks(columns)
            self.kernel.run(xs, ys, rows.start, columns.start, diagonal, *sinks, stop)
            area = (rows.stop - rows.start) * (columns.stop - columns.start)
            advance(2 * area if triangle and not diagonal else area)

        with progress_bar(progress, n * m) as advance:
            cells = cells or grid.cells((n, m), shape, triangle, threads)
            run_tasks(work, cells, threads, 0 if self.inline else cost, stop)

    def run_paired(self, sink: Any, threads: int | None, progress: Any) -> None:
        """Give the sink one row of values: each row of x with the same row of y."""
        n = self.shape[0]
        cost = n * (8 * self.pair_cost + self.row_bytes / 8)
        threads = thread_count(threads, 0 if self.inline else cost)
        if cost < workers.THREADS_PAY and not progress:
            self.kernel.run_paired(self.rows(self.x, True), self.rows(self.y, True), 0, sink)
            return
        step = max(1, min(-(-n // (4 * threads)), BLOCK_BYTES // self.row_bytes))

        def work(first: int) -> None:
            xs, ys = (self.rows(v[first : first + step], True) for v in (self.x, self.y))
            self.kernel.run_paired(xs, ys, first, sink)
            advance(min(step, n - first))

        with progress_bar(progress, n) as advance:
            run_tasks(work, range(0, n, step), threads, 0)

    def run_in_order(self, sink: Any, flipped: bool, threads: int | None, progress: Any) -> None:
        """Give the sink the matrix, or if `flipped` its transpose, each column from the top."""
        x, y = (self.y, self.x) if flipped else (self.x, self.y)
        n, m, cost, stop = x.shape[0], y.shape[0], self.cost, bytearray(1)
        if n == 0 or m == 0:
            return
        if m < FEW_COLUMNS < n // 4:  # too few to share among threads: go through a matrix
            with progress_bar(progress, n * m) as advance:
                for rows in spans(n, 4 * BLOCK_BYTES // (8 * m)):
                    part = self.part(ALL, rows) if flipped else self.part(rows)
                    values = np.empty(part.shape)
                    part.run(self.kernels.Store(values), threads, advance)
                    sink.take(values.T if flipped else values, rows.start)
            return

        def feed(xs: Any, ys: Any, i: int, j: int) -> None:
            if flipped and not self.symmetric:
                self.kernel.run(ys, xs, j, i, False, None, sink, stop)
            else:
                self.kernel.run(xs, ys, i, j, False, sink, None, stop)

        threads = thread_count(threads, 0 if self.inline else cost)
        if cost < workers.THREADS_PAY and not progress:
            return feed(self.rows(x, True), self.rows(y, True), 0, 0)
        wide = max(512, int(2 * grid.SHORTEST * m / cost))
        width = min(wide, self.block_rows(), 32 * -(-m // (32 * (4 * threads - 3))))
        height = min(self.block_rows(), int(grid.LONGEST / width / self.pair_cost) + 1)
        row_blocks = self._blocks(x, reused=width < m)

        def work(columns: slice) -> None:
            ys = self.rows(y[columns], once=n <= height)
            for rows in spans(n, height):
                if stop[0]:
                    return
                feed(row_blocks(rows), ys, rows.start, columns.start)
                advance((rows.stop - rows.start) * (columns.stop - columns.start))

        with progress_bar(progress, n * m) as advance:
            run_tasks(work, spans(m, width), threads, 0 if self.inline else cost, stop)

    @property
    def cost(self) -> float:
        """Roughly, in nanoseconds."""
        n, m = self.shape
        given = getattr(self.x, "nbytes", 0) + getattr(self.y, "nbytes", 0)  # more, if it is packed
        return self.pair_cost * n * m + max(given, (n + m) * self.row_bytes) / 16

    def block_rows(self) -> int:
        """The most rows of an operand in one cell."""
        return max(12, BLOCK_BYTES // self.row_bytes)

    def _blocks(self, operand: Operand, reused: bool) -> Callable[[slice], Any]:
        """Converts blocks on demand. They add up to a working copy only of an array in memory."""
        kept: dict[int, Any] = {}
        keep = reused and (type(operand) is np.ndarray or self.row_bytes * operand.shape[0] < 2**25)

        def block(rows: slice) -> Any:
            found = kept.get(rows.start)
            if found is None:
                found = self.rows(operand[rows], once=not keep)
                if keep:
                    kept[rows.start] = found
            return found

        return block


def spans(count: int, step: int) -> Iterator[slice]:
    """``range(count)`` in pieces."""
    return (slice(first, min(first + step, count)) for first in range(0, count, step))
