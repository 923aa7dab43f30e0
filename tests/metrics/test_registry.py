"""Every metric, on every back end, against the reference and the promises."""

import pickle

import numpy as np
import pytest

import fastmetric as fm
from tests.samples import assert_right, assert_same, cases, of_kind

SKIPS_GAPS = ("nan_euclidean", "gower", "zhuravlev_similarity", "zhuravlev_distance")


@cases()
def test_matches_the_reference(case, backend):
    for n, m, p in (1, 1, 1), (7, 33, 3), (13, 66, 17), (5, 18, 129), (30, 2, 8), (2, 3, 2100):
        x, y, metric = case.rows(n, p), case.rows(m, p, 1), case.metric(p)
        expected = fm.reference.cdist(x, y, metric)
        values = fm.cdist(x, y, metric)
        assert values.dtype == (np.int32 if case.definition.counts else np.float64)
        assert_right(case, values, expected, p)
        k = min(n, m)
        assert_right(case, fm.paired(x[:k], y[:k], metric), expected.diagonal(), p)


@of_kind("real", "distribution", "mixed")
def test_single_precision(case, compiled):
    for p in 5, 140:
        x, y = (case.rows(n, p).astype(np.float32) for n in (9, 70))
        expected = fm.reference.cdist(x, y, case.metric(p))
        values = fm.cdist(x, y, case.metric(p), dtype=np.float32)
        assert values.dtype == np.float32
        assert_right(case, values, expected.astype(np.float32), p)


@cases()
def test_a_value_depends_on_its_two_rows_alone(case, backend, small_cells):
    x, metric = case.rows(70 if backend == "numpy" else 150, 19), case.metric(19)
    whole = fm.cdist(x, x.copy(), metric, threads=1)
    assert_same(fm.cdist(x, metric=metric, threads=3), whole)
    assert_same(fm.cdist(x[5:6], x[9:], metric, threads=2), whole[5:6, 9:])
    assert_same(fm.cdist(x[3:], x[1:3], metric), whole[3:, 1:3])
    if metric.symmetric:
        assert_same(whole, whole.T)
        assert_same(fm.pdist(x, metric, threads=2), whole[np.triu_indices(len(x), 1)])
    else:
        with pytest.raises(ValueError, match="not symmetric"):
            fm.pdist(x, metric)


@cases()
def test_declared_range_and_axioms(case, backend):
    x, metric = case.rows(40, 6), case.metric(6)
    values = fm.cdist(x, x.copy(), metric)
    low, high = case.definition.range
    assert not ((values < low) | (values > high)).any()
    if not metric.similarity and "russellrao" not in case.name:
        assert not np.nan_to_num(values.diagonal()).any()
    axioms = fm.check_axioms(values, similarity=metric.similarity)
    assert axioms.symmetry is None or not metric.symmetric
    assert axioms.triangle is None or not metric.triangle_inequality


@cases(lambda c: c.definition.kind in ("real", "distribution") and c.name not in SKIPS_GAPS)
def test_nan_reaches_its_pairs_and_no_others(case, backend):
    x, y, metric = case.rows(9, 21), case.rows(35, 21, 1), case.metric(21)
    expected = fm.cdist(x, y, metric)
    x[2, 0] = y[33, 1] = expected[2] = expected[:, 33] = np.nan
    assert_same(fm.cdist(x, y, metric), expected)
    assert np.isnan(fm.paired(x, y[:9], metric)[2])


@cases()
def test_no_rows(case, backend):
    x, metric = case.rows(3, 4), case.metric(4)
    assert fm.cdist(x[:0], x, metric).shape == (0, 3)
    assert fm.cdist(x, x[:0], metric).shape == (3, 0)
    assert fm.paired(x[:0], x[:0], metric).shape == (0,)


@cases()
def test_a_fitted_metric_pickles(case):
    x, metric = case.rows(5, 4), case.metric(4)
    assert_same(fm.cdist(x, x, pickle.loads(pickle.dumps(metric))), fm.cdist(x, x, metric))


def test_aliases_in_any_case():
    for definition in fm.list_metrics():
        required = {k: 1 for k, v in definition.parameters.items() if repr(v) == "required"}
        for name in definition.name, *definition.aliases:
            assert fm.Metric(name.upper(), **required).name == definition.name


def test_axioms_follow_the_parameters():
    assert fm.Metric("minkowski", p=1.5).triangle_inequality
    assert not fm.Metric("minkowski", p=0.5).triangle_inequality
    assert not fm.Metric("gaussian_similarity", sigma=[1, 2]).symmetric


@pytest.mark.parametrize("name", ["tanimoto", "pearson", "dot", "gaussian"])
def test_a_bare_name_that_could_mean_either_is_refused(name):
    with pytest.raises(ValueError, match=f"{name}_similarity.*{name}_distance"):
        fm.Metric(name)


def test_unknown_names_offer_the_nearest():
    with pytest.raises(ValueError, match="'euclidean'"):
        fm.cdist([[1.0]], metric="euclidian")
    with pytest.raises(TypeError, match="'VI'"):
        fm.cdist([[1.0]], metric="mahalanobis", Vi=[[1]])
