"""Rows sorted into groups."""

from typing import Any, NamedTuple

import numpy as np

from fastmetric.engine import backends
from fastmetric.engine.job import ALL, spans
from fastmetric.operands import symbols
from fastmetric.operands.labels import categorize, numbered, read_labels
from fastmetric.operands.views import InUnits, Reordered
from fastmetric.types import Array, Operand


class Grouping(NamedTuple):
    """Which group each row is in."""

    names: Array
    codes: Array
    """For each row, the int32 index of its group's name."""
    sizes: Array

    @classmethod
    def by_labels(cls, labels: Any, rows: int) -> Grouping:
        codes, low, values = numbered(read_labels(labels, "labels"))
        if len(codes) != rows:
            raise ValueError(f"labels has {len(codes)} entries, but X has {rows} rows")
        if rows == 0:
            raise ValueError("X has no rows, so there are no groups")
        if type(labels) is np.ndarray and labels.dtype.kind in "iuUS":  # no gaps, and none twice
            order = values.argsort()
            return cls(values[order], *backends.kernels.renumber(codes, order))
        slots = codes - low if low else codes
        counts = np.bincount(slots, minlength=len(values))
        if (missing := symbols.gaps(values) & (counts > 0)).any():
            raise ValueError(
                f"the label of row {missing[slots].argmax()} is missing; drop such rows, or give "
                "them a label of their own"
            )
        used = values[counts > 0]
        names, places = categorize(used, np.unique(used) if used.dtype == bool else None, "labels")
        group = places[np.cumsum(counts > 0) - 1].astype(np.int32)
        return cls(names, group[slots], np.bincount(group, counts, len(names)).astype(np.int64))

    @classmethod
    def single(cls, name: str, rows: int) -> Grouping:
        if rows == 0:
            raise ValueError(f"the group {name} is empty; give it at least one row")
        return cls(np.array([name]), np.zeros(rows, np.int32), np.array([rows]))

    @property
    def ends(self) -> Array:
        return self.sizes.cumsum()

    def describe(self, group: Any) -> str:
        return self.descriptions(slice(group, group + 1))[0]

    def descriptions(self, some: slice = ALL) -> list[str]:
        return [f"group {name!r}" for name in self.names[some].tolist()]

    def slices(self) -> list[slice]:
        """The rows of each group, once they are sorted."""
        return list(map(slice, (self.ends - self.sizes).tolist(), self.ends.tolist()))

    def first_rows(self) -> Array:
        """The row of each group's first member. Shuffled rows soon show them all."""
        found = np.full(len(self.sizes), n := len(self.codes))
        for rows in spans(n, 1024 + 16 * len(found)):
            np.minimum.at(found, self.codes[rows], np.arange(rows.start, rows.stop))
            if found.max() < n:
                break
        return found

    def first(self, count: int) -> Grouping:
        """The first groups alone, once the rows are sorted."""
        sizes = self.sizes[:count]
        return Grouping(self.names[:count], self.codes[: sizes.sum()], sizes)

    def cut_every(self, rows: int) -> Grouping:
        """The pieces of sorted groups that lie in each run of that many rows."""
        opens = np.diff(self.codes, prepend=-1) != 0
        opens[::rows] = True
        codes = opens.cumsum(dtype=np.int32) - 1
        return Grouping(self.names[self.codes[opens]], codes, np.bincount(codes))

    def order(self) -> Any:
        """The index that sorts the rows by group, and keeps their order within one."""
        if (self.codes[1:] >= self.codes[:-1]).all():
            return slice(None)
        return np.argsort(self.codes.astype(np.min_scalar_type(len(self.names))), kind="stable")

    def sort(self, rows: Operand) -> tuple[Operand, Grouping, Any]:
        """The rows and their groups in the `order`, and that index."""
        if isinstance(order := self.order(), slice):
            return rows, self, order
        moved: Operand
        if type(rows) is np.ndarray and rows.flags.c_contiguous:
            moved = rows.take(order, axis=0)  # much faster than indexing, on short rows
        else:
            moved = Reordered(rows, order) if isinstance(rows, np.memmap | InUnits) else rows[order]
        return moved, self._replace(codes=self.codes.take(order)), order
