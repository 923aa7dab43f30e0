"""The scheduler: a kernel bound to its operands, run cell by cell into an output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from fastmetric.engine import grid, workers
from fastmetric.engine.workers import run_tasks, thread_count
from fastmetric.types import Operand

BLOCK_BYTES = 1 << 22
"""The most of an operand that one thread converts or prepares at a time."""


class Output(Protocol):
    """Hands out a sink for each cell, and takes it back when the cell is done."""

    def begin(self, rows: slice, columns: slice) -> Any: ...

    def end(self, sink: Any) -> None: ...


class Shared:
    """An output whose one sink may be used by every thread at once."""

    def __init__(self, sink: Any) -> None:
        self.sink = sink

    def begin(self, rows: slice, columns: slice) -> Any:
        return self.sink

    def end(self, sink: Any) -> None:
        pass


class Job:
    """A metric on two operands, ready for any output. For a self-join, `y` is `x`."""

    __slots__ = (
        "convert", "dtype", "inline", "kernel", "kernels", "pair_cost", "row_bytes", "similarity",
        "symmetric", "x", "y",
    )  # fmt: skip

    def __init__(
        self,
        x: Operand,
        y: Operand,
        kernels: ModuleType,
        kernel: Any,
        convert: Callable[[Any], Any] | None,
        dtype: np.dtype[Any],
        symmetric: bool,
        similarity: bool,
        row_bytes: int,
        pair_cost: float,
        inline: bool = False,
    ) -> None:
        self.x, self.y = x, y
        self.kernels = kernels  # the back end, whose sinks the kernel can feed
        self.kernel, self.convert, self.dtype = kernel, convert, dtype
        self.symmetric, self.similarity = symmetric, similarity
        self.row_bytes = row_bytes  # of a row as the kernel reads it
        self.pair_cost = pair_cost  # roughly, in nanoseconds
        self.inline = inline  # the kernel calls user code, which stays on the caller's thread

    @property
    def shape(self) -> tuple[int, int]:
        return self.x.shape[0], self.y.shape[0]

    def rows(self, block: Any) -> Any:
        """A block of an operand in the form that the kernel reads."""
        return self.kernel.convert(block if self.convert is None else self.convert(block))

    def run(
        self,
        output: Output,
        threads: int | None = None,
        progress: Any = False,
        *,
        triangle: bool = False,
        mirror: bool = False,
    ) -> None:
        """Give every value to the output.

        With `triangle`, a self-join skips what lies well below the diagonal, and with `mirror`
        the output gets that part too, as the transpose of the part above.
        """
        x, y = self.x, self.y
        n, m = self.shape
        cost = self.pair_cost * n * m / (1 + triangle) + (n + m) * self.row_bytes / 16
        threads = thread_count(threads, 0 if self.inline else cost)
        if n == 0 or m == 0:
            return
        direct = True
        if self.symmetric and not triangle and m < min(n // 4, 24):
            # So few columns would leave most lanes empty: compute the transpose.
            x, y, n, m, direct, mirror = y, x, m, n, False, True
        stop = bytearray(1)

        def run_cell(rows: slice, columns: slice, xs: Any, ys: Any) -> None:
            sink = output.begin(rows, columns) if direct else None
            twin = output.begin(columns, rows) if mirror else None
            diagonal = triangle and rows == columns
            self.kernel.run(xs, ys, rows.start, columns.start, diagonal, sink, twin, stop)
            if direct:
                output.end(sink)
            if mirror:
                output.end(twin)

        if cost < workers.THREADS_PAY and progress is False:
            xs = self.rows(x)
            run_cell(slice(0, n), slice(0, m), xs, xs if y is x else self.rows(y))
            return

        most = self._block_rows()
        in_place = self.convert is None and self._in_place(y)
        cell = grid.cell_shape((n, m), (most, m if in_place else most), triangle, threads, cost)
        x_blocks = self._blocks(x, reused=cell[1] < m)
        y_blocks = x_blocks if triangle else self._blocks(y, reused=cell[0] < n)

        def work(cell: grid.Cell) -> None:
            rows, columns = cell
            run_cell(rows, columns, x_blocks(rows), y_blocks(columns))
            area = (rows.stop - rows.start) * (columns.stop - columns.start)
            advance(2 * area if triangle and rows != columns else area)

        with progress_bar(progress, n * m) as advance:
            cells = grid.cells((n, m), cell, triangle, threads)
            run_tasks(work, cells, threads, 0 if self.inline else cost, stop)

    def run_paired(self, sink: Any, threads: int | None, progress: Any) -> None:
        """Give the sink one row of values: each row of x with the same row of y."""
        n = self.shape[0]
        cost = n * (8 * self.pair_cost + self.row_bytes / 8)
        threads = thread_count(threads, 0 if self.inline else cost)
        if cost < workers.THREADS_PAY and progress is False:
            self.kernel.run_paired(self.rows(self.x), self.rows(self.y), 0, sink)
            return
        step = max(1, min(-(-n // (4 * threads)), BLOCK_BYTES // self.row_bytes))

        def work(first: int) -> None:
            rows = slice(first, first + step)
            self.kernel.run_paired(self.rows(self.x[rows]), self.rows(self.y[rows]), first, sink)
            advance(min(step, n - first))

        with progress_bar(progress, n) as advance:
            run_tasks(work, range(0, n, step), threads, 0)

    def _block_rows(self) -> int:
        return max(12, BLOCK_BYTES // self.row_bytes)

    def _in_place(self, operand: Operand) -> bool:
        """Whether the kernel reads the operand without a copy."""
        if not isinstance(operand, np.ndarray):
            return False
        return np.may_share_memory(self.kernel.convert(operand[:2]), operand[:2])

    def _blocks(self, operand: Operand, reused: bool) -> Callable[[slice], Any]:
        """Converts blocks on demand. They add up to a working copy only of an array in memory."""
        kept: dict[int, Any] = {}
        keep = reused and fits_twice(operand)

        def block(rows: slice) -> Any:
            found = kept.get(rows.start)
            if found is None:
                found = self.rows(operand[rows])
                if keep:
                    kept[rows.start] = found
            return found

        return block


def fits_twice(operand: Operand) -> bool:
    """Whether a working copy is allowed: not of a file, nor of rows that are stored compactly."""
    return type(operand) is np.ndarray


@contextmanager
def progress_bar(progress: Any, total: int) -> Iterator[Callable[[int], object]]:
    """A function that counts finished pairs: on a new bar, on the one given, or on none."""
    if callable(progress):
        yield progress
    elif not progress:
        yield int
    else:
        from tqdm.auto import tqdm

        with tqdm(total=total, unit="pair", unit_scale=True) as bar:

            def advance(pairs: int) -> None:
                with bar.get_lock():
                    bar.update(pairs)

            yield advance
