"""The registry of metrics. Importing a family's module registers its members."""

from fastmetric.metrics import binary, categorical, real, similarities, thresholded

__all__ = ["binary", "categorical", "real", "similarities", "thresholded"]
