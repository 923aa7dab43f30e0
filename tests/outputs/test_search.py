"""`knn` and `within` are selections from `cdist`, bit for bit."""

import numpy as np
import pytest

import fastmetric as fm
from fastmetric.engine import backends, pruning
from tests.samples import assert_same, cases


def check_knn(x, y, k, metric, matrix, **options):
    keys = matrix * (-1.0 if metric.similarity else 1.0)
    order = np.argsort(keys, axis=1, kind="stable")
    if y is None:
        order = order[order != np.arange(len(order))[:, None]].reshape(len(order), -1)
    found = fm.knn(x, y, k=k, metric=metric, **options)
    assert_same(found.indices, order[:, :k])
    assert_same(found.values, np.take_along_axis(matrix, order[:, :k], 1))
    return found


def check_within(x, y, threshold, metric, matrix, **options):
    passed = matrix >= threshold if metric.similarity else matrix <= threshold
    if y is None:
        passed = (
            np.triu(passed, 1) if metric.symmetric else passed & ~np.eye(len(passed), dtype=bool)
        )
    pairs = fm.within(x, y, threshold=threshold, metric=metric, **options)
    assert_same(np.stack([pairs.rows, pairs.cols]), np.stack(np.nonzero(passed)))
    assert_same(pairs.values, matrix[passed])


def check_both(x, y, k, metric, dtype=None, **options):
    matrix = fm.cdist(x, y, metric, dtype=dtype)
    found = check_knn(x, y, k, metric, matrix, dtype=dtype, **options)
    returned = np.sort(found.values[:, -1])
    if returned[len(returned) // 2] == returned[len(returned) // 2]:
        check_within(x, y, returned[len(returned) // 2], metric, matrix, dtype=dtype, **options)


@cases()
def test_every_metric(case, backend, small_cells):
    x, y, metric = case.rows(60, 12), case.rows(130, 12, 1), case.metric(12)
    y[70:75] = y[3] = x[7] = x[50]
    if case.definition.kind in ("real", "distribution"):
        x[11, 0] = y[0, 0] = np.nan
    check_both(x, y, 4, metric, threads=1)
    check_both(y, None, 3, metric, threads=3)
    check_both(y, x[:2], 2, metric, np.float32, threads=2)
    check_both(x[:1], y, 130, metric, threads=2)


def test_blocks_are_the_rows_of_cdist(backend):
    x = np.random.default_rng(0).normal(size=(50, 4))
    rows, parts = zip(*fm.blocks(x, metric="mahalanobis", memory="3kB"))
    assert [(r.start, r.stop) for r in rows] == [(i, min(i + 7, 50)) for i in range(0, 50, 7)]
    assert_same(np.vstack(parts), fm.cdist(x, metric="mahalanobis"))
    assert len(list(fm.blocks(x, memory=1))) == 50


@pytest.mark.parametrize("threads", [1, 2])
def test_ties_go_to_the_lower_index(threads, backend, small_cells):
    assert fm.knn([[0]], np.ones((600, 1)), k=3, threads=threads).indices.tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("k", [1, 33, 700])
def test_sorted_rows_and_large_k(k, compiled, small_cells, monkeypatch):
    monkeypatch.setattr("fastmetric.outputs.neighbours.CANDIDATES", 20_000)
    x = np.arange(900.0, 0, -1)[:, None] // 3
    x[::7] = np.nan
    x[5] = np.inf
    check_both(x, None, k, fm.Metric("euclidean"), threads=3)


@pytest.mark.parametrize("name", ["euclidean", "dot_similarity", "hamming_count"])
@pytest.mark.parametrize("dtype", [None, np.float32])
def test_the_first_bound_loses_no_neighbour(name, dtype, compiled):
    rng = np.random.default_rng(1)
    for m, k in (8, 1), (17, 1), (33, 16), (100, 48), (600, 5), (600, 47):
        for gaps in 0, 0.3, 0.99:
            y = rng.integers(-2, 3, (m, 3)).astype(np.float32)
            y[rng.random(m) < gaps, 0] = np.nan
            check_both(y, None, k, fm.Metric(name), dtype)
            check_both(y[:20] + 1, y, k, fm.Metric(name), dtype)


def test_a_neighbour_that_is_better_by_one_bit_displaces_a_tie(compiled):
    for dtype in np.float32, np.float64:
        for value in 1.0, 0.0, -1.0:
            y = np.full((2000, 1), value, dtype)
            y[1500] = np.nextafter(dtype(value), dtype(2))
            found = fm.knn(np.ones((1, 1), dtype), y, k=2, metric="dot_similarity", dtype=dtype)
            assert found.indices.tolist() == [[1500, 0]]


def test_a_threshold_is_rounded_like_the_values(backend):
    bits = [[1] * 10, [1] * 7 + [0] * 3]
    for dtype in np.float64, np.float32:
        assert len(fm.within(bits, threshold=0.7, metric="jaccard_similarity", dtype=dtype)) == 1
        assert len(fm.within(bits, threshold=0.3, metric="jaccard", dtype=dtype)) == 1
    for threshold, found in (2.9, 0), (3, 1), (np.inf, 1), (-np.inf, 0), (300, 1):
        assert (
            len(fm.within(bits, threshold=threshold, metric="hamming_count", dtype="u1")) == found
        )


def test_a_query_does_not_depend_on_the_others():
    x, y = np.random.default_rng(1).normal(size=(2, 30, 3))
    alone, together = (fm.knn(q, y, k=2, metric="mahalanobis") for q in (x[:1], x))
    assert_same(alone.values, together.values[:1])


def test_to_sparse_keeps_zeros_and_both_triangles():
    graph = fm.within([[0], [0], [1], [9]], threshold=1).to_sparse()
    assert graph.indices.tolist() == [1, 2, 0, 2, 0, 1]
    assert graph.data.tolist() == [0, 1, 0, 1, 1, 1]
    assert graph.shape == (4, 4)


def test_within_stops_at_max_pairs(backend):
    assert len(fm.within(np.zeros((5, 1)), threshold=0, max_pairs=10)) == 10
    for rows in 5, 1_000_000:
        with pytest.raises(MemoryError, match="more than 9 pairs"):
            fm.within(np.zeros((rows, 1)), threshold=0, max_pairs=9)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: fm.knn(x, k=3), ValueError, "only 2 candidates"),
        (lambda x: fm.knn(x, k=0), ValueError, "k must be at least 1"),
        (lambda x: fm.knn(x, k=1.0), TypeError, "k must be an integer"),
        (lambda x: fm.within(x, threshold=np.nan), ValueError, "threshold"),
        (lambda x: fm.within(x, threshold=[1]), TypeError, "threshold"),
        (lambda x: fm.within(x, threshold=1, max_pairs=-1), ValueError, "max_pairs"),
        (lambda x: fm.blocks(x, memory="lots"), ValueError, "memory"),
    ],
)
def test_refuses(call, error, message):
    with pytest.raises(error, match=message):
        call(np.eye(3))


