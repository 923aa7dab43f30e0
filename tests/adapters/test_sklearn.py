import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn import metrics, neighbors
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmetric as fm
import fastmetric.sklearn as ours
from tests.samples import assert_same

X, Y = load_wine(return_X_y=True)


def theirs(name):
    return next(
        getattr(m, name) for m in (metrics.pairwise, metrics.cluster, neighbors) if hasattr(m, name)
    )


@pytest.mark.parametrize("name", sorted({*ours.__all__} - {"MinimumDistanceClassifier"}))
def test_the_same_parameters(name):
    mine, other = (
        inspect.signature(f).parameters.values() for f in (getattr(ours, name), theirs(name))
    )
    assert [(p.name, p.kind, repr(p.default)) for p in mine] == [
        (p.name, p.kind, repr(p.default)) for p in other
    ]


CALLS = [(name, {}) for name in ours.__all__ if name.endswith(("_kernel", "_similarity"))]
CALLS += [
    (f"{name}_distances", {}) for name in ("euclidean", "manhattan", "cosine", "nan_euclidean")
]
CALLS += [
    ("euclidean_distances", {"squared": True}),
    ("nan_euclidean_distances", {"missing_values": 0}),
]
CALLS += [("paired_distances", {"metric": name}) for name in ("l1", "l2", "cosine")]
CALLS += [
    (function, {"metric": name})
    for function in ("pairwise_distances", "pairwise_distances_argmin_min")
    for name in "l1 l2 cosine chebyshev canberra hamming russellrao jaccard sqeuclidean".split()
]


@pytest.mark.filterwarnings("ignore:Data was converted")
@pytest.mark.parametrize(("name", "params"), CALLS)
@given(
    rows=arrays(int, (2, 4, 3), elements=st.integers(-2, 2)),
    dtype=st.sampled_from("bqfd"),
    square=st.booleans(),
)
def test_the_same_values_and_types(name, params, rows, dtype, square):
    x, y = rows.astype(dtype)
    arguments = (
        (x,) if square and not name.startswith(("paired", "pairwise_distances_")) else (x, y)
    )
    values, expected = (f(*arguments, **params) for f in (getattr(ours, name), theirs(name)))
    if name.endswith("argmin_min"):  # rounding may break a tie either way
        values, expected = values[1], expected[1]
        values = values.astype(expected.dtype)
    np.testing.assert_allclose(
        values,
        expected,
        atol=1e-6 if dtype == "f" else 1e-14,
        rtol=1e-6 if dtype == "f" else 1e-12,
        strict=True,
    )


def test_the_right_number_where_scikit_learn_has_another():
    assert ours.pairwise_distances([[1.7e9, 5]], [[1.7e9 + 3, 9]]) == 5
    assert (
        ours.euclidean_distances(
            pd.DataFrame({"a": [1], "b": [5]}), pd.DataFrame({"b": [5], "a": [1]})
        )
        == 0
    )
    assert (
        ours.pairwise_distances(np.int64([[2**53, 7]]), np.int64([[2**53 + 1, 7]]), "hamming")
        == 0.5
    )
    twice = sparse.csr_matrix(([1.0, 2, 5], [0, 0, 1], [0, 2, 3]))
    assert ours.euclidean_distances(twice)[0, 1] == 34**0.5
    assert ours.manhattan_distances(twice)[0, 1] == 8
    assert twice.nnz == 3
    with pytest.raises(ValueError, match="NaN"):
        ours.euclidean_distances(np.ma.masked_equal([[1, -999]], -999))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "precomputed"])
def test_silhouette(metric):
    x = X.copy()
    x[0] = 0
    x = fm.cdist(x) if metric == "precomputed" else x
    np.testing.assert_allclose(
        ours.silhouette_samples(x, Y, metric=metric),
        metrics.silhouette_samples(x, Y, metric=metric),
        atol=1e-10,
    )
    options = {"metric": metric, "sample_size": 50, "random_state": 1}
    assert ours.silhouette_score(x, Y, **options) == pytest.approx(
        metrics.silhouette_score(x, Y, **options)
    )


@pytest.mark.parametrize("options", [{}, {"eps": 0.5}, {"sparse": True, "dtype": np.int32}])
def test_contingency_matrix(options):
    mine, other = (
        f(Y, Y >= 0, **options) for f in (ours.contingency_matrix, theirs("contingency_matrix"))
    )
    assert type(mine) is type(other)
    assert_same(*(sparse.csr_array(table).toarray() for table in (mine, other)))


@pytest.mark.parametrize("name", ["KNeighborsTransformer", "RadiusNeighborsTransformer"])
@pytest.mark.parametrize("options", [{}, {"mode": "connectivity"}, {"p": 1}, {"metric": "cosine"}])
def test_the_same_graphs(name, options):
    x = np.random.default_rng(0).normal(size=(60, 3))
    mine, other = (
        make(**options).fit(x[:40]).transform(x[30:])
        for make in (getattr(ours, name), theirs(name))
    )
    assert type(mine) is type(other)
    assert mine.indptr.tolist() == other.indptr.tolist()
    np.testing.assert_allclose(mine.data, other.data, atol=1e-14)
    np.testing.assert_allclose(mine.toarray(), other.toarray(), atol=1e-14)


