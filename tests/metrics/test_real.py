"""Known values of the real-vector metrics, and agreement with SciPy and scikit-learn."""

import math

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial import distance
from sklearn import datasets
from sklearn.metrics import pairwise

import fastmetric as fm
from tests.samples import assert_same

X, Y = (1, 2, 3, 4), (2, 0, 3, 8)
KNOWN = [
    # From E. Janoušová's lectures "Analýza a klasifikace dat" (Masaryk University, 2015).
    ((0.001, 0.001), (0.01, 0.01), "cityblock", {}, 0.018),
    ((0.001, 0.001), (0.01, 0.01), "canberra", {}, 18 / 11),
    ((0.002, 0.001), (0.01, 0.01), "cityblock", {}, 0.017),
    ((0.002, 0.001), (0.01, 0.01), "canberra", {}, 49 / 33),
    ((1000, 1000), (100, 100), "cityblock", {}, 1800),
    ((1000, 1000), (100, 100), "canberra", {}, 18 / 11),
    ((1002, 1000), (100, 100), "cityblock", {}, 1802),
    ((1002, 1000), (100, 100), "canberra", {}, 9920 / 6061),
    # Values that tell similar formulas apart.
    (X, Y, "octagonal", {}, 14 / 3),
    (X, Y, "minkowski", {"p": 3}, 4.179339196381232),
    (X, Y, "minkowski", {"p": 3, "w": X}, 6.487154116716351),
    (X, Y, "canberra", {}, 5 / 3),
    (X, Y, "braycurtis", {}, 7 / 23),
    (X, Y, "cosine_similarity", {}, 0.8946691569697149),
    (X, Y, "pearson_similarity", {}, 0.7965754039014257),
    (X, Y, "pearson_distance", {}, (1 - 0.7965754039014257) / 2),
    (X, Y, "tanimoto_similarity", {}, 43 / 64),
    (X, Y, "ruzicka_similarity", {}, 8 / 15),
    (X, Y, "relative_euclidean_similarity", {}, 0.6784651546862993),
    (X, Y, "zhuravlev_similarity", {"eps": 2}, 2),
    (X, Y, "gaussian_similarity", {"sigma": 3}, 0.3114032239145977),
    (X, Y, "gaussian_similarity", {"sigma": [3]}, 0.3114032239145977),
    (X, Y, "thresholded", {"cutoff": 2, "height": "auto"}, 0.006332573977646111),
    ((*X, 0), (*Y, 0), "thresholded", {"cutoff": 2, "height": "auto"}, 0.0023747152416172916),
    # Edges.
    ((0, 0), (0, 0), "canberra", {}, 0),
    ((0, 0), (0, 0), "braycurtis", {}, math.nan),
    ((0, 0), (1, 2), "cosine", {}, math.nan),
    ((0, 0), (0, 0), "tanimoto_similarity", {}, 1),
    ((0, 0), (0, 0), "ruzicka_similarity", {}, 1),
    ((0, 0), (0, 0), "relative_euclidean_similarity", {}, 1),
    ((1, 2), (-1, -2), "relative_euclidean_similarity", {}, 0),
    ((0, 5), (3, 9), "seuclidean", {"V": (1, math.inf)}, 3),
    ((0, 5), (3, 9), "mahalanobis", {"VI": ((1, 0), (0, 0))}, 3),
    ((0, 5), (3, 9), "euclid_mahalanobis", {"cov": np.zeros((2, 2))}, 5),
    ((math.nan, 2), (1, math.nan), "nan_euclidean", {}, math.nan),
    ((math.nan, 2), (math.nan, 2), "zhuravlev_similarity", {"eps": 1}, 1),
    ((math.inf, 2), (1, 2), "euclidean", {}, math.inf),
    # Faults that are common elsewhere.
    ((1.7e9, 5), (1.7e9 + 3, 9), "euclidean", {}, 5),
    ((3e-170, 4e-170), (4e-170, 3e-170), "euclidean", {}, 1e-170 * math.sqrt(2)),
    ((3e170, 4e170), (4e170, 3e170), "euclidean", {}, 1e170 * math.sqrt(2)),
    ((3e-170, 4e-170), (4e-170, 3e-170), "cosine", {}, 0.04),
    ((3e170, 4e170), (4e170, 3e170), "cosine", {}, 0.04),
    ((3000, 4000), (0, 0), "minkowski", {"p": 100}, 4000.0000000000128),
    ((math.nan, 2, 3), (1, 2, 3), "chebyshev", {}, math.nan),
    ((0.1, 0.1, 0.1), (1, 2, 4), "correlation", {}, math.nan),
    (np.uint8([10, 200]), np.uint8([13, 196]), "euclidean", {}, 5),
    (np.full(70000, 255, "u1"), np.zeros(70000, "u1"), "sqeuclidean", {}, 4_551_750_000),
    ((2**62, 0), (2**62 + 3, 4), "euclidean", {}, 5),
]


@pytest.mark.parametrize(("x", "y", "name", "params", "expected"), KNOWN)
def test_known_value(x, y, name, params, expected, backend):
    for output in fm.cdist, fm.paired, fm.reference.cdist:
        np.testing.assert_allclose(output([x], [y], name, **params).item(), expected, rtol=1e-12)


def test_a_row_is_exactly_like_itself(backend):
    assert fm.cdist([[1, 1, 1]], metric="cosine_similarity") == 1


SCIPY = "braycurtis canberra chebyshev cityblock correlation cosine euclidean sqeuclidean".split()


