import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastmetric as fm

LEVELS = ["low", "middle", "high", "top"]
COLUMNS = {
    "age": [20, 60, 30, None],
    "city": ["Brno", "Oslo", "Brno", None],
    "grade": ["low", "top", "middle", "low"],
    "seen": [datetime.date(2020, 1, d) for d in (1, 11, 3)] + [None],
    "smoker": [False, True, False, None],
    "same": [7.5] * 4,
}
TERMS = {  # of row 0 with each other row
    "age": [1, 0.25, np.nan],
    "city": [1, 0, np.nan],
    "grade": [1, 1 / 3, 0],
    "seen": [1, 0.2, np.nan],
    "smoker": [1, 0, np.nan],
    "same": [0, 0, 0],
}
ORDERED = pd.CategoricalDtype(LEVELS, ordered=True)
TABLES = [
    pd.DataFrame(COLUMNS).astype({"grade": ORDERED}),
    pd.DataFrame(COLUMNS)
    .convert_dtypes()
    .astype({"grade": ORDERED, "seen": "M8[ns]", "city": "category"}),
    pl.DataFrame(COLUMNS, schema_overrides={"grade": pl.Enum(LEVELS), "city": pl.Categorical}),
]


def mean(w=(1,) * 6, **changed):
    terms = np.array(list((TERMS | changed).values())).T
    return np.nansum(terms * w, axis=1) / (~np.isnan(terms) * w).sum(axis=1)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, mean()),
        ({"w": np.arange(6.0)}, mean(np.arange(6))),
        ({"kinds": {"smoker": "asymmetric"}}, mean(smoker=[1, np.nan, np.nan])),
        (
            {"kinds": {"smoker": "asymmetric"}, "w": np.arange(6)},
            mean(np.arange(6), smoker=[1, np.nan, np.nan]),
        ),
        ({"kinds": {"age": "nominal"}}, mean(age=[1, 1, np.nan])),
        ({"kinds": {"age": "ordinal"}}, mean(age=[1, 0.5, np.nan])),
        ({"ranges": {"age": 20}}, mean(age=[1, 0.5, np.nan])),
        ({"ranges": {"seen": datetime.timedelta(20)}}, mean(seen=[0.5, 0.1, np.nan])),
    ],
)
def test_by_hand(table, params, expected, backend):
    np.testing.assert_allclose(
        fm.cdist(table, None, "gower", **params)[0, 1:], expected, rtol=1e-14
    )


def test_a_list_of_mixed_rows():
    assert fm.pdist([[0, "a", True], [4, "a", False], [1, None, True]], "gower").tolist() == [
        2 / 3,
        1 / 8,
        7 / 8,
    ]


def test_no_comparable_column_is_nan(backend):
    assert np.isnan(fm.pdist([[1, np.nan], [np.nan, 2]], "gower"))
    assert np.isnan(fm.pdist([[0], [0]], "gower", kinds=["asymmetric"]))


def test_fitted_ranges_do_not_move_with_the_batch(backend):
    metric = fm.Metric("gower").fit(pd.DataFrame({"age": [20, 60]}))
    assert fm.cdist([[30]], [[20]], metric) == 0.25
    assert fm.cdist([[30], [200]], [[20]], metric).tolist() == [[0.25], [1]]


@pytest.mark.parametrize("kind", ["nominal", "ordinal"])
def test_an_unseen_category_matches_only_itself(kind):
    metric = pickle.loads(pickle.dumps(fm.Metric("gower", kinds=[kind]).fit([["a"], ["b"], ["c"]])))
    assert fm.cdist([["x"]], [["x"], ["y"], ["a"], ["c"]], metric).tolist() == [[0, 1, 1, 1]]


def test_nanoseconds_and_wide_integers_keep_their_digits():
    stamps = 1_700_000_000 * 10**9 + np.array([0, 1, 4])
    for column in stamps, pd.to_datetime(stamps, utc=True):
        np.testing.assert_allclose(fm.pdist(pd.DataFrame({"t": column}), "gower"), [0.25, 1, 0.75])


def test_searches_and_groups():
    table = TABLES[0]
    assert fm.knn(table, k=1, metric="gower").indices[:, 0].tolist() == [3, 3, 0, 0]
    assert fm.classify(table, table, list("abab"), "nearest", "gower").tolist() == list("abaa")


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"kinds": {"smokr": "asymmetric"}}, ValueError, "'smoker'"),
        ({"kinds": {"age": "big"}}, ValueError, "kind must be"),
        ({"kinds": ["nominal"]}, ValueError, "6 columns"),
        ({"kinds": {"city": "numeric"}}, TypeError, "'city' is taken as numbers"),
        ({"kinds": {"city": "asymmetric"}}, TypeError, "'city' holds text"),
        ({"ranges": {"age": -1}}, ValueError, "range of 'age'"),
    ],
)
def test_refuses(params, error, message):
    with pytest.raises(error, match=message):
        fm.pdist(TABLES[0], "gower", **params)


def test_levels_that_only_one_table_has():
    def sizes(values, levels):
        return pd.DataFrame({"size": pd.Categorical(values, levels, ordered=True)})

    short, full = sizes(["S"], ["S", "M"]), sizes(["S", "M", "L"], ["S", "M", "L"])
    assert fm.cdist(short, full, "gower").tolist() == [[0, 0.5, 1]]
    assert fm.cdist(pd.DataFrame({"size": ["S", "?"]}), full, "gower").tolist() == [
        [0, 0.5, 1],
        [1, 1, 1],
    ]


def test_ranges_in_a_series_go_by_name():
    table = pd.DataFrame({"a": [0, 1], "b": [0, 10]})
    assert fm.pdist(table, "gower", ranges=pd.Series({"b": 20, "a": 2})) == 0.5
