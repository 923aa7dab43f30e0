import numpy as np
import pytest
from mpmath import mp
from scipy.stats import multivariate_normal

import fastmetric as fm
from fastmetric.groups.gaussians import METHODS
from tests.groups.test_distances import CONTROLS, PATIENTS, close

FIRST, SECOND = ((3, 10), [[1, -1], [-1, 4]]), ((4, 7), [[2, 0.5], [0.5, 1]])


@pytest.mark.parametrize(
    ("method", "params", "rows", "gaussians"),
    [
        ("bhattacharyya", {}, 0.12076215288203906, 0.7294427654108996),
        ("chernoff", {"s": 0.3}, 0.0956077202734341, 0.5133558765760574),
        ("matusita", {}, 0.4769806593970192, 1.0176663487793514),
        ("jeffreys", {}, 0.9474305917810648, 9.976190476190476),
    ],
)
def test_known_values(method, params, rows, gaussians, backend):
    close(fm.cdist([(0.5, 0.3, 0.2)], [(0.1, 0.4, 0.5)], method, **params), rows)
    close(fm.gaussian_distance(*FIRST, *SECOND, method, **params), gaussians)


def test_the_exercise():
    close(fm.set_distance(PATIENTS, CONTROLS, "bhattacharyya"), 7 / 24)


