import math

import numpy as np
import pytest

import fastmetric as fm
from tests.samples import assert_right, of_kind

U, V = (0, 0, 1, 2, 2, 1, 0), (0, 0, 1, 1, 2, 0, 3)
NAN = math.nan
KNOWN = [
    # From E. Janoušová's lectures "Analýza a klasifikace dat" (Masaryk University, 2015).
    ((0, 1, 2, 1, 2, 1), (1, 0, 2, 1, 0, 1), "hamming_count", {}, 3),
    ((0, 1, 2, 1, 2, 1), (1, 0, 2, 1, 0, 1), "matching_count_similarity", {}, 3),
    ((0, 1, 2, 1, 2, 1), (1, 0, 2, 1, 0, 1), "categorical_tanimoto_similarity", {}, 1 / 2),
    ((0, 1, 2, 1, 2, 1), (2, 0, 0, 0, 0, 2), "categorical_tanimoto_similarity", {}, 0),
    ((0, 1, 1, 0, 1), (1, 0, 0, 0, 1), "hamming_count", {}, 3),
    ((1, 1, 1, -1, 1), (1, -1, 1, -1, -1), "hamming_count", {}, 2),
    # Values that tell similar formulas apart, and edges.
    (U, V, "categorical_russellrao_similarity", {}, 2 / 7),
    (U, V, "categorical_tanimoto_similarity", {}, 2 / 5),
    (U, V, "matching_similarity", {}, 4 / 7),
    (U, V, "hamming", {"missing": 0}, 1 / 3),
    (U, V, "hamming", {"missing": 3.0, "w": (1, 1, 1, 4, 1, 2, 9)}, 6 / 10),
    ((0, 0), (0, 0), "categorical_tanimoto_similarity", {}, 1),
    ((0, 9), (0, 1), "categorical_tanimoto_similarity", {"missing": 9}, 1),
    ((9, 9), (0, 1), "categorical_tanimoto_similarity", {"missing": 9}, NAN),
    ((9, 9), (0, 1), "hamming_count", {"missing": 9}, 0),
    ((1, 2), (1, 3), "hamming", {"w": (0, 0)}, NAN),
    ((NAN, 1), (NAN, 1), "hamming", {}, 0.5),
    ((NAN, 1, 2), (NAN, 1, 3), "hamming", {"missing": NAN}, 0.5),
    ((NAN, 1, 2), (NAN, 1, 3), "hamming", {"missing": 2}, 0.5),
    ((0.0, 1.5), (-0.0, 1.5), "hamming", {}, 0),
    (np.float32([-99.9, 1]), np.float32([2, 1]), "hamming", {"missing": -99.9}, 0),
    (("a", "", "c"), ("a", "", "cc"), "categorical_tanimoto_similarity", {}, 0.5),
    (("a", None, 1, 0), ("a", None, 1.0, 2), "hamming", {}, 0.5),
    (("a", "", 0), ("b", "x", 0), "hamming", {"missing": ""}, 0.5),
    ((2**53, 7), (2**53 + 1, 7), "hamming", {}, 0.5),
    ((2**70, 7), (2**70 + 1, 7), "hamming", {}, 0.5),
    (np.int64([2**53 + 1, 7]), np.float64([2**53, 7]), "hamming", {}, 0.5),
    (np.int64([-1, 7]), np.uint64([2**64 - 1, 7]), "hamming", {}, 0.5),
    (np.int8([-1, 7]), np.uint8([255, 7]), "hamming", {}, 0.5),
]


@pytest.mark.parametrize(("x", "y", "name", "params", "expected"), KNOWN)
@pytest.mark.parametrize("copies", [1, 100])
def test_known_value(x, y, name, params, expected, copies, backend):
    xs, ys = (np.tile(v, (copies, 1)) if hasattr(v, "dtype") else [v] * copies for v in (x, y))
    for output in fm.cdist, fm.paired:
        np.testing.assert_array_equal(output(xs, ys, name, **params), expected)


ALPHABETS = {
    "two": np.int8([-1, 1]),
    "letters": np.frombuffer(b"\x00\x03ACGT", np.uint8),
    "all bytes": np.arange(-128, 128).astype(np.int8),
    "swapped": np.arange(0, 3000, 3).astype(">i2"),
    "hashes": np.r_[
        np.uint64([0, 3]), np.random.default_rng(0).integers(2**64, size=9, dtype="u8")
    ],
    "many hashes": np.random.default_rng(0).integers(-(2**63), 2**63, 6000),
    "floats": np.float32([0, -0.0, 0.1, 3, np.inf, np.nan, -np.nan]),
    "many floats": np.random.default_rng(0).random(6000),
    "text": np.array(["", "a", "abcde", "abcdf"]),
    "long text": np.array(["", "a", "ab"], np.dtypes.StringDType()),
    "objects": np.array([0, "", "a", 3, 3.0, None, np.nan, 2**70], object),
    "dates": np.array(["2020-01-01", "1970-01-01", "NaT"], "M8[D]"),
}


@of_kind("categorical")
@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_every_kind_of_symbol(case, alphabet, compiled):
    symbols, metric = ALPHABETS[alphabet], case.metric(70)
    x = symbols[np.random.default_rng(1).integers(len(symbols), size=(100, 70))]
    x[1, :40] = x[0, :40]
    if "missing" in case.given and symbols.dtype.kind in "UTM":
        metric = fm.Metric(case.name, **case.params(70) | {"missing": symbols[1]})
    expected = fm.reference.cdist(x[:6], x, metric)
    assert_right(case, fm.cdist(x, None, metric)[:6], expected)
    assert_right(case, fm.cdist(x[:6], x, metric), expected)


def test_long_rows_of_many_planes(compiled):
    x = np.random.default_rng(2).integers(0, 7, (5, 70_001))
    values = fm.cdist(x, None, "hamming_count", missing=6)
    assert (values == ((x[:, None] != x) & (x[:, None] != 6) & (x != 6)).sum(axis=2)).all()


def test_text_against_numbers_is_refused():
    with pytest.raises(TypeError, match="XA holds text and XB holds numbers"):
        fm.cdist(np.array([["1"]]), [[1]], "hamming")


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, float, object])
def test_zero_as_the_missing_symbol(backend, dtype):
    x, y = np.array([[[1, 2, 0, 0]], [[1, 3, 0, 0]]], dtype)
    assert fm.cdist(x, y, "categorical_tanimoto_similarity", missing=0) == 0.5


def test_a_missing_symbol_is_found_in_widened_floats(backend):
    x = np.float32([[1, -99.9], [1, 5]])
    for rows in x, x.astype(float):
        assert fm.cdist(rows[:1], rows[1:].astype(float), "hamming", missing=-99.9) == 0


def test_symbols_that_can_never_match_are_refused():
    text = np.array([["1", "2"]], object)
    with pytest.raises(TypeError, match="no symbol"):
        fm.cdist(text, [[1, 2]], "hamming")
    with pytest.raises(TypeError, match="missing holds"):
        fm.cdist(text, metric="hamming", missing=-1)
