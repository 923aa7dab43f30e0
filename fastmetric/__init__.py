"""Fast, exact distances and similarities between vectors and between groups.

Any metric (`list_metrics`) works with any output.

>>> import fastmetric as fm
>>> fm.cdist([[0, 0], [3, 4]])
array([[0., 5.],
       [5., 0.]])
"""

from fastmetric import reference
from fastmetric.engine.backends import backend, backends
from fastmetric.groups.classification import classify
from fastmetric.groups.distances import (
    GroupDistances,
    distances_to_groups,
    group_distances,
    set_distance,
    silhouette,
)
from fastmetric.groups.gaussians import gaussian_distance
from fastmetric.metrics.metric import Metric
from fastmetric.metrics.registry import list_metrics
from fastmetric.operands.bits import Bits
from fastmetric.outputs.contingency import Contingency, contingency, pairwise_contingency
from fastmetric.outputs.matrices import cdist, paired, pdist
from fastmetric.outputs.neighbours import Neighbors, knn
from fastmetric.outputs.pairs import Pairs, within
from fastmetric.outputs.parts import blocks
from fastmetric.outputs.squareform import squareform
from fastmetric.outputs.transforms import Axioms, check_axioms, scale, to_distance, to_similarity
from fastmetric.version import __version__

__all__ = [
    "Axioms",
    "Bits",
    "Contingency",
    "GroupDistances",
    "Metric",
    "Neighbors",
    "Pairs",
    "__version__",
    "backend",
    "backends",
    "blocks",
    "cdist",
    "check_axioms",
    "classify",
    "contingency",
    "distances_to_groups",
    "gaussian_distance",
    "group_distances",
    "knn",
    "list_metrics",
    "paired",
    "pairwise_contingency",
    "pdist",
    "reference",
    "scale",
    "set_distance",
    "silhouette",
    "squareform",
    "to_distance",
    "to_similarity",
    "within",
]