@pytest.mark.parametrize("method", METHODS[2:])
def test_agrees_with_numerical_integration(method):
    grid = np.mgrid[-7:15:0.1, -6:24:0.1].reshape(2, -1).T
    f, g = (multivariate_normal(*gaussian).pdf(grid)[None] for gaussian in (FIRST, SECOND))
    params = {"s": 0.8} if method == "chernoff" else {}
    expected = fm.reference.cdist(f, g, method, **params).item()
    assert fm.gaussian_distance(*FIRST, *SECOND, method, **params) == pytest.approx(expected, 1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_groups_use_their_own_moments(method, monkeypatch, small_cells):
    monkeypatch.setattr("fastmetric.operands.arrays.BLOCK_ELEMENTS", 21)
    rng, labels = np.random.default_rng(0), np.arange(80) % 4
    x = (rng.normal(size=(80, 3)) * (1 + labels[:, None]) * 2**10).round() / 2**10
    moments = [(x[labels == g].mean(axis=0), np.cov(x[labels == g].T)) for g in range(4)]
    params = {"s": 0.3} if method == "chernoff" else {}
    expected = [[fm.gaussian_distance(*a, *b, method, **params) for b in moments] for a in moments]
    units = 1 if method == "euclid_mahalanobis" else np.array([1e-170, 1, 1e170])
    for rows in x, x + 1.7e9, x * units:
        close(fm.group_distances(rows, labels, method, **params).values, expected, 1e-15)
    x[2, 0] = np.nan
    undefined = np.isnan(fm.group_distances(x, labels, method, **params).values)
    assert undefined.sum(axis=0).tolist() == [1, 1, 3, 1]


def test_a_singular_covariance_names_the_group_and_the_cure():
    x, labels = np.random.default_rng(1).normal(size=(20, 3)), np.repeat(["a", "b"], 10)
    x[10:, 2] = 0.1
    for call in (
        lambda: fm.group_distances(x, labels, "bhattacharyya"),
        lambda: fm.classify(x, x, labels, "mahalanobis"),
    ):
        with pytest.raises(ValueError, match="group 'b' is singular.*euclid_mahalanobis"):
            call()
    assert fm.group_distances(x, labels, "mahalanobis").values[0, 1] > 0
    with pytest.raises(ValueError, match="pooled covariance of group 'A' and group 'B'"):
        fm.set_distance(x[10:15], x[15:], "mahalanobis")


@pytest.mark.parametrize("unit", [1, 1e4, 1e9])
def test_euclid_mahalanobis_with_fewer_rows_than_features(unit):
    a, b = np.random.default_rng(2).normal(size=(2, 3, 7)) * unit
    a[:, 0] = 5

    def moments(rows):
        rows = mp.matrix(rows.tolist())
        mean = mp.ones(1, rows.rows) * rows / rows.rows
        centred = rows - mp.ones(rows.rows, 1) * mean
        return mean, centred.T * centred / max(1, rows.rows - 1)

    with mp.workdps(60):
        for first in a, a[:1]:
            (m1, c1), (m2, c2) = moments(first), moments(b)
            expected = float(mp.sqrt(((m1 - m2) * (c1 + c2 + mp.eye(7)) ** -1 * (m1 - m2).T)[0]))
            close(fm.set_distance(first, b, "euclid_mahalanobis"), expected)
    close(fm.distances_to_groups(a[:1], b, [0] * 3, "euclid_mahalanobis").values, expected)


def test_refuses():
    with pytest.raises(ValueError, match="one size"):
        fm.gaussian_distance(*FIRST, 0, 1)
    with pytest.raises(ValueError, match="cov2 must be positive semi-definite"):
        fm.gaussian_distance(0, 1, 0, -1)
    with pytest.raises(TypeError, match="no parameter 's'"):
        fm.gaussian_distance(0, 1, 0, 1, s=0.3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("features", [1, 3, 9])
def test_a_lane_for_each_pair_agrees_with_lapack(method, features, compiled, monkeypatch):
    rng = np.random.default_rng(features)
    labels = rng.integers(11, size=900)
    x = rng.normal(size=(900, features)) * (1 + labels[:, None]) + 1e3
    params = {"s": 0.3} if method == "chernoff" else {}
    values = fm.group_distances(x, labels, method, **params).values
    monkeypatch.setattr("fastmetric.groups.gaussians.FEW_FEATURES", 0)
    close(values, fm.group_distances(x, labels, method, **params).values, 1e-13)


def test_a_subnormal_covariance(backend):
    value = fm.gaussian_distance([0, 0], np.eye(2) * 1e-310, [0, 0], np.eye(2))
    close(value, np.log(0.5) - np.log(1e-310) / 2)


@pytest.mark.parametrize("features", [1, 5, 24, 25])
def test_groups_that_span_pieces_far_from_the_origin(features, backend, monkeypatch):
    monkeypatch.setattr("fastmetric.groups.moments.PIECE", 1)
    rng = np.random.default_rng(features)
    near = (rng.normal(size=(3000, features)) * 2**10).round()
    labels = rng.permutation(np.repeat([0, 1, 2], [2300, 200, 500]))
    expected = [
        fm.cdist(near[:9], own.mean(axis=0)[None], "mahalanobis", cov=np.cov(own.T))[:, 0]
        for own in (near[labels == label] for label in range(3))
    ]
    for x in near + 2.0**52, near.astype(np.int64) + 2**62:
        found = fm.distances_to_groups(x[:9], x, labels, "mahalanobis").values
        np.testing.assert_allclose(found.T, expected, 1e-11)


@pytest.mark.parametrize("method", ["centroid", "mahalanobis", "hellinger", "kullback_leibler"])
@pytest.mark.parametrize("size", [700, 1100, 3000])
def test_equal_groups_are_at_distance_zero(method, size, compiled):
    x = np.tile(np.random.default_rng(0).normal(size=(size, 30)), (3, 1))
    assert not fm.group_distances(x, np.arange(3).repeat(size), method).values.any()


@pytest.mark.parametrize("method", ["mahalanobis", "bhattacharyya", "kullback_leibler"])
@pytest.mark.parametrize("scale", [2.0**1020, 2.0**-1000])
def test_rows_whose_sums_would_leave_the_range(method, scale, backend):
    x, labels = np.random.default_rng(0).normal(size=(300, 3)), np.arange(300) % 3
    expected = fm.group_distances(x, labels, method).values
    np.testing.assert_allclose(
        fm.group_distances(x * scale, labels, method).values, expected, 1e-12
    )


@pytest.mark.parametrize("features", [2, 3, 8, 24])
def test_a_combination_of_features_is_singular_however_it_rounds(features, backend):
    rng, labels = np.random.default_rng(features), np.arange(120) % 2
    for _ in range(20):
        x = rng.normal(size=(120, features))
        x[1::2, -1] = x[1::2, :-1] @ rng.normal(size=features - 1)
        with pytest.raises(ValueError, match="group 1 is singular"):
            fm.group_distances(x, labels, "bhattacharyya")


@pytest.mark.parametrize("features", [1, 4, 7, 17, 24])
def test_equal_groups_of_short_rows_in_any_mixture(features, compiled):
    rng = np.random.default_rng(features)
    own, labels = rng.normal(size=(1300, features)), rng.permutation(3900) % 3
    x = np.empty((3900, features))
    for label in range(3):
        x[labels == label] = own
    assert not fm.group_distances(x, labels, "kullback_leibler").values.any()
    expected = fm.cdist(x[:37], own.mean(axis=0)[None], "mahalanobis", cov=np.cov(own.T))
    found = fm.distances_to_groups(x[:37], x, labels, "mahalanobis").values
    np.testing.assert_allclose(found, expected.repeat(3, axis=1), 1e-12)


@pytest.mark.parametrize("rows", [500, 2000, 20_000])
def test_dependent_discrete_features_are_singular(rows, backend):
    rng = np.random.default_rng(rows)
    for _ in range(30):
        one_hot, flags = np.eye(3)[rng.integers(3, size=rows)], rng.integers(2, size=(rows, 1))
        for x in one_hot, flags * [1.0, 3.0]:
            with pytest.raises(ValueError, match="singular"):
                fm.distances_to_groups(x[:1], x, np.zeros(rows, int), "mahalanobis")
            with pytest.raises(ValueError, match="singular"):
                fm.Metric("mahalanobis").fit(x)


@pytest.mark.parametrize("scale", [2.0**700, 2.0**-700])
@pytest.mark.parametrize("features", [3, 25])
def test_an_extreme_feature_that_is_mostly_zero(scale, features, backend):
    x, labels = np.random.default_rng(0).normal(size=(300, features)), np.arange(300) % 2
    x[:140, 0] = x[160:, 0] = 0
    expected = fm.group_distances(x, labels, "bhattacharyya").values
    close(fm.group_distances(x * scale, labels, "bhattacharyya").values, expected)