@pytest.mark.parametrize("name", [*SCIPY, "minkowski", "seuclidean", "mahalanobis"])
def test_agrees_with_scipy(name, backend):
    rng = np.random.default_rng(1)
    x, y, w = rng.normal(size=(30, 9)), rng.normal(size=(20, 9)), rng.random(9).round(1)
    for params in [{}, {"w": w}] if name in SCIPY else [{}]:
        expected = distance.cdist(x, y, name, **params)
        np.testing.assert_allclose(fm.cdist(x, y, name, **params), expected, rtol=1e-12)
        expected = distance.pdist(x, name, **params)
        np.testing.assert_allclose(fm.pdist(x, name, **params), expected, rtol=1e-12)


def test_agrees_with_scikit_learn(backend):
    x = np.random.default_rng(2).uniform(-1.5, 1.5, (40, 2))
    expected = pairwise.haversine_distances(x)
    np.testing.assert_allclose(fm.cdist(x, metric="haversine"), expected, rtol=1e-12)
    x[::3, 0] = x[::4, 1] = np.nan
    expected = pairwise.nan_euclidean_distances(x)
    np.testing.assert_allclose(fm.cdist(x, metric="nan_euclidean"), expected, atol=1e-10)


@pytest.mark.parametrize("load", [datasets.load_digits, datasets.load_breast_cancer])
@pytest.mark.parametrize("name", ["euclidean", "cityblock", "cosine"])
def test_real_tables_feed_linkage(load, name):
    x = load().data
    ours, theirs = fm.pdist(x, name), distance.pdist(x, name)
    np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-14)
    heights = linkage(ours, "single")[:, 2]
    np.testing.assert_allclose(heights, linkage(theirs, "single")[:, 2], rtol=1e-12, atol=1e-14)


def test_fitting_ignores_gaps_and_constant_columns():
    x = np.array([[0, 7], [2, 7], [4, 7], [np.nan, 7]])
    assert_same(fm.cdist([[0, 0]], [[6, 9]], fm.Metric("seuclidean").fit(x)), np.array([[3.0]]))


def test_units_are_not_singularity():
    x = np.random.default_rng(3).normal(size=(50, 3))
    scaled = fm.pdist(x * [1e-9, 1, 1e9], "mahalanobis")
    np.testing.assert_allclose(scaled, fm.pdist(x, "mahalanobis"), rtol=1e-12)


ROWS = np.random.default_rng(4).random((9, 2))
DEPENDENT = np.column_stack([ROWS, ROWS.sum(axis=1)])


@pytest.mark.parametrize(
    ("rows", "name", "params", "message"),
    [
        *((ROWS, "minkowski", {"p": p}, "p must be") for p in (0, -1, math.nan)),
        *((ROWS, "euclidean", {"w": [1, w]}, "w must be") for w in (-1, math.inf, math.nan)),
        (ROWS, "euclidean", {"w": [1, 2, 3]}, "w has shape"),
        (ROWS, "seuclidean", {"V": [1, 0]}, "V must be positive"),
        (ROWS, "mahalanobis", {"VI": np.eye(3)}, "VI has shape"),
        (ROWS, "mahalanobis", {"VI": [[1, 0], [0, -1]]}, "semi-definite"),
        (ROWS, "mahalanobis", {"cov": [[1, 1], [1, 1]]}, "euclid_mahalanobis"),
        (DEPENDENT, "mahalanobis", {}, "euclid_mahalanobis"),
        (ROWS * 90, "haversine", {}, "degrees"),
        (DEPENDENT, "haversine", {}, "2 columns"),
        (ROWS, "dot_distance", {}, "norm"),
        (-ROWS, "ruzicka_distance", {}, "non-negative"),
        (ROWS, "gaussian_similarity", {"sigma": [1, 2]}, "sigma has 2 values"),
        (ROWS, "thresholded", {"cutoff": 1, "inner": "dot_similarity"}, "must be a distance"),
        (ROWS, "thresholded", {"cutoff": 1e-200, "height": "auto"}, "out of range"),
    ],
)
def test_refuses(rows, name, params, message):
    with pytest.raises(ValueError, match=message):
        fm.cdist(rows, metric=name, **params)


def test_nothing_to_estimate_from_is_an_error():
    with pytest.raises(ValueError, match="no rows to fit"):
        fm.Metric("seuclidean").fit(np.empty((0, 2)))
    with pytest.raises(ValueError, match="all have gaps"):
        fm.pdist([[1, np.nan], [np.nan, 2]], "euclid_mahalanobis")


def test_a_row_without_features_has_no_direction(backend):
    assert np.isnan(fm.pdist(np.empty((3, 0)), "cosine")).all()


def test_a_dot_product_tells_gaps_from_overflow(compiled):
    x = np.array([[2.0**600, 2.0**600, 3], [np.nan, 1, 1], [0, 0, 0], [1, 2, 3]] * 5)
    y = np.array([[2.0**600, -(2.0**600), 0], [1, 1, np.nan], [1, 0, 1]] * 5)
    expected = [[0, np.nan, 2.0**600], [np.nan] * 3, [0, np.nan, 0], [-(2.0**600), np.nan, 4]]
    np.testing.assert_array_equal(fm.cdist(x, y, "dot_similarity"), np.tile(expected, (5, 5)))


def test_a_covariance_that_only_rounding_keeps_regular_is_singular():
    def between(correlation):
        cov = [[1, correlation], [correlation, 1]]
        return fm.cdist([[0, 0]], [[1, 1]], "mahalanobis", cov=cov).item()

    assert between(1 - 1e-12) == pytest.approx(1, 1e-3)
    with pytest.raises(ValueError, match="singular"):
        between(1 - 2e-14)
