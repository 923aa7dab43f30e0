"""Awkward arrays and parameters at every public function.

The compiled kernels must do as the NumPy back end does: give its values, or its clear error.
"""

import dataclasses
import inspect

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastmetric as fm
from fastmetric import distance
from fastmetric import sklearn as ours
from fastmetric.engine import backends
from fastmetric.groups.methods import METHODS
from tests.samples import CASES

ROUNDS = 120
DTYPES = "d d d d f f e g ? b B h I q Q >d >f >i D U3 O".split()
SPECIAL = [0.0, -0.0, np.nan, np.inf, -np.inf, 1e-150, 1e150]
ODD = [None, -1, 0, 1, 2.5, np.nan, np.inf, 2**70, "x", [], [1, 2], np.eye(2), 1j, {}]


def unaligned(array):
    raw = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    raw[...] = array
    return raw


HOLDERS = [
    *[np.asarray] * 4,
    np.asfortranarray,
    np.ndarray.tolist,
    unaligned,
    sparse.coo_array,
    pd.DataFrame,
    fm.Bits,
    lambda a: np.repeat(a, 2, axis=-1)[::-1, ..., ::2],
    lambda a: np.broadcast_to(a[:1], a.shape),
    lambda a: np.ma.masked_array(a, np.arange(a.size).reshape(a.shape) % 11 == 3),
]


