"""The registry of metrics. Importing a family's module registers its members."""

from fastmetric.metrics import (
    binary,
    categorical,
    distributions,
    gower,
    real,
    similarities,
    thresholded,
)

__all__ = ["binary", "categorical", "distributions", "gower", "real", "similarities", "thresholded"]
