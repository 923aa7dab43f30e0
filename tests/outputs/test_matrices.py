import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import distance

import fastmetric as fm
from tests.samples import assert_same

X = np.random.default_rng(0).normal(size=(6, 6))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_both_sides_of_every_edge(dtype, compiled):
    """Whole numbers add exactly, so any slip at a tile, chunk, slab or strip shows."""
    rng = np.random.default_rng(1)
    edges = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17, 31, 33, 47, 48, 49, 63, 64, 65, 129]
    shapes = [(n, m, 3) for n in edges for m in edges]
    shapes += [(7, 35, p) for p in (*edges, 127, 128, 256, 257, 2047, 2048, 2049, 4097)]
    shapes += [(n, m, 2) for n in (383, 385, 1030) for m in (511, 512, 513, 1025)]
    for n, m, p in [*shapes, (400, 70, 2050), (50, 450, 130)]:
        x, y = (rng.integers(-9, 9, (rows, p)).astype(dtype) for rows in (n, m))
        for name in "sqeuclidean", "cityblock":
            expected = distance.cdist(x, y, name).astype(dtype)
            assert_same(fm.cdist(x, y, name, dtype=dtype), expected)
        if n < 8:
            expected = distance.pdist(y, "sqeuclidean").astype(dtype)
            assert_same(fm.pdist(y, "sqeuclidean", dtype=dtype), expected)
            assert_same(
                fm.cdist(y, None, "sqeuclidean", dtype=dtype), distance.squareform(expected)
            )


def test_out_is_filled_and_sets_the_type(backend):
    frame = np.full((6, 40), -1, np.float32)
    out = frame[:, 3:9]
    assert fm.cdist(X, out=out) is out
    assert_same(out, fm.cdist(X, dtype=np.float32))
    assert (frame[:, :3] == -1).all()
    assert (frame[:, 9:] == -1).all()
    assert_same(fm.pdist(X, out=np.empty(15)), fm.pdist(X))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"out": X}, ValueError, "overlaps"),
        ({"out": np.empty((6, 5))}, ValueError, "shape"),
        ({"out": np.empty((6, 6), order="F")}, ValueError, "contiguous"),
        ({"out": np.broadcast_to(0.0, (6, 6))}, ValueError, "writeable"),
        ({"out": np.empty((6, 6), int)}, TypeError, "float32 or float64"),
        ({"out": np.empty((6, 6)), "dtype": "f4"}, ValueError, "only one"),
        ({"out": []}, TypeError, "array or a path"),
        ({"dtype": complex}, TypeError, "dtype"),
        ({"threads": 0}, ValueError, "threads"),
        ({"threads": 1.5}, TypeError, "threads"),
    ],
)
def test_refuses(keywords, error, message):
    with pytest.raises(error, match=message):
        fm.cdist(X, X, **keywords)


def test_a_result_larger_than_memory_is_refused():
    rows = np.broadcast_to(0.0, (3_000_000, 1))
    for output in fm.cdist, fm.pdist:
        with pytest.raises(MemoryError, match="GB.*knn"):
            output(rows)


def test_paired_needs_equal_lengths():
    with pytest.raises(ValueError, match="same number of rows"):
        fm.paired(X, X[1:])


def test_a_function_is_a_metric():
    calls = []

    def gap(u, v, scale):
        calls.append(1)
        return scale * abs(u - v).sum()

    np.testing.assert_allclose(fm.pdist(X, gap, scale=2), 2 * fm.pdist(X, "cityblock"))
    assert len(calls) == 15
    assert_same(fm.cdist(X, metric=lambda u, v: u[0] - v[0]), X[:, :1] - X[:, 0])


def test_long_double_stays_long_double():
    x = 1 + np.array([[0], [np.finfo(np.longdouble).eps]])
    assert_same(fm.pdist(x), np.array([np.finfo(np.longdouble).eps]))


def test_progress_counts_every_pair(capsys, small_cells):
    fm.pdist(np.zeros((300, 2)), progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "?", "g", "c16"])
@pytest.mark.parametrize("side", [1, 2, 33, 64, 65, 300])
def test_squareform(side, dtype, backend, small_cells):
    condensed = np.arange(side * (side - 1) // 2).astype(dtype)
    square = fm.squareform(condensed)
    assert_same(square, distance.squareform(condensed))
    assert_same(fm.squareform(square), condensed)


@pytest.mark.parametrize("bad", [[1, 2], [[0, 1], [2, 0]], [[1, 1], [1, 0]], np.zeros((2, 3))])
def test_squareform_refuses(bad):
    with pytest.raises(ValueError, match="D "):
        fm.squareform(bad)


def test_squareform_reads_masked_and_sparse_input():
    square = fm.squareform([1.0, 0, 3])
    assert_same(fm.squareform(sparse.csr_array(square)), np.array([1.0, 0, 3]))
    assert np.isnan(fm.squareform(np.ma.masked_equal([1.0, -999, 3], -999))[0, 2])


def test_a_metric_in_place_of_the_second_array():
    with pytest.raises(TypeError, match="write metric='cosine'"):
        fm.cdist(np.eye(2), "cosine")


@pytest.mark.parametrize("p", [1, 1.5, 2, 3, np.inf])
def test_a_tiny_call_with_a_parameter_gives_the_planned_bits(p, backend):
    x = np.random.default_rng(0).normal(size=(5, 40))
    for output in fm.cdist, fm.pdist:
        planned = output(x, metric="minkowski", p=p, threads=1)
        np.testing.assert_array_equal(output(x, metric="minkowski", p=p), planned)
    with pytest.raises(ValueError, match="p"):
        fm.cdist(x, metric="minkowski", p=-p)


def test_a_tiny_call_reads_floats_as_bits(backend):
    x = np.array([[1.0, 0, 1], [1, 1, 0]])
    assert fm.pdist(x, "jaccard") == fm.pdist(x * -0.3, "jaccard") == [2 / 3]
    x[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        fm.pdist(x, "jaccard")
