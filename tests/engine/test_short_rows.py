"""Short rows are prepared and paired with a lane for each, and must not affect each other."""

import numpy as np
import pytest

import fastmetric as fm
from tests.samples import assert_right, assert_same, cases, of_kind


@cases()
def test_widths_on_both_sides_of_the_limit(case, compiled):
    for p in 1, 2, 9, 24, 25:
        x, y, metric = case.rows(37, p), case.rows(37, p, 1), case.metric(p)
        expected = fm.reference.cdist(x, y, metric)
        assert_right(case, fm.cdist(x, y, metric), expected, p)
        values = fm.paired(x, y, metric)
        assert_right(case, values, expected.diagonal(), p)
        assert_same(fm.paired(x[20:21], y[20:21], metric), values[20:21])


@of_kind("real", "distribution")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_extreme_rows_leave_their_neighbours_alone(case, dtype, compiled):
    if case.name in ("haversine", "dot_distance"):
        x = case.rows(40, 5).astype(dtype)
    else:
        x, limits = case.rows(40, 5).astype(dtype), np.finfo(dtype)
        x[1::8] *= limits.max / 16
        x[3::8] *= limits.smallest_normal
        x[12], x[14, 0] = 0, np.inf
    x[6, 1], metric = np.nan, case.metric(5)
    alone = [fm.cdist(row[None], x[:4], metric, dtype=dtype)[0] for row in x]
    assert_same(fm.cdist(x, x[:4], metric, dtype=dtype), np.array(alone))


@pytest.mark.parametrize("name", ["cosine", "correlation", "hellinger", "jeffreys"])
@pytest.mark.parametrize("features", [3, 30])
def test_a_power_of_two_changes_nothing(name, features, compiled):
    x = np.random.default_rng(0).random((20, features))
    scaled = x * 2.0 ** np.linspace(-1000, 1020, 20).round()[:, None]
    np.testing.assert_allclose(fm.cdist(scaled, x, name), fm.cdist(x, x, name), 0, 1e-13)


@pytest.mark.parametrize("bits", [1, 7, 8, 9, 31, 33, 45])
def test_short_bit_rows_take_nothing_from_the_next(bits, backend):
    x = np.random.default_rng(bits).integers(0, 3, (50, bits), np.uint8) * 64
    assert_same(fm.Bits(x).unpack(), x != 0)
    assert_same(fm.Bits(x).counts, np.count_nonzero(x, axis=1))


@pytest.mark.parametrize("name", ["cosine", "cosine_similarity"])
@pytest.mark.parametrize("features", [2, 5, 24, 25])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_nearly_parallel_rows_among_others(name, features, dtype, compiled):
    rng = np.random.default_rng(features)
    offsets = 1e5 * (rng.random((2, 43, 1)) < 0.7)
    x, y = (offsets + rng.normal(size=(2, 43, features))).astype(dtype)
    y[::5] = x[::5]
    values = fm.cdist(x, y, name, dtype=dtype)
    expected = fm.reference.cdist(x.astype(float), y.astype(float), name)
    bounds = {"rtol": 1e-7, "atol": 1e-19} if dtype is np.float64 else {"atol": 1e-5}
    np.testing.assert_allclose(values, expected, **bounds)
    np.testing.assert_allclose(fm.paired(x, y, name, dtype=dtype), expected.diagonal(), **bounds)
    assert (values.diagonal()[::5] == (name != "cosine")).all()
    np.testing.assert_array_equal(fm.cdist(y[1:], x, name, dtype=dtype), values.T[1:])
