import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.cluster import contingency_matrix

import fastmetric as fm
from tests.samples import assert_same

X = (0, 1, 2, 1, 2, 1)


def test_textbook_tables(backend):
    ys = (1, 0, 2, 1, 0, 1), (2, 0, 0, 0, 0, 2)
    tables = [[0, 1, 0], [1, 2, 0], [1, 0, 1]], [[0, 0, 1], [2, 0, 1], [2, 0, 0]]
    for y, table in zip(ys, tables):
        assert_same(fm.contingency(X, y, y_categories=range(3)).counts, np.int64(table))
    assert_same(fm.pairwise_contingency([X], ys).counts, np.int32([tables]))


LABELS = {
    "small": lambda c: c % 20,
    "negative bytes": lambda c: (c % 256).astype(np.int8),
    "top of uint64": lambda c: np.uint64(2**64 - 1) - (c % 9).astype(np.uint64),
    "far apart": lambda c: c % 30 * 10**15 - 2**62,
    "one stray": lambda c: np.where(np.arange(len(c)) == 4097, -(2**63), c % 5),
    "one just outside": lambda c: np.where(np.arange(len(c)) == 4097, 5, c % 5),
    "many": lambda c: c,
    "swapped": lambda c: (c % 7).astype(">i4"),
    "strided": lambda c: np.repeat(c % 7, 2)[::2],
    "bools": lambda c: c % 2 == 0,
    "floats": lambda c: (c % 9 - 4) * 0.1 * np.sign(c - 99),
    "text": lambda c: np.char.add("label", (c % 11).astype(str)),
    "objects": lambda c: (c % 11).astype(str).astype(object),
    "categorical": lambda c: pd.Series(pd.Categorical(c % 6, categories=[9, 5, 4, 3, 2, 1, 0])),
}


@pytest.mark.filterwarnings("ignore:Clustering metrics")
@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize("other", ["small", "many"])
def test_agrees_with_scikit_learn(kind, other, backend, small_cells, monkeypatch):
    monkeypatch.setattr("fastmetric.operands.symbols.PIECE", 5000)
    first, second = np.random.default_rng(0).integers(1500, size=(2, 20_000))
    x, y = LABELS[kind](first), LABELS[other](second)
    table = fm.contingency(x, y, threads=3)
    assert_same(table.counts, contingency_matrix(x, y))
    np.testing.assert_array_equal(table.x_categories, np.unique(x))
    assert_same(fm.contingency(y, x, sparse=True).counts.toarray(), table.counts.T)


@pytest.mark.parametrize(
    "x",
    [
        [2.0, np.nan, 1.0, -np.nan],
        ["b", None, "a", np.nan],
        pd.Categorical(["b", None, "a", None]),
        pd.array([2**62 + 1, None, 2**62, None], "Int64"),
        np.ma.masked_equal([2, 9, 1, 9], 9),
        np.array(["2021", "NaT", "2020", "NaT"], "M8[Y]"),
    ],
)
def test_missing_labels_come_last(x, backend):
    table = fm.contingency(x, [0, 0, 1, 1])
    assert table.counts.tolist() == [[0, 1], [1, 0], [1, 1]]
    assert pd.isna(table.x_categories).tolist() == [False, False, True]


def test_labels_are_compared_exactly(backend):
    labels = (2**63, 2**63 + 1, -1)
    assert fm.contingency(labels, labels).x_categories.tolist() == sorted(labels)
    assert fm.contingency([1, "1", 1.0], [0, 0, 0]).counts.tolist() == [[2], [1]]


def test_given_categories_keep_their_order():
    table = fm.contingency(["a", "b", None], [True] * 3, x_categories=["c", "b", "a"])
    assert table.counts.tolist() == [[0, 0], [0, 1], [0, 1], [0, 1]]


def test_no_labels():
    assert fm.contingency([], []).counts.shape == (0, 0)


@pytest.mark.parametrize("symbols", [2, 5, 20, 21, 40])
def test_pairwise_tables(symbols, backend, small_cells):
    rng = np.random.default_rng(symbols)
    x, y = rng.integers(symbols, size=(2, 23, 131)) * 3
    hot_x, hot_y = np.eye(symbols, dtype=np.int32)[np.array([x, y]) // 3]
    tables = fm.pairwise_contingency(x, y[:17].astype(float), threads=2)
    assert_same(tables.counts, np.einsum("ika,jkb->ijab", hot_x, hot_y[:17]))
    assert tables.x_categories.tolist() == list(range(0, 3 * symbols, 3))


def test_bits_always_give_two_by_two(backend):
    x, y = [1] * 7 + [0] * 5, [1] * 5 + [0, 0, 1] + [0] * 4
    assert fm.pairwise_contingency(fm.Bits([x, y])).counts[0, 1].tolist() == [[4, 1], [2, 5]]
    assert fm.pairwise_contingency([[True]]).counts.tolist() == [[[[0, 0], [0, 1]]]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fm.contingency([1], [1, 2]), ValueError, "same length"),
        (lambda: fm.contingency([[1]], [1]), ValueError, "vector"),
        (lambda: fm.contingency([1, 7], [1, 2], x_categories=[1]), ValueError, "7 is not among x_"),
        (lambda: fm.contingency([1], [1], y_categories=[1, 1]), ValueError, "distinct"),
        (lambda: fm.pairwise_contingency([["a"]], categories=["b"]), ValueError, "'a' is not"),
        (lambda: fm.contingency(*[np.arange(10**6)] * 2), MemoryError, "sparse=True"),
    ],
)
def test_refuses(call, error, message):
    with pytest.raises(error, match=message):
        call()
