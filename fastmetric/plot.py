"""A picture of a distance matrix."""

import itertools
import math
from typing import Any

import numpy as np

from fastmetric.extras import require
from fastmetric.groups.members import Grouping
from fastmetric.metrics.parameters import whole_number
from fastmetric.operands.arrays import as_array, as_numbers
from fastmetric.types import Array

plt = require("matplotlib.pyplot", "plot")

__all__ = ["heatmap"]

MOST_LABELS = 50


def heatmap(
    D: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    ax: Any = None,
    max_size: int = 1000,
    colorbar: bool = True,
    **style: Any,
) -> Any:
    """Draw a square or condensed matrix, and return the Matplotlib ``Axes``.

    Parameters
    ----------
    labels
        A name for each row, shown on both axes. Of many, some are shown.
    groups
        A group for each row. Rows are ordered by it, and the groups are outlined and named.
    max_size
        A larger matrix is reduced to this side by averaging blocks, a few rows at a time. NaN and
        infinite values are left out, and are blank where nothing else remains.
    **style
        For ``imshow``, such as ``cmap`` or ``vmax``.

    Examples
    --------
    >>> heatmap([1, 4, 3], ["a", "b", "c"]).images[0].get_array().shape
    (3, 3)
    """
    values = as_numbers(as_array(D, "D"), "D")
    n = math.isqrt(2 * len(values)) + 1 if values.ndim == 1 else len(np.atleast_1d(values))
    if values.shape not in ((n, n), (n * (n - 1) // 2,)) or n == 0:
        raise ValueError(f"D must be a square or a condensed matrix, but has shape {values.shape}")
    for name, given in ("labels", labels), ("groups", groups):
        if given is not None and len(given) != n:
            raise ValueError(f"{name} has {len(given)} entries, but D has {n} rows")
    side = min(n, whole_number("max_size", max_size, 1))
    grouping = None if groups is None else Grouping.by_labels(groups, n)
    order = np.arange(n) if grouping is None else np.arange(n)[grouping.order()]
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    edges, upward = (-0.5, n - 0.5), style.setdefault("origin", "upper") == "lower"
    extent = *edges, *(edges if upward else edges[::-1])
    image = ax.imshow(_reduced(values, order, side), extent=extent, **style)
    if colorbar:
        ax.figure.colorbar(image, ax=ax)
    if labels is not None:
        shown = np.arange(0, n, -(-n // MOST_LABELS))
        _name_rows(ax, shown, np.fromiter(labels, object)[order[shown]])
    if grouping is not None and len(grouping.names) <= MOST_LABELS:
        for edge in grouping.ends[:-1] - 0.5:
            ax.axhline(edge, color="white", linewidth=0.8)
            ax.axvline(edge, color="white", linewidth=0.8)
        if labels is None:
            _name_rows(ax, grouping.ends - grouping.sizes / 2 - 0.5, grouping.names)
    elif labels is None:
        for axis in ax.xaxis, ax.yaxis:
            axis.get_major_locator().set_params(integer=True)
    return ax


def _name_rows(ax: Any, places: Array, names: Array) -> None:
    texts = [str(name) for name in names]
    size = min(10, max(5, 260 / len(texts)))
    ax.set_xticks(places, texts, fontsize=size, rotation=90 * (sum(map(len, texts)) > 30))
    ax.set_yticks(places, texts, fontsize=size)


def _reduced(values: Array, order: Array, side: int) -> Array:
    """The means of the finite values in side x side blocks, reading each row once and in order."""
    n = len(order)
    cell = np.empty(n, np.intp)
    cell[order] = np.arange(n) * side // n
    sums, counts = np.zeros((2, side, side))
    starts = itertools.accumulate(range(n - 1, 0, -1), initial=0)
    for i, start in enumerate(starts):
        row = values[i] if values.ndim == 2 else values[start : start + n - i - 1]
        finite, cells = np.isfinite(row), cell[n - len(row) :]
        sums[cell[i]] += np.bincount(cells, np.where(finite, row, 0).astype(float), side)
        counts[cell[i]] += np.bincount(cells, finite, side)
    if values.ndim == 1:
        sums, counts = sums + sums.T, counts + counts.T + np.diag(np.bincount(cell))
    return np.asarray(np.divide(sums, counts, np.full_like(sums, np.nan), where=counts > 0))