def test_neighbours_of_the_fitted_rows_with_a_zero_row():
    x = [[1, 0], [0, 0], [-1, 0], [2, 0]]
    values, indices = ours.KNeighborsTransformer(metric="cosine").fit(x).kneighbors(None, 2)
    assert indices.tolist() == [[3, 1], [0, 2], [1, 0], [0, 1]]
    assert values.tolist() == [[0, 1], [1, 1], [1, 2], [0, 1]]
    found = ours.RadiusNeighborsTransformer(radius=1).fit(x).radius_neighbors(return_distance=False)
    assert [row.tolist() for row in found] == [[1, 3], [0, 2], [1], [0]]


@parametrize_with_checks(
    [
        ours.MinimumDistanceClassifier(),
        ours.MinimumDistanceClassifier("vote", k=1),
        ours.MinimumDistanceClassifier("average", "cityblock"),
        ours.MinimumDistanceClassifier("euclid_mahalanobis"),
        ours.KNeighborsTransformer(),
        ours.RadiusNeighborsTransformer(),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "method", ["centroid", "medoid", "nearest", "k_nearest_sum", "vote", "mahalanobis"]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_predict_and_decision_function_agree_even_on_ties(method, classes):
    rng = np.random.default_rng(1)
    x, y = rng.integers(3, size=(60, 2)), np.array(["a", "b", "c"])[np.arange(60) % classes]
    model = pickle.loads(pickle.dumps(ours.MinimumDistanceClassifier(method, k=4).fit(x, y)))
    scores = model.decision_function(x)
    assert_same(
        model.predict(x),
        model.classes_[(scores > 0) * 1 if classes == 2 else scores.argmax(axis=1)],
    )
    assert_same(
        model.predict(x),
        fm.classify(x, x, y, method, k=4 if method in ("vote", "k_nearest_sum") else None),
    )
    assert model.transform(x).shape == (60, classes)


def test_in_a_grid_search():
    grid = {"minimumdistanceclassifier__method": ["centroid", "vote", "euclid_mahalanobis"]}
    pipeline = make_pipeline(StandardScaler(), ours.MinimumDistanceClassifier(k=5))
    assert GridSearchCV(pipeline, grid, error_score="raise").fit(X, Y).best_score_ > 0.95


def test_the_classifier_takes_mixed_tables_and_bits():
    table = pd.DataFrame({"age": [20, 25, 60, None], "city": ["a", "a", "b", "b"]})
    for rows, metric in (table, "gower"), (fm.Bits([[1, 0], [1, 0], [0, 1], [0, 1]]), "jaccard"):
        model = ours.MinimumDistanceClassifier("medoid", metric).fit(rows, [0, 0, 1, 1])
        assert pickle.loads(pickle.dumps(model)).predict(rows).tolist() == [0, 0, 1, 1]


def test_estimators_never_read_a_masked_value():
    classifier = ours.MinimumDistanceClassifier().fit([[0, 0], [9, 9]], [0, 1])
    with pytest.raises(ValueError, match="NaN"):
        classifier.predict(np.ma.array([[0, 99]], mask=[[0, 1]]))


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "infinity"},
        {"metric": "p", "p": 3},
        {"metric": "minkowski", "p": 1},
        {"metric": "mahalanobis", "metric_params": {"V": np.diag([1.0, 2, 3])}},
    ],
)
def test_what_the_trees_take(options):
    x, radii = np.random.default_rng(0).random((30, 3)), np.linspace(0.2, 0.5, 30)
    own, other = (
        m.RadiusNeighborsTransformer(algorithm="ball_tree", **options).fit(x)
        for m in (ours, neighbors)
    )
    for a, b in zip(*(t.radius_neighbors(x, radii, sort_results=True)[1] for t in (own, other))):
        assert_same(a, b)


def test_a_search_made_from_a_fitted_one():
    x = np.random.default_rng(0).random((30, 3))
    first = ours.KNeighborsTransformer().fit(x)
    for second in ours.KNeighborsTransformer(), neighbors.NearestNeighbors():
        assert_same(second.fit(first).kneighbors()[1], first.kneighbors()[1])


def test_a_sample_of_bits_for_the_silhouette():
    x, labels = np.random.default_rng(0).random((30, 9)) < 0.5, np.arange(30) % 2
    options = {"metric": "hamming", "sample_size": 20, "random_state": 0}
    expected = metrics.silhouette_score(x, labels, **options)
    assert ours.silhouette_score(fm.Bits(x), labels, **options) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["average", "nearest", "vote", "medoid"])
def test_a_fitted_classifier_does_not_see_later_changes_to_its_rows(method):
    x = np.array([[0.0], [1], [5], [6]])
    fitted = ours.MinimumDistanceClassifier(method, k=1).fit(x, [0, 0, 1, 1])
    x[:] = x[::-1].copy()
    assert fitted.predict([[0.5], [5.5]]).tolist() == [0, 1]
