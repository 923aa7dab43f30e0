"""Other libraries, each by its fastest route. A missing one raises ImportError when called."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
lazy import faiss
lazy import numkong
lazy import simsimd
lazy from sklearn.neighbors import NearestNeighbors

from fastmetric.engine.limits import default_threads
from fastmetric.types import Array


class Lazy(NamedTuple):
    """A function of a library that may be missing. `loaded` gives it with no wrapper."""

    module: str
    name: str
    options: dict[str, Any]

    def loaded(self) -> Any:
        function = getattr(import_module(self.module), self.name)
        return partial(function, **self.options) if self.options else function


def lazy(module: str, name: str, **options: Any) -> Lazy:
    return Lazy(module, name, options)


def scipy_cdist(metric: str, **params: Any) -> Any:
    return lazy("scipy.spatial.distance", "cdist", metric=metric, **params)


def sklearn_matrix(metric: str, jobs: int | None = None) -> Any:
    """`jobs` suits the metrics that do not thread through BLAS."""
    return lazy("sklearn.metrics", "pairwise_distances", metric=metric, n_jobs=jobs)


def sklearn_knn(x: Array, y: Array, k: int = 10) -> Any:
    return NearestNeighbors(n_neighbors=k, algorithm="brute").fit(y).kneighbors(x)


def faiss_matrix(x: Array, y: Array, metric: str = "L2") -> Array:
    """L2 comes squared."""
    return faiss.pairwise_distances(x, y, getattr(faiss, f"METRIC_{metric}"))


def faiss_knn(x: Array, y: Array) -> tuple[Array, Array]:
    squares, indices = faiss.knn(x, y, 10)
    return np.sqrt(squares), indices


def faiss_hamming(x: Array, y: Array) -> Array:
    out = np.empty((len(x), len(y)), np.int32)
    pointers = faiss.swig_ptr(x), faiss.swig_ptr(y)
    faiss.hammings(*pointers, len(x), len(y), x.shape[1], faiss.swig_ptr(out))
    return out


def _numkong_packed(name: str, x: Array, y: Array, dtype: type) -> Array:
    out, packed = np.empty((len(x), len(y)), dtype), numkong.hammings_pack(y)
    ends = np.linspace(0, len(x), default_threads() + 1, dtype=int).tolist()

    def band(first: int, last: int) -> None:
        getattr(numkong, name)(
            x, packed, out=numkong.from_dlpack(out), start_row=first, end_row=last
        )

    with ThreadPoolExecutor(len(ends) - 1) as pool:
        list(pool.map(band, ends[:-1], ends[1:]))
    return out


def numkong_hamming(x: Array, y: Array) -> Array:
    return _numkong_packed("hammings_packed", x, y, np.uint32)


def numkong_similar(x: Array) -> tuple[Array, ...]:
    """The pairs above the diagonal with a Tanimoto similarity of at least 0.7."""
    rows, columns = np.nonzero(_numkong_packed("jaccards_packed", x, x, np.float32) <= 0.3)
    return rows[rows < columns], columns[rows < columns]


def numkong_symbols(x: Array, y: Array) -> Array:
    def band(rows: Array) -> Array:
        return np.asarray(numkong.cdist(rows, y, "hamming")) / x.shape[1]

    with ThreadPoolExecutor(threads := default_threads()) as pool:
        return np.vstack(list(pool.map(band, np.array_split(x, threads))))


def simsimd_matrix(x: Array, y: Array) -> Array:
    return np.asarray(simsimd.cdist(x, y, "euclidean", threads=default_threads()))
