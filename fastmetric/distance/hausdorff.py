"""SciPy's directed Hausdorff distance."""

import math
from typing import Any

import numpy as np

from fastmetric.operands.frames import column_names
from fastmetric.operands.gateway import read
from fastmetric.outputs.neighbours import knn


def directed_hausdorff(u: Any, v: Any, rng: Any = 0, *, seed: Any = None) -> tuple[float, int, int]:
    """The greatest Euclidean distance from a row of u to its nearest in v, and those two rows.

    The rows are shuffled with `rng` (or `seed`), which changes only the time taken and the choice
    among ties. NaN in either gives NaN.

    >>> directed_hausdorff([[0], [5]], [[1], [2]])
    (3.0, 1, 1)
    """
    names = column_names(u)
    u, v = np.asarray(read(u, "u", "real")), np.asarray(read(v, "v", "real", names))
    if u.shape[1] != v.shape[1]:
        raise ValueError("u and v need to have the same number of columns")
    if not len(u) or not len(v):
        return math.inf if len(u) else 0.0, 0, 0
    gaps = [
        np.isnan(rows).any(axis=1) if np.isnan(rows.max(initial=0)) else None for rows in (u, v)
    ]
    if gaps[0] is not None or gaps[1] is not None:
        return math.nan, *(0 if g is None else int(g.argmax()) for g in gaps)  # type: ignore[return-value]
    source = rng if seed is None else seed
    if not hasattr(source, "permutation"):
        legacy = isinstance(source, int | np.integer) and source < 2**32
        source = np.random.RandomState(source) if legacy else np.random.default_rng(source)
    rows, columns = source.permutation(len(u)), source.permutation(len(v))
    # A few rows of v bound each distance from above, and a few whole searches bound the answer
    # from below. Most rows of u drop out long before they have met all of v.
    v, bounds, least, seen = v.take(columns, axis=0), np.full(len(u), np.inf), 0.0, 0
    while seen < len(v):
        more = len(v) if len(rows) * len(v) < 2**18 else 3 * seen + 32
        bounds = np.minimum(bounds, knn(u.take(rows, axis=0), v[seen:more], k=1).values[:, 0])
        if (seen := more) < len(v):
            likely = rows[np.argpartition(bounds, -min(8, len(rows)))[-8:]]
            least = max(least, knn(u[likely], v, k=1).values.max())
            rows, bounds = rows[bounds >= least], bounds[bounds >= least]
    row = rows[np.flatnonzero(bounds == bounds.max())[-1]]
    values, indices = knn(u[row : row + 1], v, k=1)
    return float(values[0, 0]), int(row), int(columns[indices[0, 0]])
