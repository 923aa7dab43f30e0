import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastmetric as fm
from tests.samples import assert_same

frames = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


@frames
def test_columns_are_matched_by_name(frame):
    first, second = frame({"a": [1], "b": [5]}), frame({"b": [5], "a": [1]})
    assert fm.cdist(first, second) == 0
    assert fm.cdist(first, frame({"x": [1], "y": [5]})) == 0
    assert fm.classify(second, frame({"a": [1, 5], "b": [5, 1]}), ["near", "far"]) == "near"
    with pytest.raises(ValueError, match="'b' at position 0, not 1"):
        fm.cdist(first, frame({"b": [5], "c": [1]}))


@frames
def test_a_fitted_metric_remembers_the_names(frame):
    metric = pickle.loads(
        pickle.dumps(fm.Metric("seuclidean").fit(frame({"a": [0, 1, 2], "b": [0, 9, 18]})))
    )
    assert fm.pdist(frame({"b": [0, 0], "a": [0, 3]}), metric) == 3


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(
            {"a": pd.array([1, 4, None], "Int64"), "b": pd.array([2.5, 6.5, 0], "Float64")}
        ),
        pd.DataFrame({"a": [1, 4, None], "b": [2.5, 6.5, 0]}).convert_dtypes(
            dtype_backend="pyarrow"
        ),
        pd.DataFrame({"a": [1, 4, pd.NA], "b": pd.Categorical([2.5, 6.5, 0])}),
        pd.DataFrame([[1, 2.5, True], [4, 6.5, True], [None, 0, True]], columns=["a", "a", 0]),
        pl.DataFrame({"a": [1, 4, None], "b": [2.5, 6.5, 0], "c": [True, True, None]}),
    ],
)
def test_nullable_columns(table):
    assert_same(fm.pdist(table), np.array([5, np.nan, np.nan]))


@frames
def test_wide_integers_stay_exact(frame):
    table = frame({"id": [2**60, 2**60 + 3], "x": [0.0, 4.0]})
    assert fm.pdist(table) == 5
    assert fm.pdist(table, "hamming_count") == 2


@frames
def test_symbols_in_columns_of_any_type(frame):
    table = frame({"text": ["a", "a", None], "number": [1, 2, 2], "flag": [True] * 3})
    assert fm.pdist(table, "hamming_count").tolist() == [1, 2, 1]
    assert fm.pdist(table, "hamming_count", missing=np.nan).tolist() == [1, 1, 0]


@frames
def test_text_is_named_and_points_to_gower(frame):
    with pytest.raises(TypeError, match="X's column 'city' holds text.*gower"):
        fm.pdist(frame({"age": [1, 2], "city": ["a", "b"]}))


def test_series_as_labels():
    for labels in (
        pl.Series(["b", "a", "b"], dtype=pl.Categorical),
        pd.Series(["b", "a", "b"], dtype="string"),
    ):
        assert fm.group_distances(np.eye(3), labels).groups.tolist() == ["a", "b"]


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match="collect"):
        fm.pdist(pl.LazyFrame({"a": [1]}))


def test_parameters_with_names_are_matched_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=list("abc"))
    turned, w = frame[list("cab")], pd.Series({"a": 1.0, "b": 0.0, "c": 5.0})
    for name, params in ("euclidean", {"w": w}), ("mahalanobis", {"cov": frame.cov()}):
        plain = {key: value.to_numpy() for key, value in params.items()}
        metric = pickle.loads(pickle.dumps(fm.Metric(name, **params)))
        assert_same(fm.pdist(turned, metric), fm.pdist(frame.to_numpy(), name, **plain))
    with pytest.raises(TypeError, match="give a pandas Series"):
        fm.pdist(frame, w=dict(w))
    both = frame.mean(), frame.cov(), turned.mean(), turned.cov()
    assert fm.gaussian_distance(*both, "jeffreys") < 1e-14


@pytest.mark.parametrize("name", ["collect", "column_names", "columns"])
def test_any_name_will_do_for_a_column(name):
    assert fm.pdist(pd.DataFrame({name: [0, 3], "b": [0, 4]})) == 5


def test_nullable_bools_as_labels_stay_bools():
    labels = pd.array([True, False], "boolean")
    assert fm.classify([[0]], [[0], [9]], pd.Series(labels), "nearest").tolist()[0] is True
