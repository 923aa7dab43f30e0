import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csr_array
from sklearn.metrics import silhouette_samples

import fastmetric as fm
from tests.samples import assert_same, cases

# The exercise in E. Janoušová's lectures "Analýza a klasifikace dat" (Masaryk University, 2015).
PATIENTS, CONTROLS, SUBJECT = [(2, 12), (4, 10), (3, 8)], [(5, 7), (3, 9), (4, 5)], [(3.5, 9)]
ROWS, LABELS = PATIENTS + CONTROLS, ["patient"] * 3 + ["control"] * 3
EXERCISE = {
    "nearest": (1.118033988749895, 0.5, 1),
    "k_nearest_sum": (5.5901699437494745, 7.031128874149275, 4.650281539872885),
    "farthest": (3.3541019662496847, 4.031128874149275, 7.280109889280518),
    "k_farthest_sum": (5.5901699437494745, 7.031128874149275, 18.11106178412582),
    "average": (1.8633899812498247, 2.343709624716425, 3.5831307005004267),
    "centroid": (1.118033988749895, 2.0615528128088303, 3.1622776601683795),
    "medoid": (1.118033988749895, 2.5, 3.1622776601683795),
    "ward": (0.9375, 3.1875, 15),
    "mahalanobis": (0.5773502691896257, 1, 1.5275252316519468),
    "euclid_mahalanobis": (0.5, 0.8975274678557507, 1.0215078369104984),
}


def close(actual, expected, atol=0):
    np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=atol)


@pytest.mark.parametrize("method", EXERCISE)
def test_the_exercise(method, backend):
    to_patients, to_controls, between = EXERCISE[method]
    k = 3 if method.startswith("k_") else None
    values, groups = fm.distances_to_groups(SUBJECT, ROWS, LABELS, method, k=k)
    close(values, [[to_controls, to_patients]])
    assert groups.tolist() == ["control", "patient"]
    close(fm.set_distance(SUBJECT, PATIENTS, method, k=k), to_patients)
    close(fm.set_distance(PATIENTS, CONTROLS, method, k=k), between)
    close(fm.group_distances(ROWS, LABELS, method, k=k).values, [[0, between], [between, 0]])
    assert fm.classify(SUBJECT, ROWS, LABELS, method, k=k) == groups[int(method != "nearest")]


def by_definition(method, k, a, b, metric):
    values, sign = fm.cdist(a, b, metric).astype(float), -1 if metric.similarity else 1
    if np.isnan(values).any():
        return np.nan
    if method == "medoid":
        a, b = (v[[(sign * fm.cdist(v, v, metric).sum(axis=1)).round(11).argmin()]] for v in (a, b))
        return fm.cdist(a, b, metric).item()
    if method == "hausdorff":
        return max(values.min(axis=0).max(), values.min(axis=1).max())
    best_first = np.sort(values, axis=None)[:: sign if "nearest" in method else -sign]
    return values.mean() if method == "average" else best_first[: k or 1].sum()


def check(method, k, queries, x, labels, metric, **options):
    members = [x[labels == name] for name in np.unique(labels)]
    expected = np.array(
        [[by_definition(method, k, a, b, metric) for b in members] for a in members]
    )
    close(fm.set_distance(*members[:2], method, metric, k=k, **options), expected[0, 1], 1e-13)
    if not metric.similarity:
        np.fill_diagonal(expected, 0)
    values = fm.group_distances(x, labels, method, metric, k=k, **options).values
    close(values, expected, 1e-13)
    if metric.symmetric:
        assert_same(values, values.T)
    values = fm.distances_to_groups(queries, x, labels, method, metric, k=k, **options).values
    close(
        values[:3],
        [[by_definition(method, k, q[None], b, metric) for b in members] for q in queries[:3]],
        1e-13,
    )
    return values


METHODS = [("nearest", None), ("farthest", None), ("average", None), ("medoid", None)]
METHODS += [("k_nearest_sum", 4), ("k_farthest_sum", 2), ("hausdorff", None)]


@cases(lambda case: not case.given or case.name == "chernoff")
def test_every_metric_and_method(case):
    x, metric = case.rows(41, 30), case.metric(30)
    if case.definition.kind == "binary":
        x[:, :2] = True, False
    for method, k in METHODS[: -1 if metric.similarity else None]:
        check(method, k, x[::-2], x, np.arange(41) % 3, metric)


