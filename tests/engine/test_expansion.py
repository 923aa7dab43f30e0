"""Euclidean values on both sides of the point where the kernels stop expanding the square."""

import numpy as np
import pytest

import fastmetric as fm
from fastmetric.engine import pruning

CASES = pytest.mark.parametrize(
    ("name", "dtype"),
    [("euclidean", "d"), ("sqeuclidean", "d"), ("euclidean", "f"), ("sqeuclidean", "f")],
)


def drifting(n, features, dtype):
    """Clusters at growing offsets, so that blocks cancel on no pair, some pairs and every pair."""
    rng = np.random.default_rng(features)
    rows = rng.normal(size=(n, features)) + np.geomspace(0.05, 50, n)[:, None]
    rows[::7] *= -1
    rows[5] = rows[n - 2] = rows[n // 2]
    return rows.astype(dtype)


def assert_within_bounds(x, name, dtype):
    expected = fm.reference.cdist(x.astype(float), x.astype(float), name)
    rtol = 1e-12 if dtype == "d" else 1e-5
    np.testing.assert_allclose(fm.cdist(x, x.copy(), name, dtype=dtype), expected, rtol)


@CASES
@pytest.mark.parametrize("features", [31, 32, 129, 255, 257, 2100])
def test_the_bounds_hold_at_every_offset(name, dtype, features, compiled):
    assert_within_bounds(drifting(70, features, dtype), name, dtype)


@pytest.mark.parametrize("dtype", "df")
@pytest.mark.parametrize("features", [128, 1000, 10_000])
def test_constant_rows_whose_roundings_add_up(dtype, features, compiled):
    levels = np.geomspace(0.1, 0.7, 40).astype(dtype)
    assert_within_bounds(np.repeat(levels[:, None], features, axis=1), "euclidean", dtype)


@pytest.mark.parametrize("dtype", "df")
def test_norms_that_overflow_or_underflow(dtype, compiled):
    x, limits = drifting(12, 260, float), np.finfo(dtype)
    for scale in limits.tiny**0.55, limits.tiny**0.5, limits.max**0.5 / 300, limits.max**0.6:
        assert_within_bounds((x * scale).astype(dtype), "euclidean", dtype)


def test_infinite_and_undefined_rows(compiled):
    x = np.zeros((4, 260))
    x[1:, 3] = 2, np.inf, np.nan
    inf, nan = np.inf, np.nan
    np.testing.assert_array_equal(fm.cdist(x[:3], x)[::2], [[0, 2, inf, nan], [inf, inf, nan, nan]])


@CASES
@pytest.mark.parametrize("features", [40, 260])
def test_a_value_is_the_same_in_any_company(name, dtype, features, compiled):
    x = drifting(600, features, dtype)
    x[11, 3] = np.nan
    whole = fm.cdist(x, x.copy(), name, dtype=dtype)
    np.testing.assert_array_equal(whole, whole.T)
    for order in np.random.default_rng(0).permutation(600), np.arange(600)[::-1]:
        values = fm.cdist(x[order], metric=name, dtype=dtype)
        np.testing.assert_array_equal(values, whole[order][:, order])
    for row in range(0, 600, 23):
        np.testing.assert_array_equal(fm.cdist(x[[row]], x, name, dtype=dtype)[0], whole[row])


@CASES
@pytest.mark.parametrize("features", [40, 260])
def test_a_filtered_search_confirms_the_same_bits(name, dtype, features, compiled, monkeypatch):
    monkeypatch.setattr(pruning, "FILTER_WORK", 0)
    y = drifting(2000, features, dtype)
    x = y[::20] + np.random.default_rng(0).normal(size=(100, features)).astype(dtype)
    expected = np.sort(fm.cdist(x, y, name, dtype=dtype))[:, :2]
    np.testing.assert_array_equal(fm.knn(x, y, k=2, metric=name, dtype=dtype)[0], expected)
