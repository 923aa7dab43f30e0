"""The registry of metrics. Importing a family's module registers its members."""

from fastmetric.metrics import real, similarities, thresholded

__all__ = ["real", "similarities", "thresholded"]
