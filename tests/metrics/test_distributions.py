import numpy as np
import pytest
from scipy.spatial import distance

import fastmetric as fm
from tests.samples import assert_right, of_kind


@of_kind("distribution")
def test_edges(case, backend):
    metric = case.metric(3)
    u = np.array([[0.1, 0.2, 0.7]])
    near = fm.cdist(u, np.vstack([3 * u, u * 1e308, u * 1e-300, u + 1e-17]), metric)
    assert (near < 1e-7).all()
    assert np.isnan(fm.cdist([[0, 0, 0], [1, 0, 0]], None, metric)).tolist() == [[1, 1], [1, 0]]
    with pytest.raises(ValueError, match="non-negative"):
        fm.cdist(-u, None, metric)


@of_kind("distribution")
def test_long_and_skewed_rows(case, compiled):
    x = np.random.default_rng(0).random((5, 10_000)) ** np.array([[1], [1], [9], [40], [0]])
    metric = fm.Metric(case.name, **case.given)
    expected = fm.reference.cdist(np.longdouble(x), None, metric).astype(float)
    assert_right(case, fm.cdist(x, None, metric), expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bhattacharyya", np.inf),
        ("kullback_leibler", np.inf),
        ("hellinger", 1),
        ("total_variation", 1),
    ],
)
def test_disjoint_rows(name, expected, backend):
    assert fm.cdist([[1, 0, 0]], [[0, 2, 0]], name) == expected


def test_jensen_shannon_agrees_with_scipy(backend):
    x = np.random.default_rng(1).random((20, 9)).round(1)
    np.testing.assert_allclose(fm.pdist(x, "js"), distance.pdist(x, "js"), rtol=1e-12)
    assert fm.pdist(x[:2], "js", base=2) == pytest.approx(distance.jensenshannon(*x[:2], 2), 1e-12)
