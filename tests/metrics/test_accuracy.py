"""Hard cases, judged by mpmath."""

import numpy as np
import pytest
from mpmath import mp, mpf

import fastmetric as fm

P = 11
W = np.random.default_rng(0).uniform(0.5, 2, P)
VI = np.eye(P) + np.cov(np.random.default_rng(0).normal(size=(P, 50)))


def norm(v, power=2, w=(1,) * P):
    return sum(mpf(a) * abs(b) ** power for a, b in zip(w, v)) ** (1 / mpf(power))


def cosine(x, y):
    return x @ y / norm(x) / norm(y)


# The true value of each; True marks a bounded ratio, whose error is absolute.
TRUTH = [
    ("euclidean", {}, False, lambda x, y: norm(x - y)),
    ("euclidean", {"w": W}, False, lambda x, y: norm(x - y, 2, W)),
    ("cityblock", {}, False, lambda x, y: norm(x - y, 1)),
    ("chebyshev", {}, False, lambda x, y: max(abs(x - y))),
    ("octagonal", {}, False, lambda x, y: max(norm(x - y, 1) * 2 / 3, *abs(x - y))),
    *(("minkowski", {"p": p}, False, lambda x, y, p=p: norm(x - y, p)) for p in (0.3, 1.7, 3, 90)),
    ("seuclidean", {"V": W}, False, lambda x, y: norm(x - y, 2, [1 / mpf(v) for v in W])),
    ("mahalanobis", {"VI": VI}, False, lambda x, y: mp.sqrt((x - y) @ VI.astype(object) @ (x - y))),
    ("canberra", {}, False, lambda x, y: sum(abs(x - y) / (abs(x) + abs(y)))),
    ("braycurtis", {}, False, lambda x, y: sum(abs(x - y)) / sum(abs(x + y))),
    ("nan_euclidean", {}, False, lambda x, y: norm(x - y)),
    ("cosine", {}, True, lambda x, y: 1 - cosine(x, y)),
    ("correlation", {}, True, lambda x, y: 1 - cosine(x - sum(x) / P, y - sum(y) / P)),
    ("tanimoto_similarity", {}, True, lambda x, y: x @ y / (x @ x + y @ y - x @ y)),
    ("relative_euclidean_distance", {}, True, lambda x, y: norm(x - y) / (norm(x) + norm(y))),
]

HARD = {
    "plain": lambda x, y: (x, y),
    "far from the origin": lambda x, y: (x + 1.7e9, y + 1.7e9),
    "near duplicates": lambda x, y: (x, x + 1e-9 * y),
    "tiny": lambda x, y: (x * 1e-170, y * 1e-170),
    "huge": lambda x, y: (x * 1e170, y * 1e170),
    "near overflow": lambda x, y: (x * 1e303, y * 1e303),
    "mixed units": lambda x, y: (x * np.logspace(-150, 150, P), y * np.logspace(-150, 150, P)),
}


def exact(rows):
    return np.array([[mpf(float(v)) for v in row] for row in rows])


@pytest.mark.parametrize("hard", HARD)
@pytest.mark.parametrize(("name", "params", "bounded", "truth"), TRUTH)
def test_float64(name, params, bounded, truth, hard, compiled):
    x, y = HARD[hard](*np.random.default_rng(1).normal(size=(2, 3, P)))
    with mp.workdps(60):
        expected = [float(truth(a, b)) for a, b in zip(exact(x), exact(y))]
    bounds = {"rtol": 0, "atol": 1e-13} if bounded else {"rtol": 1e-12}
    np.testing.assert_allclose(fm.cdist(x, y, name, **params).diagonal(), expected, **bounds)
    np.testing.assert_allclose(fm.paired(x, y, name, **params), expected, **bounds)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
