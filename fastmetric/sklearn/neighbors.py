"""scikit-learn's neighbour transformers, on fastmetric's exact search."""

from typing import Any

import numpy as np
from sklearn import neighbors
from sklearn.utils.validation import check_is_fitted

import fastmetric as fm
from fastmetric.metrics.metric import as_metric
from fastmetric.metrics.parameters import numbers, whole_number
from fastmetric.sklearn.conventions import TREE_NAMES, csr_graph, threads_for, with_directions
from fastmetric.sklearn.estimators import validated
from fastmetric.types import Array


class _Search:
    """The fitting that both share. A precomputed matrix is left to the base class."""

    metric: Any
    metric_params: Any
    mode: str
    n_jobs: int | None
    p: float

    def fit(self, X: Any, y: Any = None) -> Any:
        """Keep the rows to search, and fit the metric to them."""
        if self.metric == "precomputed":
            return super().fit(X, y)  # type: ignore[misc]
        _checked_mode(self.mode)
        params = dict(self.metric_params or {})
        name = TREE_NAMES.get(self.metric, self.metric)
        if self.metric == "minkowski":  # scikit-learn gives p to no other name
            params.setdefault("p", self.p)
        elif name == "mahalanobis" and "V" in params:
            params["cov"] = params.pop("V")
        metric = as_metric(name, params)
        if metric.similarity:
            raise ValueError(
                f"a neighbour graph holds distances, but {metric.name} is a similarity"
            )
        if isinstance(X, neighbors.KDTree | neighbors.BallTree):
            X = np.asarray(X.data)
        # Under these names, scikit-learn's own searches can be made from a fitted one.
        self._fit_X = validated(self, metric, getattr(X, "_fit_X", X), reset=True)
        self._tree, self._fit_method = None, "brute"
        rows = metric.read(self._fit_X, None, ("X", "X"))[0]
        self._metric = metric.frozen([rows]) if metric.definition.fit else metric
        special = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
        self.effective_metric_ = special.get(params.get("p", 0), metric.name)
        self.effective_metric_params_ = params
        self.n_samples_fit_ = self._n_features_out = rows.shape[0]
        return self

    def _arguments(self, X: Any) -> tuple[Any, Any, dict[str, Any]]:
        """The queries, rows and options of a search. Without X, the rows are the queries."""
        check_is_fitted(self, "n_samples_fit_")
        options = {"metric": self._metric, "dtype": float, "threads": threads_for(self.n_jobs)}
        if X is None:
            return *with_directions(self._fit_X, None, self._metric), options
        queries = validated(self, self._metric, X, reset=False)
        return *with_directions(queries, self._fit_X, self._metric), options


def _checked_mode(mode: str) -> str:
    if mode not in ("distance", "connectivity"):
        raise ValueError(f"mode must be 'distance' or 'connectivity', not {mode!r}")
    return mode


class KNeighborsTransformer(_Search, neighbors.KNeighborsTransformer):
    """Rows as a CSR graph of their nearest fitted rows, for ``metric="precomputed"`` estimators.

    Each row of the graph is sorted by distance, and keeps its zeros. The metric may be any of
    fastmetric's distances. The search is exact, so `algorithm` and `leaf_size` are ignored.

    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [3]]).data
    array([0., 1., 0., 1., 0., 2.])
    """

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and indices of each row's neighbours. Without X, a row is not its own."""
        if self.metric == "precomputed":
            return super().kneighbors(X, n_neighbors, return_distance)
        x, y, options = self._arguments(X)
        k = whole_number("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors, 1)
        if k > self.n_samples_fit_ - (X is None):
            raise ValueError(f"n_neighbors is {k}, but n_samples_fit = {self.n_samples_fit_}")
        extra = X is None and y is not None  # the rows have two forms, so each meets itself
        values, indices = fm.knn(x, y, k=k + extra, **options)
        if extra:
            kept = np.argsort(indices == np.arange(len(indices))[:, None], 1, "stable")[:, :k]
            values, indices = (np.take_along_axis(v, kept, 1) for v in (values, indices))
        return (values, indices) if return_distance else indices


class RadiusNeighborsTransformer(_Search, neighbors.RadiusNeighborsTransformer):
    """Rows as a CSR graph of the fitted rows within a radius, like `KNeighborsTransformer`.

    >>> RadiusNeighborsTransformer(radius=1).fit_transform([[0], [1], [3]]).data
    array([0., 1., 0., 1., 0.])
    """

    def _found(self, X: Any, radius: float | None, sort: bool) -> tuple[Array, Array, Array]:
        """The values, the indices, and where each row's begin."""
        x, y, options = self._arguments(X)
        radii = numbers("radius", self.radius if radius is None else radius, (0, 1))
        if not (radii >= 0).all():
            raise ValueError(f"radius must not be negative, but is {radii}")
        pairs = fm.within(x, x if y is None else y, threshold=radii.max(), **options)
        kept: Any = slice(None) if X is not None else pairs.rows != pairs.cols
        if radii.ndim:
            near = pairs.values <= np.broadcast_to(radii, pairs.shape[:1])[pairs.rows]
            kept = near if X is not None else near & kept
        rows, cols, values = pairs.rows[kept], pairs.cols[kept], pairs.values[kept]
        order: Any = np.lexsort((values, rows)) if sort else slice(None)
        return values[order], cols[order], np.searchsorted(rows, np.arange(pairs.shape[0] + 1))

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """An array of distances and one of indices for each row. The boundary is included."""
        if self.metric == "precomputed":
            return super().radius_neighbors(X, radius, return_distance, sort_results)
        *found, starts = self._found(X, radius, sort_results)
        values, indices = (np.fromiter(np.split(v, starts[1:-1]), object) for v in found)
        return (values, indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The same as a CSR graph, of ones or of distances."""
        if self.metric == "precomputed":
            return super().radius_neighbors_graph(X, radius, mode, sort_results)
        distances = _checked_mode(mode) == "distance"
        values, indices, starts = self._found(X, radius, sort_results and distances)
        shape = len(starts) - 1, self.n_samples_fit_
        return csr_graph(values if distances else np.ones(len(values)), indices, starts, shape)
