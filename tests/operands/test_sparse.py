import numpy as np
import pytest
from scipy import sparse

import fastmetric as fm
from fastmetric.operands.sparse import Sparse
from fastmetric.outputs import costs
from tests.outputs.test_search import check_both
from tests.samples import assert_right, assert_same, cases


@pytest.fixture
def sparse_kernels(monkeypatch):
    """Even for the small, full matrices of a test."""
    monkeypatch.setattr(costs, "DENSIFY_COST", 1e9)


def thinned(case, n, seed):
    x = case.rows(n, 50, seed)
    x = x * (np.random.default_rng(seed).random(x.shape) < 0.3)
    if case.name == "dot_distance":
        return x / np.linalg.norm(x, axis=1, keepdims=True)
    x[1] = 0
    x[3] = x[2]
    if x.dtype.kind == "f" and case.name != "haversine":
        x[4] = x[2] * (1 + 1e-9)
        x[5, 7] = np.nan
    return x


@cases()
def test_every_metric_and_output(case, sparse_kernels, small_cells):
    x, y, metric = thinned(case, 20, 0), thinned(case, 70, 1), case.metric(50)
    xs, ys = sparse.csr_array(x), sparse.csr_matrix(y)
    expected = fm.cdist(x, y, metric)
    for pair in (xs, ys), (xs, y), (x, ys):
        assert_right(case, fm.cdist(*pair, metric, threads=2), expected, 50)
    square = fm.cdist(ys, None, metric, threads=2)
    assert_right(case, square, fm.cdist(y, None, metric), 50)
    assert_right(case, fm.paired(xs, ys[:20], metric), expected.diagonal(), 50)
    if metric.symmetric:
        assert_same(square, square.T)
        assert_same(fm.pdist(ys, metric), square[np.triu_indices(70, 1)])
    check_both(ys, None, 3, metric, threads=2)
    labels = np.arange(70) % 9
    values = fm.distances_to_groups(xs, ys, labels, "farthest", metric).values
    assert_right(case, values, fm.distances_to_groups(x, y, labels, "farthest", metric).values, 50)


@pytest.mark.parametrize("scale", [1e-170, 1, 1e170, np.inf])
@pytest.mark.parametrize(
    "name", ["euclidean", "cityblock", "cosine", "braycurtis", "ruzicka_distance"]
)
def test_magnitudes(name, scale, sparse_kernels, compiled):
    x = np.array([[3, 4, 0, 0], [4, 3, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]], float)
    x[x != 0] *= scale
    np.testing.assert_allclose(fm.pdist(sparse.csr_array(x), name), fm.pdist(x, name), rtol=1e-12)


def test_long_rows_do_not_drift(sparse_kernels, compiled):
    x = sparse.csr_array(np.vstack([np.full(100_000, 0.1), np.ones(100_000)]))
    np.testing.assert_allclose(fm.pdist(x, "dot_similarity"), 10_000, rtol=1e-13)


@pytest.mark.parametrize("name", ["euclidean", "cityblock", "cosine", "jaccard", "hamming_count"])
def test_very_wide_rows_are_never_densified(name, compiled, monkeypatch):
    monkeypatch.delattr(Sparse, "__array__")
    narrow = sparse.random_array((4200, 60), density=0.1, format="csr", rng=0)
    columns = narrow.indices.astype(np.int64) << 24
    wide = sparse.csr_array((narrow.data, columns, narrow.indptr), (4200, 2**30 - 1))
    dense = narrow.toarray()
    np.testing.assert_allclose(
        fm.cdist(wide[:30], wide, name), fm.cdist(dense[:30], dense, name), 1e-12, 1e-13
    )


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_every_format(form, backend):
    x = sparse.coo_array(np.uint8([[1, 2, 0], [3, 0, 4]])).asformat(form)
    assert fm.pdist(x, "braycurtis") == 0.8
    assert fm.Bits(x).counts.tolist() == [2, 2]


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_duplicates_zeros_and_disorder_are_read_but_left_alone(index, sparse_kernels):
    data, indices = np.array([0.0, 1, 2, 5]), np.array([1, 0, 0, 1], index)
    x = sparse.csr_array((data, indices, np.array([0, 3, 4], index)))
    assert fm.pdist(x) == 34**0.5
    assert fm.pdist(x, "jaccard") == 1
    assert (x.data.tolist(), x.indices.tolist()) == ([0, 1, 2, 5], [1, 0, 0, 1])


def test_narrow_duplicates_do_not_wrap():
    assert fm.pdist(sparse.coo_array((np.uint8([200, 100]), ([0, 0], [0, 0])), (2, 1))) == 300


def test_an_index_out_of_range_is_refused():
    x = sparse.csr_array(np.eye(3))
    x.indices[1] = 99
    with pytest.raises(ValueError, match="X is not a valid sparse array"):
        fm.pdist(x)