SHAPES = {
    "gaussian": lambda x, rng: x,
    "heavy tails": lambda x, rng: x / np.abs(rng.normal(size=(len(x), 1))),
    "far from the origin": lambda x, rng: x + 1e4,
    "tight clusters": lambda x, rng: 1e-4 * x + x[rng.integers(4, size=len(x))],
    "duplicates": lambda x, rng: x[rng.integers(300, size=len(x))],
    "on a grid": lambda x, rng: x.round(),
    "odd rows": lambda x, rng: x * rng.choice([1] * 400 + [0, np.nan, 1e30, 1e-30], (len(x), 1)),
    "tiny": lambda x, rng: x * 1e-25,
}


@pytest.fixture
def filtering(monkeypatch):
    """The filter on any compiled back end, and a list of whether each use of it finished."""
    finished, run = [], pruning.run_filtered

    def recorded(*arguments):
        finished.append(run(*arguments))
        return finished[-1]

    monkeypatch.setattr(pruning, "filter_pays", lambda job, k: job.recipe is not None)
    monkeypatch.setattr(pruning, "run_filtered", recorded)
    return finished


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["euclidean", "sqeuclidean", "cosine_similarity", "correlation"])
@pytest.mark.parametrize(("given", "dtype"), ["dd", "df", "ff"])
def test_the_byte_filter_is_exact(shape, name, given, dtype, filtering, small_cells):
    rng = np.random.default_rng(2)
    x = SHAPES[shape](rng.normal(size=(700, 133)), rng).astype(given)
    check_both(x[:70], x, 2, fm.Metric(name), dtype, threads=2)
    check_both(x, None, 2, fm.Metric(name), dtype, threads=2)
    if shape == "gaussian" and backends.kernels.has_byte_dot:  # no other tier has the filter
        assert filtering[0]


def test_the_byte_filter_steps_aside(filtering, compiled):
    rng = np.random.default_rng(3)
    x = SHAPES["tight clusters"](rng.normal(size=(2000, 24)), rng)
    check_knn(x, None, 1, fm.Metric("euclidean"), fm.cdist(x))
    assert filtering == [False]


@pytest.mark.parametrize(
    ("metric", "threshold"),
    [
        (fm.Metric("tanimoto_similarity"), 0.5),
        (fm.Metric("jaccard"), 0.3),
        (fm.Metric("hamming_count"), 9),
        (fm.Metric("cosine"), 0.4),
        (fm.Metric("yule"), 0.001),
        (fm.Metric("tversky_similarity", alpha=0.9, beta=0.1), 0.8),
        (fm.Metric("russellrao_similarity"), 2),
    ],
)
def test_popcount_pruning_is_exact(metric, threshold, fingerprints, compiled, monkeypatch):
    monkeypatch.setattr(pruning, "BAND", 7)
    monkeypatch.setattr(pruning, "FILTER_WORK", 0)
    monkeypatch.setattr("fastmetric.engine.workers.THREADS_PAY", 1)
    made, by_popcount = [], pruning.by_popcount
    monkeypatch.setattr(pruning, "by_popcount", lambda *a: made.append(by_popcount(*a)) or made[-1])
    bits = fm.Bits.from_rdkit(fingerprints)
    check_within(bits, None, threshold, metric, fm.cdist(bits, None, metric))
    check_within(bits[50:], bits, threshold, metric, fm.cdist(bits[50:], bits, metric))
    assert None not in made


@pytest.mark.parametrize(("m", "k"), [(1, 1), (7, 1), (7, 7), (22, 22), (64, 8)])
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("cityblock", "f"),
        ("dot_similarity", "d"),
        ("hamming_count", "H"),
        ("kullback_leibler", "d"),
    ],
)
def test_many_queries_among_few_candidates(name, dtype, m, k, backend, small_cells):
    x, y = np.split(np.random.default_rng(m).integers(3, size=(603 + m, 3)).astype(float), [603])
    x[5, 0] = y[m // 2, 1] = np.nan
    y[m // 3, 2] = np.inf
    matrix = fm.cdist(x, y, name, dtype=dtype)
    order = np.argsort(-matrix if name == "dot_similarity" else matrix, kind="stable")[:, :k]
    found = fm.knn(x, y, k=k, metric=name, dtype=dtype)
    np.testing.assert_array_equal(found.indices, order)
    np.testing.assert_array_equal(found.values, np.take_along_axis(matrix, order, 1), strict=True)
