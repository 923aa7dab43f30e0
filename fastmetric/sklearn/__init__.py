"""scikit-learn's pairwise functions and neighbour transformers, and a classifier.

They have scikit-learn's signatures, result types and checks, and fastmetric's kernels.
"""

from fastmetric.extras import require

require("sklearn", "sklearn")

from fastmetric.sklearn.classifier import MinimumDistanceClassifier
from fastmetric.sklearn.clustering import contingency_matrix, silhouette_samples, silhouette_score
from fastmetric.sklearn.named import (
    cosine_distances,
    cosine_similarity,
    euclidean_distances,
    haversine_distances,
    laplacian_kernel,
    manhattan_distances,
    nan_euclidean_distances,
    rbf_kernel,
)
from fastmetric.sklearn.neighbors import KNeighborsTransformer, RadiusNeighborsTransformer
from fastmetric.sklearn.pairwise import (
    paired_distances,
    pairwise_distances,
    pairwise_distances_argmin,
    pairwise_distances_argmin_min,
    pairwise_distances_chunked,
)

__all__ = [
    "KNeighborsTransformer",
    "MinimumDistanceClassifier",
    "RadiusNeighborsTransformer",
    "contingency_matrix",
    "cosine_distances",
    "cosine_similarity",
    "euclidean_distances",
    "haversine_distances",
    "laplacian_kernel",
    "manhattan_distances",
    "nan_euclidean_distances",
    "paired_distances",
    "pairwise_distances",
    "pairwise_distances_argmin",
    "pairwise_distances_argmin_min",
    "pairwise_distances_chunked",
    "rbf_kernel",
    "silhouette_samples",
    "silhouette_score",
]
