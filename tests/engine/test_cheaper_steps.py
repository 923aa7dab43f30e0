"""The steps that replace a formula's own operations, at the edges of where they may."""

import numpy as np
import pytest

import fastmetric as fm
from fastmetric.engine import pruning


def assert_same_in_any_company(x, name):
    whole = fm.cdist(x, x.copy(), name)
    np.testing.assert_array_equal(whole, whole.T)
    np.testing.assert_allclose(whole, fm.reference.cdist(x, x, name), 1e-12)
    for row in range(0, len(x), 7):
        np.testing.assert_array_equal(fm.cdist(x[[row]], x[:20], name)[0], whole[row, :20])


@pytest.mark.parametrize("p", [0.09, 0.1, 0.3, 0.99, 1.01, 2.7, 7.99, 8.1])
def test_a_power_of_every_magnitude_comes_back(p, compiled):
    gaps = np.r_[0, 5e-324, np.geomspace(1e-320, 1.7e308, 3000), np.linspace(0.7, 1.5, 500)]
    found = fm.cdist([[0.0]], np.r_[gaps, np.inf, np.nan][:, None], "minkowski", p=p)[0]
    np.testing.assert_allclose(found, np.r_[gaps, np.inf, np.nan], 3e-13)


@pytest.mark.parametrize("p", [0.1, 0.3, 0.9])
@pytest.mark.parametrize("weight", [1, 1e12])
def test_subnormal_gaps_count_under_a_small_power(p, weight, compiled):
    y = np.column_stack([np.geomspace(1e-307, 1e-100, 200), np.full(200, 1e-309)])
    x, w = np.zeros((1, 2)), np.array([1, weight])
    expected = fm.reference.cdist(x, y, "minkowski", p=p, w=w)
    np.testing.assert_allclose(fm.cdist(x, y, "minkowski", p=p, w=w), expected, 1e-12)


@pytest.mark.parametrize("features", [2, 3, 9, 131])
def test_canberra_at_every_magnitude(features, compiled):
    rng = np.random.default_rng(features)
    scales = np.r_[np.geomspace(1e-320, 1e307, 60), 2.0**-440, 2.0**438, 0]
    x = rng.uniform(1, 4, (2 * len(scales), features)) * scales.repeat(2)[:, None]
    assert_same_in_any_company(x * rng.integers(-1, 2, x.shape), "canberra")


@pytest.mark.parametrize("features", [6, 20, 50, 3000])
def test_rows_that_share_no_feature(features, compiled):
    x, y = np.random.default_rng(0).random((2, 30, features))
    x[:, ::3] = y[:, 1::3] = y[:, 2::3] = 0
    assert (fm.cdist(x, y, "canberra") == features).all()
    assert (fm.cdist(x, y, "braycurtis") == 1).all()


@pytest.mark.parametrize("features", [3, 20, 40])
def test_braycurtis_among_signed_zero_and_undefined_rows(features, compiled):
    x = np.random.default_rng(0).random((150, features))
    x[70, 1], x[71], x[72], x[14, 2], x[15, 0] = -5, -x[71], 0, np.nan, np.inf
    x[3], x[4] = x[3] * 1e308, x[0] + 1e-9
    assert_same_in_any_company(x, "braycurtis")


@pytest.mark.parametrize("bits", [1, 33, 992, 1024, 1985, 40_000])
def test_full_counts_overflow_no_tally(bits, compiled):
    x = np.ones((50, bits), bool)
    x[::2] = False
    apart = bits * (x[:, :1] != x[:, 0])
    np.testing.assert_array_equal(fm.cdist(x, x.copy(), "hamming_count"), apart)
    np.testing.assert_array_equal(fm.cdist(x, x.copy(), "russellrao"), ~(x[:, :1] & x[:, 0]))


@pytest.mark.parametrize("dtype", "df")
@pytest.mark.parametrize("features", [24, 63, 64, 65, 200, 4100, 8200])
def test_flat_rows_overflow_no_byte_sum(features, dtype, compiled, monkeypatch):
    monkeypatch.setattr(pruning, "FILTER_WORK", 0)
    rng = np.random.default_rng(features)
    signs = np.where(rng.random((40, features)) < np.linspace(0, 1, 40)[:, None], 1.0, -1)
    y = (signs[np.arange(640) % 40] * rng.uniform(1, 2, (640, 1))).astype(dtype)
    x = y[:64] * np.dtype(dtype).type(1.01)
    found = fm.knn(x, y, k=1, dtype=dtype).values[:, 0]
    np.testing.assert_array_equal(found, fm.cdist(x, y, dtype=dtype).min(axis=1))


def test_a_unit_step_is_exactly_one_at_every_power(compiled):
    for p in np.arange(1, 90) / 10:
        assert fm.cdist([[0.0, 5]], [[1.0, 5]], "minkowski", p=p) == 1


@pytest.mark.parametrize(
    ("y", "p", "w", "expected"),
    [
        ([0, 1], 0.1, [1e31, 1], 1),
        ([1e-200], 0.1, [1e40], 1e200),
        ([1e-310] * 1000, 0.1, [0.3] * 1000, 1e-310 * 300.0**10),
        *(([1.5e308, 2], p, [0, 1], 2) for p in (0.9, 2.7, 3, 4, 9.1)),
    ],
)
def test_extreme_weights_under_a_power(y, p, w, expected, compiled):
    found = fm.cdist([np.zeros(len(y))], [y], "minkowski", p=p, w=w)
    np.testing.assert_allclose(found, expected, 1e-12)