@pytest.mark.parametrize(("method", "k"), [*METHODS, ("k_nearest_sum", 70), ("k_farthest_sum", 70)])
@pytest.mark.parametrize("name", ["cityblock", "kullback_leibler"])
def test_any_cut_of_the_work(method, k, name, backend, small_cells, monkeypatch):
    monkeypatch.setattr("fastmetric.groups.reductions.SLAB_VALUES", 700)
    rng, metric = np.random.default_rng(0), fm.Metric(name)
    x, labels = rng.random((450, 3)), rng.choice(4, 450, p=[0.2, 0.2, 0.4, 0.2])
    x[np.flatnonzero(labels == 3)[5], 1] = np.nan
    values = check(method, k, x[:100], x, labels, metric, threads=3)
    if backend != "numpy":
        assert_same(
            fm.distances_to_groups(x[7:8], x, labels, method, metric, k=k).values, values[7:8]
        )


@pytest.mark.parametrize(("method", "k"), [*METHODS[:-1], ("k_nearest_sum", 66)])
@pytest.mark.parametrize("name", ["euclidean", "cosine_similarity"])
def test_one_triangle_serves_groups_that_span_slabs(method, k, name, backend, monkeypatch):
    monkeypatch.setattr("fastmetric.groups.reductions.BAND_ROWS", 50)
    monkeypatch.setattr("fastmetric.groups.reductions.PLAIN_TERMS", 30)
    monkeypatch.setattr("fastmetric.groups.pooling.PIECE_VALUES", 1)
    rng = np.random.default_rng(4)
    labels = rng.permutation(np.repeat(np.arange(9), [9, 130, 10, 11, 50, 9, 9, 70, 12]))
    x, metric = rng.normal(size=(len(labels), 3)), fm.Metric(name)
    if k != 66:
        check(method, k, x, x, labels, metric)
    else:  # more than a query has to any small group
        values = fm.group_distances(x, labels, method, metric, k=k).values
        for a, b in (0, 1), (8, 1), (7, 4), (5, 6):
            close(values[a, b], by_definition(method, k, x[labels == a], x[labels == b], metric))


@pytest.mark.parametrize(("method", "k"), METHODS)
def test_sorting_the_members_changes_no_bit(method, k, compiled):
    rng = np.random.default_rng(5)
    x, labels = rng.normal(size=(3000, 4)), rng.integers(2, size=3000)
    many = fm.distances_to_groups(x[:200], x, labels, method, k=k).values
    for count in 1, 30:
        assert_same(fm.distances_to_groups(x[:count], x, labels, method, k=k).values, many[:count])


@pytest.mark.parametrize("name", ["euclidean", "sqeuclidean", "cosine", "cosine_similarity"])
@pytest.mark.parametrize("method", ["k_nearest_sum", "k_farthest_sum"])
def test_a_long_list_from_a_large_group(method, name, compiled):
    """Such lists come from a search, whose shortcuts hold only for the nearest."""
    rng, metric = np.random.default_rng(7), fm.Metric(name)
    queries, x = rng.normal(size=(200, 16)), rng.normal(size=(40_000, 16))
    values = fm.distances_to_groups(queries, x, np.zeros(len(x), int), method, name, k=65).values
    close(values[:4, 0], [by_definition(method, 65, q[None], x, metric) for q in queries[:4]])


def test_a_sigma_for_each_row_of_the_second_set():
    a, b, sigma = [[0.0], [1]], [[0.0], [2], [5]], [1, 2, 3]
    expected = fm.cdist(a, b, "gaussian_similarity", sigma=sigma).mean()
    close(fm.set_distance(a, b, metric="gaussian_similarity", sigma=sigma), expected)


def test_a_long_sum_does_not_drift(compiled):
    x = np.full((10**6, 1), 0.1)
    assert abs(fm.set_distance([[0.0]], x) - 0.1) < 1e-16
    assert abs(fm.set_distance(x, [[0.0]]) - 0.1) < 1e-16
    x[77] = np.inf
    assert fm.set_distance([[0.0]], x) == fm.set_distance(x, [[0.0]]) == np.inf


@pytest.mark.parametrize(("method", "k"), METHODS)
def test_equal_rows_give_a_zero_without_a_sign(method, k, backend):
    x, labels = np.ones((8, 2)), [0, 1] * 4
    assert not np.signbit(fm.group_distances(x, labels, method, k=k).values).any()
    assert not np.signbit(fm.distances_to_groups(x, x, labels, method, k=k).values).any()


def test_many_small_groups_from_a_file(tmp_path):
    rng = np.random.default_rng(1)
    np.save(tmp_path / "x.npy", rng.random((300, 3)))
    x, labels = np.load(tmp_path / "x.npy", mmap_mode="r"), rng.integers(40, size=300)
    for method in "medoid", "average":
        check(method, None, x, x, labels, fm.Metric("euclidean"))


