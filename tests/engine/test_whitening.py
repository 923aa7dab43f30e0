import numpy as np
import pytest

import fastmetric as fm


def clusters(features, rows=70):
    """Rows in three tight clusters far from the origin, and a well-conditioned VI."""
    rng = np.random.default_rng(features)
    centres = 1e6 + 100 * rng.normal(size=(3, features))
    x = centres[rng.integers(3, size=rows)] + 1e-3 * rng.normal(size=(rows, features))
    u = rng.normal(size=(features, 2)) / features**0.5
    return x, np.eye(features) + u @ u.T


def by_definition(x, y, VI):
    gaps = x[:, None] - y
    return np.sqrt(((gaps @ VI) * gaps).sum(axis=2))


@pytest.mark.parametrize("features", [1, 3, 4, 9, 24, 25, 130, 301])
@pytest.mark.parametrize("columns", [1, 20, 70])
def test_pairs_that_are_taken_again(features, columns, compiled):
    x, VI = clusters(features)
    values = fm.cdist(x, x[:columns], "mahalanobis", VI=VI)
    np.testing.assert_allclose(values, by_definition(x, x[:columns], VI), rtol=1e-12)
    pairs = fm.paired(x, x[::-1], "mahalanobis", VI=VI)
    np.testing.assert_allclose(pairs, by_definition(x, x[::-1], VI).diagonal(), rtol=1e-12)
    alone = [fm.cdist(x[i : i + 1], x[:columns], "mahalanobis", VI=VI)[0] for i in (0, 47, 69)]
    np.testing.assert_array_equal(alone, values[[0, 47, 69]])


@pytest.mark.large
def test_more_features_than_a_slab(compiled):
    x, VI = clusters(2051, rows=6)
    values = fm.cdist(x, x, "mahalanobis", VI=VI)
    np.testing.assert_allclose(values, by_definition(x, x, VI), rtol=1e-12)


def test_a_gap_stays_in_its_own_row(compiled):
    x, VI = clusters(5)
    x[[3, 69], [4, 0]] = np.nan
    values = fm.cdist(x, x, "mahalanobis", VI=VI)
    np.testing.assert_allclose(values, by_definition(x, x, VI), rtol=1e-12)


def test_rows_whose_whitening_overflows_both_ways(compiled):
    x = np.array([[1e307, -1e307], [1.001e307, -1e307]])
    VI = np.array([[2e4, 1e4], [1e4, 2e4]])
    expected = by_definition(x / 2.0**1000, x / 2.0**1000, VI) * 2.0**1000
    np.testing.assert_allclose(fm.cdist(x, x, "mahalanobis", VI=VI), expected, rtol=1e-12)


@pytest.mark.parametrize("queries", [2, 70])
@pytest.mark.parametrize("members", [2, 70])
def test_tiny_searches_take_their_centre_from_y(queries, members, compiled):
    rng = np.random.default_rng(0)
    x, y = (1e6 + rng.normal(size=(n, 3)) for n in (queries, members))
    given = {"metric": "mahalanobis", "VI": np.eye(3) + 0.3}
    labels = np.arange(members) % 2
    for call in (
        lambda **more: fm.knn(x, y, k=2, **given, **more),
        lambda **more: fm.distances_to_groups(x, y, labels, **given, **more),
    ):
        np.testing.assert_array_equal(call().values, call(threads=1).values)


@pytest.mark.parametrize("name", ["mahalanobis", "cosine"])
@pytest.mark.parametrize("features", [3, 13, 40])
def test_every_output_redoes_pairs_to_the_same_bits(name, features, compiled, small_cells):
    x, VI = clusters(features, rows=301)
    given = {"metric": name} | ({"VI": VI} if name == "mahalanobis" else {})
    whole = fm.cdist(x, x.copy(), threads=1, **given)
    np.testing.assert_array_equal(fm.cdist(x, threads=3, **given), whole)
    np.testing.assert_array_equal(fm.pdist(x, **given), whole[np.triu_indices(301, 1)])
    parts = [values for _, values in fm.blocks(x, x, memory=50_000, **given)]
    np.testing.assert_array_equal(np.vstack(parts), whole)
    np.testing.assert_array_equal(fm.knn(x, x, k=5, **given).values, np.sort(whole)[:, :5])
    pairs = fm.within(x, x, threshold=(bound := np.quantile(whole, 0.2)), **given)
    np.testing.assert_array_equal(pairs.values, whole[whole <= bound])
