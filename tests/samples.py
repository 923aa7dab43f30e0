"""Every metric of the registry with parameters to try, and rows that it accepts."""

import subprocess
import sys
import textwrap
from dataclasses import dataclass, field

import numpy as np
import pytest

import fastmetric as fm

REQUIRED = {"cutoff": 3.5, "sigma": 4.0, "eps": 0.7, "alpha": 0.3, "beta": 0.9}
VARIANTS = {
    "minkowski": [{"p": p} for p in (0.5, 1, 1.5, 3, 4, 7.5, 0.3, 2.7, np.inf)]
    + [{"p": 3, "w": ...}],
    "thresholded": [{"inner": "cityblock", "height": 2.5}],
    "chernoff": [{"s": 0.3}],
    "jensenshannon": [{"base": 2}],
    "tversky_similarity": [{"alpha": 0.5, "beta": 0.5}, {"alpha": 0, "beta": 1}],
}


@dataclass
class Case:
    """A metric, and parameters in which `...` stands for a weight per feature."""

    definition: object
    given: dict = field(default_factory=dict)

    def __str__(self):
        given = (key if value is ... else f"{key}={value}" for key, value in self.given.items())
        return "-".join([self.name, *given])

    @property
    def name(self):
        return self.definition.name

    def features(self, wanted):
        """As near the wanted number as the metric allows at a small cost."""
        if self.name == "haversine":
            return 2
        return min(wanted, 40) if "cov" in self.definition.parameters else wanted

    def params(self, features):
        params = {key: REQUIRED[key] for key in self.definition.parameters if key in REQUIRED}
        weights = np.random.default_rng(features).uniform(0.1, 3, features)
        weights[2::5] = 0
        return params | {k: weights if v is ... else v for k, v in self.given.items()}

    def rows(self, n, features, seed=0):
        rng = np.random.default_rng([seed, n, features])
        shape, kind = (n, self.features(features)), self.definition.kind
        if kind == "binary":
            return rng.random(shape) < rng.random((n, 1))
        if kind == "categorical":
            return rng.integers(0, 5, shape)
        if kind == "distribution" or self.name.startswith("ruzicka"):
            return rng.random(shape) * (rng.random(shape) < 0.97)
        if self.name == "haversine":
            return rng.uniform(-1, 1, shape) * [np.pi / 2, np.pi]
        rows = rng.normal(size=shape)
        if self.name == "dot_distance":
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        if self.name in ("nan_euclidean", "gower"):
            rows[rng.random(shape) < 0.1] = np.nan
        return rows

    def metric(self, features):
        """Fitted, so that a value depends on its two rows alone."""
        metric = fm.Metric(self.name, **self.params(self.features(features)))
        return metric.fit(self.rows(100, features, seed=99))


def _cases():
    for definition in fm.list_metrics():
        yield Case(definition)
        for given in VARIANTS.get(definition.name, []):
            yield Case(definition, given)
        if "w" in definition.parameters:
            yield Case(definition, {"w": ...})
        if "missing" in definition.parameters:
            yield Case(definition, {"missing": 3})
            if "w" in definition.parameters:
                yield Case(definition, {"missing": 3, "w": ...})


CASES = list(_cases())


def cases(keep=lambda case: True):
    return pytest.mark.parametrize("case", [case for case in CASES if keep(case)], ids=str)


def of_kind(*kinds):
    return cases(lambda case: case.definition.kind in kinds)


def assert_right(case, actual, expected, scale=1.0):
    """Within the promised bound. `scale` is |x| |y|, which bounds a dot product's error."""
    definition = case.definition
    single = actual.dtype == np.float32
    relative, absolute = (1e-5, 1e-5) if single else (1e-12, 1e-13)
    if case.name in ("hellinger", "matusita", "jensenshannon"):
        actual, expected = np.square(actual, dtype=float), np.square(expected, dtype=float)
    if case.name == "dot_similarity":
        absolute *= scale
    elif definition.kind != "distribution" and definition.range[1] == np.inf:
        absolute = 0
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=relative, atol=absolute)


def assert_same(actual, expected):
    """Bit for bit."""
    np.testing.assert_array_equal(actual, expected, strict=True)


def run_python(code, **options):
    """Run code in a new interpreter that has `np` and `fm`, and give what it printed."""
    code = "import numpy as np, fastmetric as fm\n" + textwrap.dedent(code)
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
