"""A few queries stream past Y, and cast it on the way. They must get any other batch's bits."""

import numpy as np
import pytest

import fastmetric as fm
from tests.samples import assert_same, of_kind

LAYOUTS = {
    "rows": lambda v: v,
    "columns": np.asfortranarray,
    "every other column": lambda v: np.repeat(v, 2, axis=1)[:, ::2],
    "reversed": lambda v: v[::-1, ::-1].copy()[::-1, ::-1],
    "some columns": lambda v: np.hstack([v, v])[:, : v.shape[1]],
}


@of_kind("real", "distribution", "categorical")
def test_few_rows_get_the_bits_of_many(case, compiled):
    for p, m in (8, 35), (17, 3), (131, 53), (2100, 19):
        x, y, metric = case.rows(12, p), case.rows(m, p, 1), case.metric(p)
        expected = fm.cdist(x, y, metric)
        for n in 1, 2, 3, 5, 8:
            assert_same(fm.cdist(x[:n], y, metric), expected[:n])
        assert_same(fm.cdist(y, x[:1], metric), fm.cdist(y, x, metric)[:, :1])


@pytest.mark.parametrize("name", ["euclidean", "chebyshev", "correlation", "jeffreys"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("stored", [np.float64, np.float32, np.int64, np.int32, np.uint8, np.int16])
def test_every_type_and_layout_gives_the_bits_of_plain_rows(name, layout, stored, compiled):
    for p, m in (1, 40), (5, 700), (43, 300), (2100, 19):
        rows = np.random.default_rng(p).integers(1, 256, (m, p)).astype(stored)
        given = LAYOUTS[layout](rows)
        for dtype in np.float64, np.float32:
            plain = rows.astype(dtype if np.can_cast(stored, dtype) else float)
            options = {"metric": name, "dtype": dtype}
            for n in 1, 14:
                expected = fm.cdist(plain[:n], plain, **options)
                assert_same(fm.cdist(given[:n], given, **options), expected)
            expected = fm.paired(plain, plain[::-1], **options)
            assert_same(fm.paired(given, given[::-1], **options), expected)


@pytest.mark.parametrize("order", "CF")
def test_a_cast_job_in_many_cells(order, compiled, small_cells):
    y = np.random.default_rng(0).random((3000, 40)).astype(np.float32, order=order)
    for n in 1, 30, 500:
        assert_same(fm.cdist(y[:n], y, threads=2), fm.cdist(y[:n].astype(float), y.astype(float)))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_chebyshev_on_rows_whose_squares_overflow(dtype, compiled):
    big = np.finfo(dtype).max / 4
    y = np.zeros((4, 40), dtype)
    y[0, 3], y[1, 39], y[2, 20], y[3, :2] = big, np.nan, np.inf, (big, np.nan)
    found = fm.cdist(-y[:1], y, "chebyshev", dtype=dtype)
    assert_same(found, np.array([[2 * big, np.nan, np.inf, np.nan]], dtype))
