"""Every metric, output and interface on random shapes and awkward data, worst ratios first."""

import contextlib
import io
import itertools
import math
import os
import re
import tempfile
import timeit
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import sklearn.metrics
from scipy.spatial import distance as scipy_distance

import fastmetric as fm
from bench.report import duration
from fastmetric import command, distance
from fastmetric import dask as our_dask
from fastmetric import sklearn as our_sklearn
from fastmetric.engine import backends
from fastmetric.metrics.registry import Definition
from fastmetric.types import Array
from tests.samples import Case

type Call = Callable[[], Any]
type Range = tuple[float, float]
SIZES = {"small": (300.0, 1e6), "large": (1e6, 2e8)}
"""Pairs times features. The NumPy reference, as a peer, gets a fifth of it."""
DATA = ("plain", "plain", "plain", "duplicates", "far clusters", "gaps", "sorted")
TYPES = ("float64", "float64", "float32", "uint8", "bool", "Fortran")
IN_SKLEARN = ("euclidean", "cityblock", "cosine", "nan_euclidean", "haversine")
SLACK = 15e-6
"""The seconds by which a tiny call may trail its peer without counting as a loss."""


class Problem(NamedTuple):
    name: str
    params: dict[str, Any]
    x: Array
    y: Array
    label: str

    @property
    def in_scipy(self) -> bool:
        return hasattr(scipy_distance, self.name)

    def their_cdist(self, x: Array, y: Array) -> Array:
        """SciPy, else scikit-learn, else the NumPy reference."""
        if self.in_scipy:
            return scipy_distance.cdist(x, y, self.name, **self.params)
        if self.name in IN_SKLEARN:
            return sklearn.metrics.pairwise_distances(x, y, self.name, ensure_all_finite=False)
        return fm.reference.cdist(x, y, self.name, **self.params)


