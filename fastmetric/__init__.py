"""Fast, exact distances and similarities between vectors and between groups.

Any metric (`list_metrics`) works with any output.

>>> import fastmetric as fm
>>> fm.cdist([[0, 0], [3, 4]])
array([[0., 5.],
       [5., 0.]])
"""

from fastmetric import reference
from fastmetric.engine.backends import backend, backends
from fastmetric.metrics.metric import Metric
from fastmetric.metrics.registry import list_metrics
from fastmetric.operands.bits import Bits
from fastmetric.outputs.contingency import Contingency, contingency, pairwise_contingency
from fastmetric.outputs.matrices import cdist, paired, pdist
from fastmetric.outputs.neighbours import Neighbors, knn
from fastmetric.outputs.pairs import Pairs, within
from fastmetric.outputs.parts import blocks
from fastmetric.outputs.squareform import squareform
from fastmetric.version import __version__

__all__ = [
    "Bits",
    "Contingency",
    "Metric",
    "Neighbors",
    "Pairs",
    "__version__",
    "backend",
    "backends",
    "blocks",
    "cdist",
    "contingency",
    "knn",
    "list_metrics",
    "paired",
    "pairwise_contingency",
    "pdist",
    "reference",
    "squareform",
    "within",
]
