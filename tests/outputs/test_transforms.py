import numpy as np
import pytest

import fastmetric as fm

X = np.array([[1, 5], [2, 5], [6, 5], [np.nan, 5]])


@pytest.mark.parametrize(
    ("by", "varying", "constant"),
    [
        ("mean", X[:, 0] / 3, 1),
        ("std", X[:, 0] / 7**0.5, 5),
        ("range", X[:, 0] / 5, 5),
        ("minmax", (X[:, 0] - 1) / 5, 0),
        ("zscore", (X[:, 0] - 3) / 7**0.5, 0),
    ],
)
def test_scale(by, varying, constant):
    expected = np.column_stack([varying, [constant] * 4])
    np.testing.assert_allclose(fm.scale(X, by), expected, rtol=1e-14)
    np.testing.assert_allclose(fm.scale(X[:1], by, reference=X), expected[:1], rtol=1e-14)


def test_scale_takes_ddof_and_refuses_a_zero_mean():
    assert fm.scale([[0], [4]], "std", ddof=0).tolist() == [[0], [2]]
    with pytest.raises(ValueError, match="column 0 has mean 0"):
        fm.scale([[-0.1], [0.3], [-0.2]], "mean")


def test_similarities_and_distances():
    distances = np.uint8([0, 1, 255])
    assert fm.to_similarity(distances, "reciprocal").tolist() == [np.inf, 1, 1 / 255]
    assert fm.to_similarity(distances, "shifted").tolist() == [1, 0.5, 1 / 256]
    assert fm.to_similarity(distances, "ceiling").tolist() == [255, 254, 0]
    assert fm.to_similarity(distances, "ceiling", ceiling=300).tolist() == [300, 299, 45]
    assert fm.to_distance(distances).tolist() == [1, 0, -254]
    with pytest.raises(ValueError, match="negative"):
        fm.to_similarity([-1], "shifted")


@pytest.mark.parametrize(
    ("matrix", "broken"),
    [
        ([[0, 1], [1, 0]], {}),
        ([[0, 2], [2, 1]], {"bound": (1, 1)}),
        ([[0, np.nan], [np.nan, 0]], {"bound": (0, 1)}),
        ([[0, 0], [0, 0]], {"identity": (0, 1)}),
        ([[0, 1], [2, 0]], {"symmetry": (0, 1)}),
        ([[0, 1, 3], [1, 0, 1], [3, 1, 0]], {"triangle": (0, 1, 2)}),
    ],
)
def test_check_axioms(matrix, broken):
    assert {k: v for k, v in fm.check_axioms(matrix)._asdict().items() if v} == broken


def test_the_reciprocal_of_a_metric_is_a_similarity():
    x = np.random.default_rng(0).normal(size=(20, 2))
    for name, kept in ("euclidean", True), ("sqeuclidean", False):
        similarities = fm.to_similarity(fm.cdist(x, None, name), "shifted")
        assert (not any(fm.check_axioms(similarities, similarity=True))) == kept


@pytest.mark.parametrize("column", [2**60 + np.arange(3), [-1e308, 0, 1e308]])
def test_scaling_extreme_columns(column):
    x = np.array(column)[:, None]
    assert fm.scale(x, "minmax").ravel().tolist() == [0, 0.5, 1]
    assert fm.scale(x, "zscore").ravel() == pytest.approx([-1, 0, 1], abs=1e-15)


def test_an_infinite_side_breaks_the_triangle():
    found = fm.check_axioms([[0, 1, np.inf], [1, 0, 1], [np.inf, 1, 0]])
    assert (0, 1, 2) in found


def test_a_spread_whose_sum_of_squares_has_no_root(backend):
    x = np.tile([[1.0], [-1.0]], (50, 1))
    np.testing.assert_allclose(fm.scale(x * 1e308, "zscore"), x * 0.99**0.5, 1e-14)
    for name in "seuclidean", "mahalanobis":
        np.testing.assert_allclose(fm.cdist(x * 4e307, metric=name)[0, :2], [0, 3.96**0.5], 1e-13)
