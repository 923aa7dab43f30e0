"""The registry of metrics. Importing a family's module registers its members."""

from fastmetric.metrics import binary, categorical, distributions, real, similarities, thresholded

__all__ = ["binary", "categorical", "distributions", "real", "similarities", "thresholded"]
