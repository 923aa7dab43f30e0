"""From queries to groups of queries. What a slab lacks of the last groups is left undefined."""

import numpy as np

from fastmetric.engine import backends
from fastmetric.engine.job import spans
from fastmetric.groups.members import Grouping
from fastmetric.groups.reductions import DEEPEST, Reduction, Slabs
from fastmetric.types import Array

PIECE_VALUES = 1 << 16
"""The values that are transposed at a time, which keeps them in cache."""


def pooled(parts: Slabs, queries: Grouping, count: int, reduction: Reduction) -> Array:
    """The matrix (group of queries, group) of the sums of all values, or of the least keys."""
    if reduction.depth > DEEPEST:
        return _pooled_by_sorting(parts, queries, count, reduction.depth)
    result = np.zeros((len(queries.sizes), count))
    last, carried = -1, np.empty((reduction.depth, 0))
    for rows, slab in parts:
        known, depth, _ = slab.shape
        for some in spans(slab.shape[2], max(16, PIECE_VALUES // known)):
            codes = queries.codes[rows][some]
            first, state = codes[0], reduction.start(codes[-1] - codes[0] + 1, known)
            if first == last:
                state[0, :, : carried.shape[1]] = carried
            sink = backends.kernels.Reduce(*reduction[:2], codes - first, state)
            for level in range(depth):
                sink.take(slab[:, level, some].T, 0)
            last, carried = codes[-1], state[-1].copy()
            result[first : last + 1, :known] = reduction.finish(state).sum(axis=1)
    return result


def _pooled_by_sorting(parts: Slabs, queries: Grouping, count: int, k: int) -> Array:
    result, own = np.zeros((len(queries.sizes), count)), queries.slices()
    kept = np.empty((count, 0))
    for rows, slab in parts:
        for group in range(queries.codes[rows.start], queries.codes[rows.stop - 1] + 1):
            some = slice(max(0, own[group].start - rows.start), own[group].stop - rows.start)
            lists = slab[: len(kept), :, some]
            keys = np.hstack([kept[: len(lists)], lists.reshape(len(lists), -1)])
            keys[np.isnan(keys.max(axis=1))] = np.nan
            keys.partition(min(k, keys.shape[1]) - 1)
            kept = np.sort(keys[:, :k])
            if own[group].stop <= rows.stop:
                result[group, : len(kept)], kept = kept.sum(axis=1), np.empty((count, 0))
    return result