def _shape(rng: np.random.Generator, case: Case, square: bool, work: Range) -> tuple[int, int, int]:
    def between(low: float, high: float) -> int:
        return int(math.exp(rng.uniform(math.log(low), math.log(max(low, high)))))

    features = case.features(between(1, 50_000 if rng.random() < 0.3 else 300))
    pairs = max(4, between(*work) // (features + 8))
    most = max(3, 2 * 10**7 // features)
    n = math.isqrt(pairs) if square else min(most, between(1, pairs))
    n, m = (n, n) if square else (n, max(1, min(most, pairs // n)))
    if not square and rng.random() < 0.3:
        n, m = rng.permutation([1, min(most, pairs)]).tolist()
    return n, m, features


def _problem(
    rng: np.random.Generator, definition: Definition, square: bool, work: Range
) -> Problem:
    case = Case(
        definition,
        {"p": float(rng.choice([1.5, 2.7, 3, 4]))} if "p" in definition.parameters else {},
    )
    n, m, features = _shape(rng, case, square, work)
    rows = case.rows(n + m, features, int(rng.integers(1000)))
    data, kind = rng.choice(DATA), rng.choice(TYPES)
    free = rows.dtype == float and case.name not in ("haversine", "dot_distance")
    if data == "duplicates":
        rows = rows[rng.integers(min(5, len(rows)), size=len(rows))]
    elif data == "far clusters" and free:
        rows = 1e6 + 100 * rows[rng.integers(min(5, len(rows)), size=len(rows))] + 1e-3 * rows
    elif data == "gaps" and free:
        rows[rng.random(len(rows)) < 0.8, rng.integers(features)] = np.nan
    elif data == "sorted" and free:  # each row of Y is nearer to the queries than the one before
        rows = rows * np.r_[np.ones(n), np.linspace(100, 1, m)][:, None]
    else:
        data = "plain"
    if kind == "Fortran":
        x, y = np.asfortranarray(rows[:n]), np.asfortranarray(rows[n:])
    else:
        if rows.dtype == float and (
            kind == "float32"
            or (free and data in ("plain", "duplicates") and not np.isnan(rows).any())
        ):
            rows = rows > 0.5 if kind == "bool" else np.abs(rows * 40) if kind == "uint8" else rows
            rows = rows.astype(kind)
        elif rows.dtype != float and data != "duplicates":
            rows = rows.astype(kind)
        x, y, kind = rows[:n], rows[n:], rows.dtype.name
    params = case.params(features)
    if "cov" in definition.parameters and (m <= 4 * features or data != "plain"):
        params = {"VI" if "VI" in definition.parameters else "cov": np.eye(features)}
    return Problem(case.name, params, x, y, f"{n} x {m} x {features} {kind} {data}")


def _routes(
    p: Problem, metric: fm.Metric, folder: str
) -> dict[str, Callable[[], tuple[Call, Call]]]:
    """For each output and interface, a function that gives our call and the peer's."""
    x, y, options = p.x, p.y, {"metric": p.name, **p.params}
    matrix, sign = partial(p.their_cdist, x, y), -1.0 if metric.similarity else 1.0
    k, labels = min(10, len(y)), np.arange(len(y)) % min(len(y), 7)

    def their_knn() -> Array:
        return np.argpartition(sign * matrix(), k - 1, axis=1)[:, :k]

    def within() -> tuple[Call, Call]:
        sample = np.nan_to_num(sign * fm.cdist(x[:300], y[:300], metric.fit(np.vstack([x, y]))))
        bound = sign * np.nextafter(np.quantile(sample, 0.01, method="lower"), -np.inf)
        return partial(fm.within, x, y, threshold=bound, **options), lambda: np.nonzero(
            sign * matrix() <= sign * bound
        )

    def their_paired() -> Any:
        if p.name in IN_SKLEARN[:3] and not np.isnan(x + 0.0).any() and not np.isnan(y + 0.0).any():
            return sklearn.metrics.pairwise.paired_distances(x * 1.0, y * 1.0, metric=p.name)
        with on_numpy():
            return fm.paired(x, y, **options)

    def their_pdist() -> Array:
        return scipy_distance.pdist(x, **options) if p.in_scipy else p.their_cdist(x, x)

    def by_command() -> tuple[Call, Call]:
        paths = [f"{folder}/{name}.npy" for name in ("x", "y", "out")]
        np.save(paths[0], x), np.save(paths[1], y)
        given = [f"-p{name}={value}" for name, value in p.params.items()]
        arguments = ["matrix", *paths[:2], "-m", p.name, "-o", paths[2], *given]
        return partial(command.main, arguments), lambda: _save(
            paths[2], p.their_cdist(*map(np.load, paths[:2]))
        )

    def by_dask() -> tuple[Call, Call]:
        xs, ys = (da.from_array(v, (max(1, len(v) // 2), -1)) for v in (x, y))
        # In chunks, the peer would estimate other variances or ranges for each block.
        estimates = metric.definition.fit is not None and not p.params
        a, b = (da.from_array(v, -1) for v in (x, y)) if estimates else (xs, ys)
        theirs = partial(da.blockwise, p.their_cdist, "ij", a, "ia", b, "jb", concatenate=True)
        return (
            lambda: our_dask.cdist(xs, ys, **options).compute(),
            lambda: theirs(meta=np.empty((0, 0))).compute(),
        )

    routes: dict[str, Callable[[], tuple[Call, Call]]] = {
        "cdist": lambda: (partial(fm.cdist, x, y, **options), matrix),
        "square": lambda: (partial(fm.cdist, x, **options), partial(p.their_cdist, x, x)),
        "paired": lambda: (partial(fm.paired, x, y, **options), their_paired),
        "knn": lambda: (partial(fm.knn, x, y, k=k, **options), their_knn),
        "within": within,
        "groups": lambda: (
            partial(fm.distances_to_groups, x, y, labels, **options),
            lambda: matrix() @ (np.eye(labels.max() + 1)[labels] / np.bincount(labels)),
        ),
        "dask": by_dask,
    }
    if not any(isinstance(value, np.ndarray) for value in p.params.values()):
        routes["command"] = by_command
    if metric.symmetric:
        routes["pdist"] = lambda: (partial(fm.pdist, x, **options), their_pdist)
    if p.in_scipy:
        routes["distance.cdist"] = lambda: (partial(distance.cdist, x, y, **options), matrix)
    if p.in_scipy and p.name not in ("seuclidean", "mahalanobis"):
        routes["two vectors"] = lambda: tuple(
            partial(getattr(m, p.name), x[0], y[0], **p.params) for m in (distance, scipy_distance)
        )  # type: ignore[assignment]
    if (p.in_scipy and p.name != "jensenshannon") or p.name in IN_SKLEARN:
        routes["sklearn"] = lambda: tuple(
            partial(m.pairwise_distances, x, y, **options) for m in (our_sklearn, sklearn.metrics)
        )  # type: ignore[assignment]
    return routes


def _save(path: str, values: Array) -> None:
    """As durably as the command does."""
    with open(path, "wb") as file:
        np.save(file, values)
        file.flush()
        os.fsync(file.fileno())


@contextlib.contextmanager
def on_numpy() -> Iterator[None]:
    before = fm.backend()
    backends.use("numpy")
    try:
        yield
    finally:
        backends.use(before)


def seconds(call: Call) -> float:
    first = timeit.timeit(call, number=1)  # it also pays for imports and fresh memory
    if first < 0.01:
        first = timeit.timeit(call, number=1)
    number = max(1, int(1e-3 / first))
    return min(timeit.repeat(call, number=number, repeat=1 if first > 0.15 else 4)) / number


OUTPUTS = (
    "cdist", "square", "pdist", "paired", "knn", "within", "groups", "distance.cdist",
    "two vectors", "sklearn", "dask", "command",
)  # fmt: skip


class Timing(NamedTuple):
    ratio: float
    ours: float
    theirs: float
    label: str


def timings(seed: int, size: str, select: str) -> Iterator[Timing]:
    """One random problem for each metric and output. What the peer refuses is left out."""
    for number, (definition, output) in enumerate(itertools.product(fm.list_metrics(), OUTPUTS)):
        too_small = size == "small" and output in ("dask", "command")  # it would time their start
        if too_small or not re.search(select, f"{definition.name} {output}"):
            continue
        rng = np.random.default_rng([seed, number])
        least, most = SIZES[size]
        work = least, most / (1 if hasattr(scipy_distance, definition.name) else 5)
        p = _problem(rng, definition, output in ("square", "pdist"), work)
        if output == "paired":
            rows = p.x if len(p.x) > len(p.y) else p.y
            p = p._replace(x=rows, y=rows[::-1].copy("A"))
        with (
            tempfile.TemporaryDirectory() as folder,
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            route = _routes(p, fm.Metric(p.name, **p.params), folder).get(output)
            if route is None:
                continue
            our_call, their_call = route()
            try:
                theirs = seconds(their_call)
            except TypeError, ValueError:
                continue
            ours = seconds(our_call)
        yield Timing(theirs / ours, ours, theirs, f"{p.name} {output}: {p.label}")


def sweep(size: str, seed: int = 0, select: str = "", lines: int = 40) -> tuple[str, ...]:
    """Print the worst ratios. Gives the size, the problems, three percentiles and the losses."""
    found = sorted(timings(seed, size, select))
    losses = [t for t in found if t.ours > t.theirs + SLACK]
    for t in [t for t in found if t in losses or t.ours > 2 * SLACK][:lines]:
        ours, theirs = duration(1e3 * t.ours), duration(1e3 * t.theirs)
        print(f"{t.ratio:6.2f}x {ours:>9} {theirs:>9}  {t.label}")
    ratios = np.quantile([t.ratio for t in found], [0.1, 0.5, 0.9])
    return size, str(len(found)), *(f"{ratio:.1f}x" for ratio in ratios), str(len(losses))
