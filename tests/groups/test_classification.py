import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

import fastmetric as fm
from tests.groups.test_distances import LABELS, ROWS, SUBJECT
from tests.samples import assert_same


def test_the_exercise_by_vote():
    assert fm.classify(SUBJECT, ROWS, LABELS, "vote", k=3) == "patient"


def test_agrees_with_scikit_learn(backend):
    x, y = load_wine(return_X_y=True)
    assert_same(
        fm.classify(x[::2], x[1::2], y[1::2]),
        NearestCentroid().fit(x[1::2], y[1::2]).predict(x[::2]),
    )
    expected = KNeighborsClassifier(5).fit(x[1::2], y[1::2] == 1).predict(x[::2])
    assert_same(fm.classify(x[::2], x[1::2], y[1::2] == 1, "vote", k=5), expected)


def test_ties(backend):
    assert fm.classify([[0]], [[1], [-1]], ["z", "a"]) == "a"
    assert fm.classify([[0]], [[1], [-1]], ["z", "a"], "vote", k=2) == "a"
    assert fm.classify([[0]], [[1], [4], [2], [3], [0]], list("zzaab"), "vote", k=5) == "z"


def test_a_similarity_takes_the_greatest():
    for method, k in ("nearest", None), ("vote", 1), ("centroid", None):
        assert (
            fm.classify([[1, 0]], [[9, 1], [1, 1]], [7, 3], method, "cosine_similarity", k=k) == 7
        )


@pytest.mark.parametrize("name", ["gaussian_similarity", "gaussian_distance"])
@pytest.mark.parametrize(
    ("method", "k", "kept"),
    [
        ("average", None, slice(None)),
        ("k_farthest_sum", 2, slice(2)),
        ("nearest", None, slice(-1, None)),
    ],
)
def test_underflow_decides_nothing(name, method, k, kept, backend):
    rng, labels = np.random.default_rng(0), np.arange(40) % 3
    x, queries, sigma = (
        rng.normal(size=(40, 2)) / 100,
        rng.normal(size=(50, 2)) * 99,
        1 + rng.random(40) / 1e4,
    )
    logs = -((fm.cdist(queries, x) / sigma) ** 2) / 2
    own = [np.sort(logs[:, labels == group])[:, kept] for group in range(3)]
    expected = np.argmax([logsumexp(v, axis=1) - np.log(v.shape[1]) for v in own], axis=0)
    assert_same(fm.classify(queries, x, labels, method, name, k=k, sigma=sigma), expected)


def test_templates_with_a_spread_each(backend):
    queries, templates = [[1e3], [0.1]], [[0], [1]]
    chosen = fm.classify(
        queries, templates, ["a", "b"], metric="gaussian_similarity", sigma=[0.01, 1]
    )
    assert chosen.tolist() == ["b", "b"]


@pytest.mark.parametrize(("method", "k"), [("centroid", None), ("vote", 2), ("mahalanobis", None)])
def test_a_row_that_cannot_be_ranked_is_refused(method, k):
    with pytest.raises(ValueError, match="row 1 cannot be classified"):
        fm.classify([[1, 1], [np.nan, 1]], ROWS, LABELS, method, k=k)
