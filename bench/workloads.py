"""The rows of the scoreboard."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import fastmetric as fm
from bench import data, peers
from bench.report import OURS
from fastmetric import distance
from fastmetric.engine.limits import default_threads
from fastmetric.types import Array


class Workload(NamedTuple):
    name: str
    inputs: Callable[[], tuple[Any, ...]]
    contenders: dict[str, Callable[..., Any]]
    """Each takes the inputs."""
    error: Callable[..., float] | None
    """``error(contender, result, *inputs)``."""
    targets: dict[str, float]
    """The speed-up that we aim for over each peer."""


def relative_error(actual: Any, expected: Any) -> float:
    expected = np.asarray(expected, float)
    return float(np.max(np.abs(actual - expected) / np.where(expected == 0, 1, np.abs(expected))))


def _sample(rows: Any) -> Any:
    return rows[:: max(1, rows.shape[0] // 50)]


def _matrix_error(metric: str, read: Callable[[Any], Any] = lambda v: v, **params: Any) -> Any:
    def error(contender: str, result: Array, x: Any, y: Any = None) -> float:
        both = x if y is None else np.vstack([x, y]) if isinstance(x, np.ndarray) else x
        fitted = fm.Metric(metric, **params).fit(read(both))
        y = x if y is None else y
        expected = fm.reference.cdist(read(_sample(x)), read(_sample(y)), fitted)
        actual = _sample(_sample(np.asarray(result)).T).T
        squared = (contender, metric) == ("faiss", "euclidean")
        return relative_error(np.sqrt(actual) if squared else actual, expected)

    return error


def _knn_error(metric: str, read: Callable[[Any], Any] = lambda v: v) -> Any:
    def error(contender: str, result: Any, x: Array, y: Array) -> float:
        expected = np.sort(fm.reference.cdist(read(x[:8]), read(y), metric))[:, :10]
        return relative_error(result[0][:8], expected)

    return error


def _matrix(
    name: str, inputs: Any, metric: str, others: dict[str, tuple[Any, float | None]],
    dtype: Any = None, **params: Any,
) -> Workload:  # fmt: skip
    """`others` has each peer's function and our target."""
    ours = partial(fm.cdist, metric=metric, dtype=dtype, **params)
    return _row(name, inputs, ours, others, _matrix_error(metric, **params))


def _row(
    name: str, inputs: Any, ours: Any, others: dict[str, tuple[Any, float | None]], error: Any
) -> Workload:
    contenders = {OURS: ours} | {peer: call for peer, (call, _) in others.items()}
    targets = {peer: target for peer, (_, target) in others.items() if target}
    return Workload(name, inputs, contenders, error, targets)


def _dense() -> Iterator[Workload]:
    def square(features: int, dtype: Any = np.float64) -> Any:
        return partial(data.normal, 3840, 3840, features, dtype)

    others: Any = {
        "SciPy": (peers.scipy_cdist("euclidean"), 4),
        "scikit-learn": (peers.sklearn_matrix("euclidean"), None),
    }
    yield _matrix("euclidean 3840² x 8", square(8), "euclidean", others)
    for features, target in (128, 2), (768, 1.4):
        for metric in "euclidean", "cosine":
            others = {"scikit-learn": (peers.sklearn_matrix(metric), target)}
            if features == 768:
                others["X @ Y.T"] = (lambda x, y: x @ y.T, 1 / 1.1)
            yield _matrix(f"{metric} 3840² x {features}", square(features), metric, others)
    for metric, target in ("cityblock", 12), ("chebyshev", 10), ("canberra", 8):
        others = {
            "SciPy": (peers.scipy_cdist(metric), target),
            "scikit-learn": (peers.sklearn_matrix(metric, default_threads()), None),
        }
        yield _matrix(f"{metric} 3840² x 128", square(128), metric, others)
    for metric, theirs, target in ("euclidean", "L2", 1), ("cityblock", "L1", 2):
        for features in 128, 768:
            others = {"faiss": (partial(peers.faiss_matrix, metric=theirs), target)}
            name = f"{metric} float32 3840² x {features}"
            yield _matrix(name, square(features, np.float32), metric, others, np.float32)
    for metric, params, target in (
        ("braycurtis", {}, 10), ("seuclidean", {}, 15), ("correlation", {}, 4),
        ("mahalanobis", {}, 100), ("minkowski", {"p": 3}, 50), ("minkowski", {"p": 2.7}, 15),
        ("jensenshannon", {}, 20),
    ):  # fmt: skip
        name = " ".join([metric, *(f"p={p}" for p in params.values()), "1000² x 64"])
        others = {"SciPy": (peers.scipy_cdist(metric, **params), target)}
        yield _matrix(
            name, lambda: tuple(map(np.abs, data.normal(1000, 1000, 64))), metric, others, **params
        )
    for name, ours, share in ("pdist", fm.pdist, 0.6), ("square cdist", fm.cdist, 0.75):
        others = {"two operands": (lambda x, y: fm.cdist(x, y), 1 / share)}
        yield _row(f"{name} 3840² x 128", square(128), lambda x, y, f=ours: f(x), others, None)