@pytest.mark.parametrize(("name", "params", "bounded", "truth"), TRUTH)
def test_float32(name, params, bounded, truth, scale, compiled):
    x, y = np.float32(np.random.default_rng(2).normal(size=(2, 3, P)) * scale)
    y[0] = x[0] * np.float32(1.00001)
    with mp.workdps(60):
        expected = [float(truth(a, b)) for a, b in zip(exact(x), exact(y))]
    values = fm.cdist(x, y, name, dtype=np.float32, **params).diagonal()
    np.testing.assert_allclose(values, expected, rtol=1e-5, atol=1e-5 * bounded)


@pytest.mark.parametrize(("name", "expected"), [("cityblock", 1000), ("euclidean", 10)])
def test_long_float32_sums_do_not_drift(name, expected, compiled):
    x, y = np.zeros((1, 10000), np.float32), np.full((1, 10000), 0.1, np.float32)
    for output in fm.cdist, fm.paired:
        np.testing.assert_allclose(output(x, y, name, dtype=np.float32), expected, rtol=1e-5)


def test_a_smaller_result_never_rounds_the_inputs(backend):
    assert fm.cdist([[1.7e9, 5]], [[1.7e9 + 3, 9]], dtype=np.float32) == 5


def test_haversine_nearby_and_at_the_antipode(compiled):
    x = np.array([[0.7, 2.0], [0.7, 2.0], [0.1, -np.pi]])
    y = np.array([[0.7 + 1e-9, 2.0], [-0.7, 2.0 - np.pi + 1e-9], [0.1, np.pi - 1e-9]])

    def truth(a, b):
        north, east = (mp.sin(gap / 2) ** 2 for gap in a - b)
        return float(2 * mp.asin(mp.sqrt(north + mp.cos(a[0]) * mp.cos(b[0]) * east)))

    with mp.workdps(60):
        expected = list(map(truth, exact(x), exact(y)))
    np.testing.assert_allclose(fm.cdist(x, y, "haversine").diagonal(), expected, rtol=1e-12)


def test_a_given_covariance_on_many_rows_far_from_the_origin(compiled):
    rng = np.random.default_rng(0)
    x, root = 1.7e9 + rng.normal(size=(80, 6)), rng.normal(size=(9, 6))
    values, expected = (
        f(rows, rows, "mahalanobis", VI=root.T @ root)
        for f, rows in ((fm.cdist, x), (fm.reference.cdist, x - 1.7e9))
    )
    np.testing.assert_allclose(values, expected, rtol=1e-12)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_the_spread_of_wide_integers(backend, metric):
    assert fm.pdist(2**60 + np.arange(3)[:, None], metric) == pytest.approx([1, 2, 1], 1e-14)


@pytest.mark.parametrize("rows", [3, 80])
@pytest.mark.parametrize("scale", [1e-6, 1, 100])
def test_mahalanobis_where_differences_overflow(rows, scale, compiled):
    rng = np.random.default_rng(rows)
    x, root = rng.uniform(-1, 1, (rows, 4)), rng.normal(size=(4, 4))
    given = {"VI": (root @ root.T + np.eye(4)) * scale}
    with np.errstate(over="ignore"):
        expected = fm.reference.cdist(x, x, "mahalanobis", **given) * 2.0**1023
    found = fm.cdist(x * 2.0**1023, metric="mahalanobis", **given)
    np.testing.assert_allclose(found, expected, 1e-12)


@pytest.mark.parametrize("features", [4, 40])
@pytest.mark.parametrize(("size", "weight"), [(-1060, 0), (-1000, -130), (-600, -500), (990, 100)])
def test_weighted_braycurtis_in_any_units(features, size, weight, compiled):
    rng = np.random.default_rng(features)
    x, w = rng.integers(100, size=(6, features)).astype(float), rng.random(features)
    x[4:] = 0
    expected = fm.reference.cdist(x, x, "braycurtis", w=w)
    found = fm.cdist(x * 2.0**size, metric="braycurtis", w=w * 2.0**weight)
    np.testing.assert_allclose(found, expected, 0, 1e-13)
