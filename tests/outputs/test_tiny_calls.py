"""Tiny calls reuse plans. They must give what a fresh plan gives."""

import numpy as np
import pytest

import fastmetric as fm
from fastmetric import distance
from tests.samples import assert_same, cases

X, Y = np.random.default_rng(0).random((2, 70, 5))


@cases()
def test_the_shortcut_gives_the_bits_of_the_full_path(case, compiled):
    x, y = case.rows(9, 5), case.rows(11, 5, 1)
    params = case.params(x.shape[1])
    expected = fm.cdist(x, y, fm.Metric(case.name, **params))
    assert_same(fm.cdist(x, y, case.name, **params), expected)


@pytest.mark.parametrize(
    ("name", "key"),
    [("cosine", "w"), ("chebyshev", "w"), ("seuclidean", "V"), ("mahalanobis", "VI")],
)
@pytest.mark.parametrize("rows", [10, 70])
def test_an_array_that_changes_between_calls(name, key, rows, compiled):
    given = np.eye(5) if key == "VI" else np.ones(5)
    x, y = X[:3] + 1e6, Y[:rows] + 1e6
    for change in 1, 3, 0.5 if key == "V" else 0:
        given[0] *= change
        expected = fm.cdist(x, y, fm.Metric(name, **{key: given}))
        assert_same(fm.cdist(x, y, name, **{key: given}), expected)
        value = getattr(distance, name)(x[0], y[0], **{key: given})
        np.testing.assert_allclose(value, expected[0, 0], 1e-12, 1e-13)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("euclidean", {"w": np.ones(4)}, "w has shape"),
        ("euclidean", {"w": -np.ones(5)}, "non-negative"),
        ("mahalanobis", {"VI": -np.eye(5)}, "semi-definite"),
    ],
)
def test_a_bad_array_is_still_refused(name, params, message):
    for _ in range(2):
        with pytest.raises(ValueError, match=message):
            fm.cdist(X[:2], Y[:2], name, **params)


def test_large_integers_are_not_rounded_before_whitening():
    x = np.array([[2**60 + 1, 0], [2**60, 0]])
    assert fm.pdist(x, "mahalanobis", VI=np.eye(2)) == 1


def test_a_kept_job_serves_only_its_own_types_and_parameters(backend):
    for given in np.float32, np.float64, np.uint8, bool:
        x = (X[:9] * 3).astype(given)
        for dtype in None, np.float32:
            for p in 1, 3:
                found = fm.paired(x, x[::-1], "minkowski", p=p, dtype=dtype)
                assert found.dtype == (dtype or np.float64)
                expected = np.linalg.norm(x - x[::-1].astype(float), p, axis=1)
                np.testing.assert_allclose(found, expected, 1e-6 if dtype else 1e-13)


@pytest.mark.parametrize("name", ["cityblock", "sqeuclidean", "chebyshev", "cosine", "euclidean"])
@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float16, np.float32])
def test_a_weighted_value_is_not_cast_to_the_vectors_type(name, dtype, compiled):
    u, v, w = np.array([1, 2], dtype), np.array([2, 5], dtype), np.array([1e5, 0.25])
    value, expected = (getattr(distance, name)(u, v, w=given) for given in (w, w.tolist()))
    assert type(value) is type(expected)
    assert value == expected == fm.paired([[1, 2]], [[2, 5]], name, w=w)[0]


@cases()
def test_tiny_searches_give_what_the_full_path_gives(case, compiled):
    x, y = case.rows(9, 5), case.rows(11, 5, 1)
    y[7], params = y[2], case.params(x.shape[1])
    full = {"metric": case.name, "threads": 1, **params}
    expected = fm.knn(x, y, k=4, **full)
    for ours, theirs in zip(fm.knn(x, y, k=4, metric=case.name, **params), expected):
        assert_same(ours, theirs)
    threshold = float(np.nan_to_num(expected.values[0, 2]))
    pairs = fm.within(x, y, threshold=threshold, metric=case.name, **params)
    np.testing.assert_equal(vars(pairs), vars(fm.within(x, y, threshold=threshold, **full)))


@pytest.mark.parametrize("name", ["cityblock", "cosine_similarity"])
@pytest.mark.parametrize("k", [1, 10, 32])
def test_a_few_queries_among_many_candidates(name, k, compiled):
    rows = np.random.default_rng(k).integers(1, 9, (903, 3)).astype(float)
    rows[2], rows[3:80:2], rows[500] = np.nan, np.nan, np.inf
    for queries in rows[:1], rows[:4]:
        expected = fm.knn(queries, rows[3:], k=k, metric=name, threads=1)
        for ours, theirs in zip(fm.knn(queries, rows[3:], k=k, metric=name), expected):
            assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("jensenshannon", -1, "XB holds -1"), ("jaccard", np.nan, "XB holds NaN")],
)
def test_rows_are_still_checked(name, value, message):
    fm.cdist(np.ones((2, 3)), np.ones((2, 3)), name)
    with pytest.raises(ValueError, match=message):
        fm.cdist(np.ones((2, 3)), np.array([[1, 1, 1], [0, 1, value]], float), name)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int16, np.uint8])
def test_any_number_but_zero_is_a_bit(dtype, compiled):
    for high in 2, 4:
        x = np.random.default_rng(high).integers(high, size=(7, 37)).astype(dtype, order="F")
        assert_same(fm.cdist(x, x[:1], "yule"), fm.cdist(fm.Bits(x), fm.Bits(x[:1]), "yule"))


@pytest.mark.parametrize("offset", [0, 1e6])
def test_whitened_rows_are_centred_as_on_the_full_path(offset, compiled):
    x, y, given = X[:3] + offset, Y + offset, {"VI": np.eye(5) + 0.3}
    for first, second in (x, y), (y, x):
        expected = fm.cdist(first, second, fm.Metric("mahalanobis", **given))
        assert_same(fm.cdist(first, second, "mahalanobis", **given), expected)


@pytest.mark.parametrize("method", ["average", "nearest", "farthest"])
@pytest.mark.parametrize("name", ["euclidean", "cosine_similarity", "dot_similarity"])
@pytest.mark.parametrize(("queries", "members"), [(1, 9), (9, 1), (130, 40), (2, 2500)])
def test_tiny_groups_give_what_the_full_path_gives(method, name, queries, members, compiled):
    rng = np.random.default_rng(members)
    q, x = rng.normal(size=(queries, 3)), rng.normal(size=(members, 3))
    q[1:2], x[5:6], x[0] = np.nan, np.nan, 0
    labels = np.array(["b", "c", "b", "a"] * members)[:members]
    found = fm.distances_to_groups(q, x, labels, method, name)
    for ours, theirs in zip(found, fm.distances_to_groups(q, x, labels, method, name, threads=1)):
        assert_same(ours, theirs)
    assert found.values.flags.c_contiguous
    with pytest.raises(ValueError, match="labels has 0 entries"):
        fm.distances_to_groups(q, x, labels[:0], method, name)