class Draw:
    """Arguments that mostly fit together, so that most calls get past the checks."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.case = self.pick(CASES)
        self.n, self.m = self.pick([0, 1, 2, 7, 13, 33]), self.pick([1, 3, 9, 17, 65])
        self.p = self.case.features(self.pick([0, 1, 2, 3, 8, 17, 33, 130]))
        self.dtype = self.pick(DTYPES)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def seldom_odd(self, value):
        return self.pick(ODD) if self.rng.random() < 0.03 else value

    def held(self, array):
        try:
            with np.errstate(all="ignore"):
                array = array.astype(self.dtype if self.rng.random() < 0.8 else self.pick(DTYPES))
            return self.seldom_odd(self.pick(HOLDERS)(array))
        except TypeError, ValueError, IndexError:  # that container cannot hold that array
            return array

    def values(self, n):
        rows = self.case.rows(n, max(self.p, 1), self.rng.integers(99))[:, : self.p] * 1.0
        if self.case.definition.kind != "binary" and self.rng.random() < 0.3:
            rows = np.abs(np.round(rows * 3))
        if self.rng.random() < 0.3:
            rows[self.rng.random(rows.shape) < 0.03] = self.pick(SPECIAL)
        return rows

    def rows(self, n):
        return self.held(self.values(n))

    def vector(self):
        return self.held(self.values(1)[0])

    def labels(self, n):
        return self.held(self.rng.integers(3, size=n) * self.pick([1, 1, -7, 2.0**40]))

    def metric(self):
        params = {k: self.seldom_odd(v) for k, v in self.case.params(self.p).items()}
        return {"metric": self.case.name, **params}

    def engine(self):
        dtype = self.seldom_odd(self.pick([None, None, np.float64, np.uint16]))
        return {"dtype": dtype, "threads": self.seldom_odd(2), **self.metric()}

    def method(self):
        name = self.pick(METHODS)
        k = self.seldom_odd(self.pick([1, 2, 5]) if name[:2] in ("k_", "vo") else None)
        return {"method": name, "k": k, **(self.metric() if METHODS.index(name) < 10 else {})}

    def two(self):
        return self.rows(self.n), self.rows(self.m)

    def grouped(self):
        return self.rows(self.m), self.labels(self.m)

    def square(self):
        return self.held(fm.squareform(self.rng.random(self.m * (self.m - 1) // 2) * 9))

    def gaussian(self):
        root = self.rng.normal(size=(self.n, self.p))
        return self.vector(), self.held(root.T @ root)


CALLS = {
    "cdist": lambda d: fm.cdist(*d.two(), **d.engine()),
    "pdist": lambda d: fm.pdist(d.rows(d.m), **d.engine()),
    "paired": lambda d: fm.paired(d.rows(d.m), d.rows(d.m), **d.engine()),
    "blocks": lambda d: [v for _, v in fm.blocks(*d.two(), memory=d.seldom_odd(999), **d.engine())],
    "knn": lambda d: fm.knn(*d.two(), k=d.seldom_odd(d.pick([1, 3])), **d.engine()).values,
    "within": lambda d: fm.within(*d.two(), threshold=d.seldom_odd(0.70123), **d.engine()),
    "Metric": lambda d: fm.cdist(*d.two(), fm.Metric(d.metric()["metric"]).fit(d.rows(65))),
    "squareform": lambda d: fm.squareform(d.pick([d.square, d.vector])()),
    "contingency": lambda d: fm.contingency(d.labels(d.m), d.labels(d.m)).counts,
    "pairwise_contingency": lambda d: fm.pairwise_contingency(d.labels((d.n, d.p))).counts,
    "set_distance": lambda d: fm.set_distance(*d.two(), **d.method()),
    "group_distances": lambda d: fm.group_distances(*d.grouped(), **d.method()).values,
    "distances_to_groups": lambda d: (
        fm.distances_to_groups(d.rows(d.n), *d.grouped(), **d.method()).values
    ),
    "classify": lambda d: len(fm.classify(d.rows(d.n), *d.grouped(), **d.method())),  # ties vary
    "silhouette": lambda d: fm.silhouette(*d.grouped(), **d.metric()),
    "gaussian_distance": lambda d: fm.gaussian_distance(
        *d.gaussian(), *d.gaussian(), d.pick(METHODS[10:])
    ),
    "scale": lambda d: fm.scale(d.rows(d.m), d.seldom_odd(d.pick(["std", "range", "zscore"]))),
    "to_similarity": lambda d: fm.to_similarity(d.square(), d.pick(["reciprocal", "ceiling"])),
    "to_distance": lambda d: fm.to_distance(d.square()),
    "check_axioms": lambda d: [v is None for v in fm.check_axioms(d.square())],
    "Bits": lambda d: d.pick([fm.Bits.from_packed, fm.Bits.from_ints, fm.Bits.from_hex])(
        d.pick([d.vector(), d.rows(d.n)]), d.seldom_odd(d.pick([5, 64]))
    ).unpack(),
    "distance": lambda d: _by_signature(d, distance),
    "sklearn": lambda d: _by_signature(d, ours),
}


def _by_signature(d, module):
    """Any function of an adapter, with arguments chosen by their names."""
    function = getattr(module, d.pick([name for name in module.__all__ if name.islower()]))
    makers = dict.fromkeys("u v p q V y".split(), d.vector)
    makers |= dict.fromkeys("labels labels_true labels_pred".split(), lambda: d.labels(d.m))
    makers |= dict.fromkeys("D d".split(), d.square) | {"VI": lambda: np.eye(d.p)}
    parameters = inspect.signature(function).parameters.values()
    needed = [v.name for v in parameters if v.default is v.empty and v.kind != v.VAR_KEYWORD]
    result = function(*(makers.get(name, lambda: d.rows(d.m))() for name in needed))
    if "argmin" in function.__name__:
        return np.shape(result)  # ties vary
    return list(result) if inspect.isgenerator(result) else result


def outcome(name, seed, backend):
    before = fm.backend()
    backends.use(backend)
    try:
        result = CALLS[name](Draw(seed))
    except (ValueError, TypeError, MemoryError) as error:
        return type(error), str(error)
    finally:
        backends.use(before)
    if dataclasses.is_dataclass(result):
        return [result.rows, result.cols, result.values]
    return result if isinstance(result, list) else [result]


def test_every_public_function_is_tried():
    functions = {name for name in fm.__all__ if inspect.isfunction(getattr(fm, name))}
    assert functions - set(CALLS) == {"backend", "backends", "list_metrics"}


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning", "ignore:Data was converted")
@pytest.mark.parametrize("name", CALLS)
def test_the_reference_s_value_or_its_error(name):
    answered = 0
    for seed in range(ROUNDS):
        compiled = fm.backends()[seed % (len(fm.backends()) - 1)]
        actual, expected = (outcome(name, seed, backend) for backend in (compiled, "numpy"))
        if isinstance(expected, tuple) or isinstance(actual, tuple):
            assert actual == expected, seed
            continue
        answered += 1
        for mine, theirs in zip(actual, expected, strict=True):
            mine, theirs = np.asarray(mine), np.asarray(theirs)
            assert (mine.dtype, mine.shape) == (theirs.dtype, theirs.shape), seed
            if mine.dtype.kind != "f":
                np.testing.assert_array_equal(mine, theirs, f"seed {seed}")
                continue
            # Composite results lose digits; the bounds of single values have tests of their own.
            tolerance = max(1e-7, 100 * np.finfo(mine.dtype).eps)
            np.testing.assert_allclose(mine, theirs, tolerance, tolerance, err_msg=f"seed {seed}")
    assert answered >= ROUNDS // 30