def _bits() -> Iterator[Workload]:
    packed = fm.Bits.from_packed

    def counts(x: Array, y: Array, dtype: Any = None) -> Array:
        return fm.cdist(packed(x), packed(y), "hamming_count", dtype=dtype)

    error = _matrix_error("hamming_count", packed)
    for bits, dtype, faiss, numkong in (
        (256, None, 1.4, None), (256, np.uint16, 2, None),
        (1024, None, 2, 1.4), (2048, None, 2, 1.4),
    ):  # fmt: skip
        others = {
            "faiss": (peers.faiss_hamming, faiss),
            "NumKong": (peers.numkong_hamming, numkong),
        }
        name = f"hamming_count {'uint16 ' * bool(dtype)}3840² x {bits} bits"
        inputs = partial(data.integers, 3840, 3840, bits // 8, 256)
        yield _row(name, inputs, partial(counts, dtype=dtype), others, error)
    inputs = partial(data.integers, 1000, 1000, 1024, 2, bool)
    yield _matrix(
        "jaccard bool 1000² x 1024",
        inputs,
        "jaccard",
        {"SciPy": (peers.scipy_cdist("jaccard"), 300)},
    )
    inputs = partial(data.integers, 1000, 1000, 1024, 4)
    yield _matrix(
        "hamming 4 symbols 1000² x 1024", inputs, "hamming", {"NumKong": (peers.numkong_symbols, 4)}
    )

    def bincount(x: Array, y: Array) -> Array:
        return np.bincount(x * 20 + y).reshape(20, 20)

    yield _row(
        "contingency 10M labels, 20 x 20",
        lambda: tuple(data.generator().integers(20, size=(2, 10**7))),
        lambda x, y: fm.contingency(x, y).counts,
        {"np.bincount": (bincount, 2.5)},
        lambda _, result, x, y: relative_error(result, bincount(x, y)),
    )


def _search() -> Iterator[Workload]:
    single, error = partial(fm.knn, k=10, dtype=np.float32), _knn_error("euclidean")
    for features, target in (16, 3), (128, 3), (768, 2):
        inputs: Any = partial(data.normal, 1920, 38400, features, np.float32)
        name = f"knn float32 1920 x 38400 x {features}"
        yield _row(name, inputs, single, {"faiss": (peers.faiss_knn, target)}, error)
    inputs = partial(data.patches, 1920, 38400)
    yield _row(
        "knn float32 1920 x 38400 image patches",
        inputs,
        single,
        {"faiss": (peers.faiss_knn, 2)},
        error,
    )
    inputs = partial(data.normal, 1920, 38400, 128)
    yield _row(
        "knn 1920 x 38400 x 128",
        inputs,
        partial(fm.knn, k=10),
        {"scikit-learn": (peers.sklearn_knn, 4)},
        error,
    )
    packed = fm.Bits.from_packed
    for bits in 64, 256, 2048:
        yield _row(
            f"knn Hamming 1920 x 96000 x {bits} bits",
            partial(data.integers, 1920, 96000, bits // 8, 256),
            lambda x, y: fm.knn(packed(x), packed(y), k=10, metric="hamming_count"),
            {"faiss": (peers.lazy("faiss", "knn_hamming", k=10), 4)},
            _knn_error("hamming_count", packed),
        )
    yield _row(
        "Tanimoto >= 0.7, 10000 fingerprints",
        data.fingerprints,
        lambda x: fm.within(packed(x), threshold=0.7, metric="tanimoto_similarity"),
        {"NumKong": (peers.numkong_similar, 8)},
        None,
    )


def _rest() -> Iterator[Workload]:
    theirs = peers.lazy("sklearn.metrics", "silhouette_samples")
    yield _row(
        "silhouette 10000 x 32, 20 groups",
        lambda: (data.normal(10000, 0, 32)[0], data.generator().integers(20, size=10000)),
        fm.silhouette,
        {"scikit-learn": (theirs, 15)},
        None,
    )
    for metric, target in ("cityblock", 50), ("cosine", 2), ("euclidean", 2):
        others: Any = {"scikit-learn": (peers.sklearn_matrix(metric), target)}
        yield _matrix(
            f"sparse {metric} 3000² x 20000",
            partial(data.sparse, 3000, 20000, 0.005),
            metric,
            others,
        )
    yield _row(
        "gower 10000² x 20 mixed",
        partial(data.mixed_table, 10000),
        partial(fm.cdist, metric="gower"),
        {"NumPy reference": (lambda x: fm.reference.cdist(x, x, "gower"), 20)},
        _matrix_error("gower"),
    )
    others = {"SimSIMD": (peers.simsimd_matrix, 1), "SciPy": (peers.scipy_cdist("euclidean"), None)}
    yield _matrix(
        "euclidean 1 x 200000 x 128", partial(data.normal, 1, 200000, 128), "euclidean", others
    )
    others = {"SciPy": (peers.lazy("scipy.spatial.distance", "cdist"), 1)}
    yield _row(
        "euclidean 10² x 8",
        partial(data.normal, 10, 10, 8),
        fm.cdist,
        others,
        _matrix_error("euclidean"),
    )
    others = {
        "SciPy": (peers.lazy("scipy.spatial.distance", "euclidean"), 6),
        "NumKong": (peers.lazy("numkong", "euclidean"), None),
    }
    yield _row(
        "distance.euclidean(u, v), 128",
        lambda: tuple(data.normal(2, 0, 128)[0]),
        distance.euclidean,
        others,
        lambda _, result, u, v: relative_error(result, fm.reference.cdist([u], [v])),
    )


WORKLOADS = [*_dense(), *_bits(), *_search(), *_rest()]
