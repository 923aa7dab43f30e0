"""The public names of ``scipy.spatial.distance``, on fastmetric's kernels. SciPy is not needed.

>>> from fastmetric import distance
>>> distance.euclidean([0, 0], [3, 4])
5.0
"""

from fastmetric.distance.hausdorff import directed_hausdorff
from fastmetric.distance.matrices import (
    cdist,
    is_valid_dm,
    is_valid_y,
    num_obs_dm,
    num_obs_y,
    pdist,
    squareform,
)
from fastmetric.distance.vectors import (
    braycurtis,
    canberra,
    chebyshev,
    cityblock,
    correlation,
    cosine,
    dice,
    euclidean,
    hamming,
    jaccard,
    jensenshannon,
    mahalanobis,
    minkowski,
    rogerstanimoto,
    russellrao,
    seuclidean,
    sokalsneath,
    sqeuclidean,
    yule,
)

__all__ = [
    "braycurtis",
    "canberra",
    "cdist",
    "chebyshev",
    "cityblock",
    "correlation",
    "cosine",
    "dice",
    "directed_hausdorff",
    "euclidean",
    "hamming",
    "is_valid_dm",
    "is_valid_y",
    "jaccard",
    "jensenshannon",
    "mahalanobis",
    "minkowski",
    "num_obs_dm",
    "num_obs_y",
    "pdist",
    "rogerstanimoto",
    "russellrao",
    "seuclidean",
    "sokalsneath",
    "sqeuclidean",
    "squareform",
    "yule",
]