@pytest.mark.parametrize("method", ["single", "complete", "average", "centroid", "ward"])
def test_the_last_merge_of_linkage(method):
    x = np.random.default_rng(2).normal(size=(25, 3)) + 30 * (np.arange(25) < 9)[:, None]
    value = fm.set_distance(x[:9], x[9:], method)
    close(np.sqrt(2 * value) if method == "ward" else value, linkage(x, method)[-1, 2])


def test_centroids_skip_gaps_only_with_nan_euclidean():
    a, b = [[0, np.nan], [2, 4]], [[4, 0]]
    assert fm.set_distance(a, b, "centroid", "nan_euclidean") == 5
    assert np.isnan(fm.set_distance(a, b, "centroid"))


@pytest.mark.parametrize("name", ["euclidean", "cosine", "russellrao"])
def test_silhouette(name, backend, small_cells):
    rng = np.random.default_rng(3)
    x, labels = rng.random((200, 30)) < 0.5, rng.integers(7, size=200)
    labels[0] = 99
    matrix = fm.squareform(fm.pdist(x, name))
    close(
        fm.silhouette(x, labels, name),
        silhouette_samples(matrix, labels, metric="precomputed"),
        1e-13,
    )


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("terms", [10, 1024])
def test_a_silhouette_from_one_triangle(form, terms, backend, small_cells, monkeypatch):
    monkeypatch.setattr("fastmetric.groups.reductions.BAND_ROWS", 48)
    monkeypatch.setattr("fastmetric.groups.reductions.PLAIN_TERMS", terms)
    monkeypatch.setattr("fastmetric.engine.job.MIRROR_COST", 0)
    rng = np.random.default_rng(6)
    x = rng.random((500, 300 if form is csr_array else 20))
    x, labels = x * (x > 0.98) if form is csr_array else x, np.minimum(rng.geometric(0.4, 500), 9)
    values = fm.silhouette(form(x), labels, threads=1)
    close(values, silhouette_samples(fm.cdist(x), labels, metric="precomputed"), 1e-13)
    assert_same(fm.silhouette(form(x), labels, threads=5), values)


def test_silhouette_of_equal_and_of_undefined_rows():
    assert fm.silhouette(np.zeros((4, 1)), [0, 0, 1, 1]).tolist() == [0] * 4
    assert np.isnan(fm.silhouette([[0], [np.nan], [1], [2]], [0, 0, 1, 1])).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fm.set_distance(np.empty((0, 2)), ROWS), "group A is empty"),
        (lambda: fm.set_distance(ROWS, ROWS, "avg"), "'average'"),
        (lambda: fm.set_distance(ROWS, ROWS, "vote", k=1), "classify"),
        (lambda: fm.set_distance(ROWS, ROWS, "k_nearest_sum"), "needs k"),
        (lambda: fm.set_distance(ROWS, ROWS, "nearest", k=2), "takes no k"),
        (lambda: fm.set_distance(ROWS, ROWS, "ward", "cosine"), "ward needs"),
        (lambda: fm.set_distance(ROWS, ROWS, "centroid", "jaccard"), "medoid"),
        (lambda: fm.set_distance(ROWS, ROWS, "hausdorff", "dot_similarity"), "needs a distance"),
        (lambda: fm.set_distance(ROWS, ROWS, "hellinger", "cosine"), "takes no metric"),
        (lambda: fm.group_distances(ROWS, LABELS[1:]), "5 entries"),
        (lambda: fm.group_distances(ROWS, [*LABELS[1:], None]), "row 5 is missing"),
        (
            lambda: fm.group_distances(ROWS, LABELS, "k_nearest_sum", k=10),
            "9 .* 'control' .* lower",
        ),
        (
            lambda: fm.classify(ROWS, ROWS, LABELS, "k_nearest_sum", k=4),
            "3 distances to group 'con",
        ),
        (lambda: fm.classify(ROWS, ROWS, LABELS, "jeffreys"), "a query has none"),
        (lambda: fm.classify(ROWS, ROWS, LABELS, "vote", k=7), "only 6"),
        (lambda: fm.silhouette(ROWS, [1] * 6), "two groups"),
        (lambda: fm.silhouette(ROWS, LABELS, "dot_similarity"), "needs a distance"),
    ],
)
def test_refuses(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("origin", [1.7e9, 2**60])
def test_a_mean_that_no_float_holds(backend, origin):
    group, row = origin + np.array([[0], [1], [1]]), [[origin + 1]]
    for a, b in (group, row), (row, group):
        assert fm.set_distance(a, b, "centroid") == pytest.approx(1 / 3, 1e-14)
        assert fm.set_distance(a, b, "ward") == pytest.approx(1 / 12, 1e-14)
    found = fm.distances_to_groups(row, group, [0, 0, 0], "mahalanobis")
    assert found.values == pytest.approx(3**-0.5, 1e-14)
