from fractions import Fraction

import numpy as np
import pytest
from rdkit import DataStructs
from scipy.spatial import distance

import fastmetric as fm
from tests.samples import assert_right, assert_same, cases


def rows_with(a, b, c, d):
    return [[1] * (a + b) + [0] * (c + d)], [[1] * a + [0] * b + [1] * c + [0] * d]


@pytest.mark.parametrize(
    ("name", "expected", "empty"),
    [
        ("jaccard", Fraction(5, 8), 1),
        ("russellrao", Fraction(5, 12), 0),
        ("matching", Fraction(3, 4), 1),
        ("sokalmichener", Fraction(3, 4), 1),
        ("dice", Fraction(10, 13), 1),
        ("czekanowski", Fraction(10, 13), 1),
        ("sorensen", Fraction(10, 13), 1),
        ("rogerstanimoto", Fraction(3, 5), 1),
        ("sokalsneath", Fraction(5, 11), 1),
        ("hamann", Fraction(1, 2), 1),
        ("phi", 3 / 35**0.5, np.nan),
        ("yule", Fraction(9, 11), 1),
    ],
)
def test_each_is_one_correctly_rounded_division(name, expected, empty, backend):
    for counts, value in ((5, 2, 1, 4), expected), ((0, 0, 0, 3), empty):
        for w in None, np.full(sum(counts), 2.0**900):
            x, y = rows_with(*counts)
            tolerance = 1e-15 * (name == "phi")
            for suffix, right in ("similarity", value), ("distance", 1 - value):
                got = fm.cdist(x, y, f"{name}_{suffix}", w=w)
                np.testing.assert_allclose(got, float(right), rtol=tolerance)


def test_tversky(backend):
    def value(*counts, **params):
        return fm.cdist(*rows_with(*counts), "tversky_similarity", **params).item()

    assert value(5, 2, 1, 4, alpha=0.5, beta=2) == 5 / 8
    assert value(0, 0, 0, 4, alpha=0.5, beta=2) == 1
    assert value(0, 2, 0, 4, alpha=0, beta=2) == 0


def test_any_non_zero_number_is_one(backend):
    assert fm.pdist(np.uint8([[255, 0, 255, 0], [255, 255, 0, 0]]), "dice") == 0.5
    assert fm.pdist([[2**63 + 1, 0], [-1e-300, 0]], "jaccard") == 0


def test_every_length(compiled):
    flags = np.random.default_rng(0).random((4, 4200)) < 0.5
    flags[0], flags[1] = True, False
    differ = np.cumsum(flags[:, None] != flags, axis=2, dtype=np.int32)
    for length in range(1, 4201):
        bits = fm.Bits(flags[:, :length])
        assert (fm.cdist(bits, bits, "hamming_count") == differ[..., length - 1]).all()
        assert fm.paired(bits[0], bits[2], "hamming_count") == differ[0, 2, length - 1]


@pytest.mark.parametrize("name", ["hamming_count", "jaccard", "phi_similarity", "yule"])
def test_very_long_rows(name, compiled):
    x = np.random.default_rng(1).random((7, 140_001)) < np.linspace(0.1, 1.1, 7)[:, None]
    assert_same(fm.cdist(x, x, name), fm.reference.cdist(x, x, name))


@cases(lambda case: case.name not in ("haversine", "dot_distance"))
def test_bits_give_what_their_array_would(case, backend):
    x, y = np.random.default_rng(2).random((2, 45, 37)) < 0.4
    x[0] = y[0] = False
    metric = case.metric(37)
    values = fm.cdist(fm.Bits(x), fm.Bits(y), metric)
    assert_same(values, fm.cdist(x, y, metric))
    assert_right(case, values, fm.reference.cdist(x * 1.0, y * 1.0, metric))
    assert_right(case, fm.cdist(fm.Bits(x), y * 1.0, metric), values)
    assert_right(case, fm.paired(fm.Bits(x), y, metric), values.diagonal())


@pytest.mark.parametrize(
    "name", "dice hamming jaccard rogerstanimoto russellrao sokalsneath yule".split()
)
def test_agrees_with_scipy(name, backend):
    rng = np.random.default_rng(3)
    x = rng.random((30, 70)) < 0.3
    for params in {}, {"w": rng.random(70)}:
        expected = distance.pdist(x, name, **params)
        np.testing.assert_allclose(fm.pdist(x, name, **params), expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("name", "params"),
    [("Tanimoto", {}), ("Dice", {}), ("Cosine", {}), ("Tversky", {"alpha": 0.2, "beta": 0.7})],
)
def test_agrees_with_rdkit(name, params, fingerprints, compiled):
    bulk = getattr(DataStructs, f"Bulk{name}Similarity")
    expected = [bulk(one, fingerprints, *params.values()) for one in fingerprints[:60]]
    bits = fm.Bits.from_rdkit(fingerprints)
    values = fm.cdist(bits[:60], bits, f"{name}_similarity", **params)
    np.testing.assert_allclose(values, expected, rtol=1e-15 * bool(params))


@pytest.mark.parametrize("dtype", "bBhHiIqQfd")
def test_a_count_in_any_safe_type(dtype, backend):
    x = np.random.default_rng(4).random((80, 127)) < np.linspace(0, 1, 80)[:, None]
    assert_same(
        fm.cdist(x, None, "hamming_count", dtype=dtype), (x[:, None] != x).sum(2).astype(dtype)
    )


@pytest.mark.parametrize(("dtype", "features"), [("i1", 128), ("u1", 256), ("u2", 65536)])
def test_a_count_that_could_wrap_is_refused(dtype, features):
    with pytest.raises(ValueError, match="may not fit"):
        fm.pdist(np.zeros((2, features), bool), "hamming_count", dtype=dtype)
