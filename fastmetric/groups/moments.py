"""The means and covariances of groups of rows."""

import itertools
from collections.abc import Iterator

import numpy as np

from fastmetric.engine import backends, fallback
from fastmetric.groups.members import Grouping
from fastmetric.operands.arrays import exact_float, holds_exactly, numbered_blocks, row_blocks
from fastmetric.outputs.results import allocate
from fastmetric.types import Array, Operand

PIECE = 1 << 15
"""The elements that are centred at a time, which keeps them in cache."""


def group_means(x: Operand, groups: Grouping, skip_gaps: bool = False) -> tuple[Array, Array]:
    """The means, and what rounding them has lost. They are measured from the first member."""
    origins: Array = np.asarray(x[groups.first_rows()], exact_float([x]), order="C")
    origins = np.where(np.isfinite(origins), origins, 0)
    sums, gaps = np.zeros((2, *origins.shape))
    for rows, block in numbered_blocks(x):
        codes, starts = groups.codes[rows], origins
        if skip_gaps:
            np.add.at(gaps, codes, np.isnan(block))
            block = np.where(np.isnan(block), origins[codes], block)
        if origins.dtype != np.float64:
            block, starts = block - origins[codes], np.zeros(origins.shape)
        backends.kernels.add_by_group(
            np.require(block, np.float64, ["C", "A"]), codes, starts, sums
        )
    with np.errstate(invalid="ignore"):
        offsets = sums / (groups.sizes[:, None] - gaps)
        means = (origins + offsets).astype(float)
        missed = (origins - means) + offsets
    return means, np.where(np.isfinite(missed), missed, 0).astype(float)


def _pieces(groups: Grouping, slices: list[slice], rows: int) -> Iterator[slice]:
    """Runs of sorted rows. A group is cut from its own start, so equal groups give equal sums."""
    cuts = {*(groups.ends - groups.sizes)[groups.codes[::rows]].tolist(), len(groups.codes)}
    for own in slices:
        cuts.update(range(own.start + rows, own.stop, rows))
    return itertools.starmap(slice, itertools.pairwise(sorted(cuts)))


def _add_sorted_products(
    x: Operand, groups: Grouping, means: Array, missed: Array, sums: Array
) -> None:
    wide, own = exact_float([x]), groups.slices()
    kernels = backends.kernels if wide is np.float64 else fallback
    with np.errstate(invalid="ignore", over="ignore"):
        for rows in _pieces(groups, own, max(1024, PIECE // x.shape[1])):
            codes, block = groups.codes[rows], np.require(x[rows], wide, ["C", "A", "E"])
            gaps = kernels.centre_by_group(block, codes, means, missed)
            for group in range(codes[0], codes[-1] + 1):
                part = gaps[max(0, own[group].start - rows.start) : own[group].stop - rows.start]
                sums[group] += part.T @ part


def group_covariances(x: Operand, groups: Grouping, means: Array, missed: Array) -> Array:
    """A group of one gives zeros. Only long rows repay sorting them for BLAS."""
    shape = len(means), x.shape[1], x.shape[1]
    sums = allocate(shape, np.dtype(float), "use fewer features", np.zeros)
    if x.shape[1] <= backends.kernels.SHORT_ROW and holds_exactly(x):
        backends.kernels.sum_products_by_group(row_blocks([x]), groups.codes, means, missed, sums)
    else:
        _add_sorted_products(*groups.sort(x)[:2], means, missed, sums)
    sums /= np.maximum(groups.sizes - 1, 1)[:, None, None]
    return sums
