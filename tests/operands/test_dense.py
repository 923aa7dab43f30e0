import numpy as np
import pytest

import fastmetric as fm
from tests.samples import assert_same, cases


def unaligned(x):
    moved = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[:] = x
    return moved


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


class Tensor:
    def __init__(self, x):
        self.x = x

    def __array__(self, dtype=None, copy=None):
        return self.x


FORMS = [
    np.ndarray.tolist,
    np.asfortranarray,
    np.ma.masked_array,
    lambda x: x.astype(x.dtype.newbyteorder()),
    lambda x: x.astype(object),
    lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    lambda x: x[::-1].copy()[::-1],
    unaligned,
    read_only,
    Tensor,
]


@cases(lambda case: not case.given)
def test_every_form_gives_the_same_values(case, tmp_path):
    x, y, metric = case.rows(9, 5), case.rows(20, 5, 1), case.metric(5)
    before, expected = x.copy(), fm.cdist(x, y, metric)
    for form in FORMS:
        assert_same(fm.cdist(form(x), form(y), metric), expected)
    np.save(tmp_path / "x.npy", x)
    assert_same(fm.cdist(np.load(tmp_path / "x.npy", mmap_mode="r"), y, metric), expected)
    assert_same(x, before)


@pytest.mark.parametrize("dtype", "?bBhHiIqQefd")
def test_every_real_type(dtype, backend):
    x = np.random.default_rng(0).integers(0, 100, (20, 7)).astype(dtype)
    assert_same(fm.pdist(x, "sqeuclidean"), fm.pdist(x.astype(float), "sqeuclidean"))


def test_a_masked_entry_is_a_gap():
    x = np.ma.masked_equal([[1, -999]], -999)
    assert np.isnan(fm.cdist(x, [[4, 6]]))
    assert fm.cdist(x, [[4, 6]], "nan_euclidean") == pytest.approx(18**0.5)


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        ([1, 2], ValueError, "XA must be 2-dimensional.*reshape"),
        (np.zeros((1, 2, 2)), ValueError, "2-dimensional"),
        (None, ValueError, "2-dimensional"),
        ([[1, 2], [3]], ValueError, "rectangular"),
        ([[1, 2, 3]], ValueError, "same number of columns"),
        ([[1j, 2]], TypeError, "real numbers"),
        ([["a", "b"]], TypeError, "text.*gower"),
    ],
)
def test_refuses(x, error, message):
    with pytest.raises(error, match=message):
        fm.cdist(x, [[1, 2]])


@pytest.mark.parametrize("dtype", "df")
@pytest.mark.parametrize("shape", [(0, 3), (1, 5), (3, 2), (64, 16), (67, 19), (130, 33)])
def test_rows_that_are_stored_by_columns(shape, dtype, compiled):
    wide = np.asfortranarray(np.random.default_rng(0).normal(size=shape), dtype)
    for x in wide, wide[1:], wide[:, ::2], wide[:, ::-1]:
        y = np.ascontiguousarray(x)
        expected = fm.cdist(y, y[:3], dtype=dtype)
        np.testing.assert_array_equal(fm.cdist(x, y[:3], dtype=dtype), expected)
