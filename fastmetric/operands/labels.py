"""A vector of labels, as small integers that stand for them."""

from typing import Any, NamedTuple

import numpy as np

from fastmetric.operands import symbols
from fastmetric.operands.arrays import as_array, with_gaps
from fastmetric.operands.frames import read_column
from fastmetric.types import Array


class Labels(NamedTuple):
    """Label i is ``values[codes[i] - low]``. Some values may be unused, or equal to others."""

    codes: Array
    low: int
    values: Array


def read_labels(data: Any, name: str) -> Array | Labels:
    """A vector; or a pandas categorical, as the codes that it already has."""
    stored: Any = getattr(data, "array", data)
    if hasattr(stored, "codes") and hasattr(stored, "categories"):
        values, low = np.asarray(stored.categories), int(stored.codes.min(initial=0))
        if low < 0:
            values = with_gaps(np.resize(values, len(values) + 1), np.array([-1]))
            values = np.roll(values, 1)
        return Labels(np.asarray(stored.codes), low, values)
    labels = read_column(data, name).values
    if labels.ndim != 1:
        raise ValueError(f"{name} must be a vector of labels, but has shape {labels.shape}")
    if labels.dtype.kind == "f" and "bool" in str(getattr(data, "dtype", "")).lower():
        labels = np.array([False, True, np.nan], object)[np.nan_to_num(labels, nan=2).astype(int)]
    return labels


def numbered(labels: Array | Labels, threads: int | None = None) -> Labels:
    if isinstance(labels, Labels):
        return labels
    values, codes = symbols.factorize(labels, threads)
    return Labels(codes, 0, values)


def categorize(values: Array, categories: Any, name: str) -> tuple[Array, Array]:
    """The categories, sorted unless they are given, and each value's index among them.

    Gaps form a last category.
    """
    if categories is None:
        known = np.array([False, True]) if values.dtype == bool else symbols.sorted_symbols(values)
    else:
        known = as_array(categories, name)
        if known.ndim != 1 or (symbols.positions(known, known) != np.arange(len(known))).any():
            raise ValueError(f"{name} must be a vector of distinct labels")
        if symbols.gaps(values).any() and not symbols.gaps(known).any():
            known = with_gaps(np.resize(known, len(known) + 1), np.array([-1]))
    places = symbols.positions(values, known)
    if (places < 0).any():
        raise ValueError(f"the label {values[places < 0].tolist()[0]!r} is not among {name}")
    if known.dtype.kind == "O" and len(known) and all(type(v) is str for v in known):
        text = known.astype(str)
        known = text if (text == known).all() else known
    return known, places
