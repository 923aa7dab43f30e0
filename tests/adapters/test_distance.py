"""fastmetric.distance differs from SciPy only where the manual says that it does."""

import inspect

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import distance as theirs

from fastmetric import distance as ours
from tests.samples import run_python

BINARY = "dice jaccard rogerstanimoto russellrao sokalsneath yule".split()
REAL = """braycurtis canberra chebyshev cityblock correlation cosine euclidean hamming minkowski
sqeuclidean""".split()


def test_the_same_names_and_parameters():
    assert sorted(ours.__all__) == sorted(theirs.__all__)
    for name in ours.__all__:
        mine, other = (
            inspect.signature(getattr(m, name)).parameters.values() for m in (ours, theirs)
        )
        assert [(p.name, p.kind, p.default) for p in mine] == [
            (p.name, p.kind, p.default) for p in other
        ]


def test_scipy_is_never_imported():
    code = """
        import sys
        from fastmetric import distance as d
        d.squareform(d.pdist(np.eye(3), "jaccard")), d.cosine([1], [2])
        d.directed_hausdorff([[1]], [[2]])
        print("scipy" in sys.modules)
    """
    assert run_python(code) == "False"


@st.composite
def problems(draw):
    """A metric, two small tables with many zero, constant and equal rows, and perhaps weights."""
    name, features = (
        draw(st.sampled_from(BINARY + REAL + ["jensenshannon"])),
        draw(st.integers(1, 5)),
    )
    dtype = draw(st.sampled_from("?bBiqfd"))
    low, high = (0, 1) if name in BINARY else (0 if dtype == "B" or name[:2] == "je" else -3, 3)
    x, y = draw(arrays(int, (2, 3, features), elements=st.integers(low, high))).astype(dtype)
    params = {"p": draw(st.sampled_from([0.5, 1, 3, np.inf]))} if name == "minkowski" else {}
    if name != "jensenshannon" and draw(st.booleans()):
        params["w"] = draw(arrays(float, features, elements=st.sampled_from([0.5, 1, 4])))
    return name, x, y, params


def listed_differences(name, x, y, expected):
    """SciPy's matrix with the deliberate differences applied."""
    if name in ("dice", "sokalsneath"):
        expected[np.ix_(~x.any(axis=1), ~y.any(axis=1))] = 0
    if name == "correlation":
        expected[np.ptp(x * 1.0, axis=1) == 0] = expected[:, np.ptp(y * 1.0, axis=1) == 0] = np.nan
    if name == "jensenshannon":
        expected[np.isnan(expected)] = 0
        expected[~x.any(axis=1)] = expected[:, ~y.any(axis=1)] = np.nan
    return expected


@pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")
@given(problems())
def test_differs_only_as_listed(problem):
    name, x, y, params = problem
    reference = name if name != "dice" or not params else theirs.dice
    expected = listed_differences(
        name, x, y, theirs.cdist(x * np.ones(1), y * np.ones(1), reference, **params)
    )
    tolerance = {"rtol": 1e-12, "atol": 1e-7 if name == "jensenshannon" else 1e-14}
    np.testing.assert_allclose(ours.cdist(x, y, name, **params), expected, **tolerance)
    np.testing.assert_allclose(
        ours.pdist(np.vstack([x, y]), name, **params)[2:5], expected[0], **tolerance
    )
    if name != "sokalsneath" or x[0].any() or y[0].any():
        value = getattr(ours, name)(x[0], y[0], **params)
        np.testing.assert_allclose(
            value, np.array(expected[0, 0], type(value)), rtol=1e-12, atol=tolerance["atol"]
        )


@pytest.mark.parametrize("name", BINARY)
def test_fractions_are_fuzzy_bits_and_masks_are_not(name):
    u, v = np.array([[0.2, 0.9, 0, 1], [0.5, 0.1, 0.3, 1]])
    assert getattr(ours, name)(u, v) == pytest.approx(getattr(theirs, name)(u, v), 1e-14)
    assert ours.cdist([u], [v], name) == pytest.approx(theirs.cdist([u], [v], name), 1e-14)
    halves = u.astype(np.float16), v.astype(np.float16)
    assert getattr(ours, name)(*halves) == getattr(ours, name)(*np.float64(halves))
    masks = np.uint8([[255, 0, 255, 0], [255, 255, 0, 0]])
    assert getattr(ours, name)(*masks) == getattr(theirs, name)(*masks > 0)


def test_the_right_number_where_scipy_has_another():
    assert ours.euclidean(np.uint8([10, 200]), np.uint8([13, 196])) == 5
    assert ours.hamming(np.int64([2**53, 7]), np.int64([2**53 + 1, 7])) == 0.5
    assert ours.minkowski([3000, 4000], [0, 0], 100) == pytest.approx(4000.0000000000128, 1e-14)
    assert ours.jensenshannon([0.1, 0.2, 0.7], 3 * np.array([0.1, 0.2, 0.7])) < 1e-7
    assert ours.sqeuclidean([3j], [4]) == 25
    assert np.isnan(ours.chebyshev([np.nan, 2, 3], [1, 2, 3]))
    with pytest.raises(ValueError, match="one length"):
        ours.euclidean([1, 2, 3], [1])


@pytest.mark.parametrize("name", ["euclidean", "sqeuclidean", "minkowski"])
def test_stacks_of_vectors(name):
    u = np.random.default_rng(0).random((5, 2, 4))
    expected = [[getattr(theirs, name)(a, b) for a, b in zip(rows, u[0])] for rows in u]
    np.testing.assert_allclose(getattr(ours, name)(u, u[0]), expected, rtol=1e-14)


def test_directed_hausdorff_prunes_to_the_same_answer():
    u, v = np.random.default_rng(1).integers(200, size=(2, 5000, 2))
    assert ours.directed_hausdorff(u, v) == theirs.directed_hausdorff(u, v)
    assert np.isnan(ours.directed_hausdorff([[0], [np.nan]], [[1]])[0])


def test_hausdorff_matches_frames_by_name():
    frame = pd.DataFrame({"a": [0, 1], "b": [5, 9]})
    assert ours.directed_hausdorff(frame, frame[["b", "a"]])[0] == 0


def test_correlation_that_is_not_centred():
    x = np.random.default_rng(0).random((4, 3))
    found = ours.pdist(x, ours.correlation, centered=False)
    assert found == pytest.approx(theirs.pdist(x, theirs.correlation, centered=False))


def test_mahalanobis_keeps_float32():
    value = ours.mahalanobis(*np.float32([[0, 0], [3, 4]]), np.eye(2, dtype=np.float32))
    assert (type(value), value) == (np.float32, 5)
