"""The methods that model each group as a Gaussian with its own covariance."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from fastmetric.engine import backends, fallback
from fastmetric.engine.job import spans
from fastmetric.engine.progress import progress_bar
from fastmetric.engine.workers import run_ranges
from fastmetric.groups.members import Grouping
from fastmetric.groups.moments import group_covariances, group_means
from fastmetric.groups.reductions import Run
from fastmetric.metrics import spread
from fastmetric.metrics.arithmetic import unit
from fastmetric.metrics.parameters import CHECKS, numbers, square_matrix
from fastmetric.metrics.registry import nearest_names
from fastmetric.operands.arrays import exact_float
from fastmetric.operands.frames import feature_names, matched
from fastmetric.operands.views import InUnits
from fastmetric.outputs.matrices import cdist
from fastmetric.types import Array, Operand

FOR_QUERIES = ("mahalanobis", "euclid_mahalanobis")
METHODS = (
    *FOR_QUERIES, "chernoff", "bhattacharyya", "hellinger", "matusita", "kullback_leibler",
    "jeffreys",
)  # fmt: skip
STACK = 1 << 16
"""The elements of a stack of small matrices, which keeps it in cache."""
FEW_FEATURES = 64
"""Up to this many, factoring a matrix in each lane beats LAPACK."""
WELL_CONDITIONED = 1e-3
"""The least eigenvalue of a correlation matrix whose rounding still leaves 13 digits."""


def checked_s(method: str, params: dict[str, Any]) -> float:
    if unknown := params.keys() - ({"s"} if method == "chernoff" else set()):
        raise TypeError(f"the method {method!r} has no parameter {unknown.pop()!r}")
    return float(CHECKS["s"]("s", params.get("s", 0.5)))


def _conditioned(covariances: Array, share: float) -> Array:
    """Whether each correlation matrix's least eigenvalue exceeds that share of its greatest."""
    scales = np.sqrt(np.einsum("gii->gi", covariances))
    scales = np.where(scales > 0, scales, 1)
    matrices, (count, p) = covariances / scales[:, None] / scales[:, :, None], scales.shape
    passed = np.zeros(count, bool)
    if p <= backends.kernels.SHORT_ROW:
        # The eigenvalues add up to p, so all but the least have a product below e.
        passed = _log_determinants(matrices) > math.log(max(share, 1e-9) * math.e * p)
    if not passed.all():
        values = np.linalg.eigvalsh(matrices[~passed])
        passed[~passed] = values[:, 0] > share * np.maximum(values[:, -1], 1)
    return passed


def _factored(
    matrices: Array, a: Array, b: Array, shares: Any, gaps: Array, ridge: float = 0
) -> Any:
    """``e' M^-1 e`` and ``log det M``, where M mixes two of the matrices in two shares."""
    kernels = backends.kernels if gaps.shape[1] <= FEW_FEATURES else fallback
    both = np.empty((2, len(a)))
    both[0], both[1] = shares
    return kernels.factor_mixtures(matrices, a, b, both, ridge, gaps)


def _log_determinants(matrices: Array) -> Any:
    """On short rows, a matrix that is not positive definite gives NaN."""
    each = np.arange(len(matrices))
    zeros, logs = _factored(matrices, each, each, (1, 0), np.zeros(matrices.shape[:2]))
    return logs + zeros


def _moments(parts: Sequence[tuple[Operand, Grouping]]) -> tuple[Array, Array, Array]:
    """The origins, offsets and covariances of the groups of each operand in turn."""
    with np.errstate(over="ignore", invalid="ignore"):
        centres = [group_means(*part) for part in parts]
    origins, offsets = map(np.vstack, zip(*centres))
    found = [group_covariances(*part, *centre) for part, centre in zip(parts, centres)]
    offsets[~np.isfinite(origins)] = np.nan
    return origins, offsets, found[0] if len(found) == 1 else np.vstack(found)


class Gaussians:
    """Means and covariances, in a unit per feature that keeps their products in range.

    A mean is ``origins + offsets``, so that a large common offset costs its differences no digits.
    `roots(mask)` gives for those groups R with ``R' R`` the covariance, and more exactly than it.
    """

    def __init__(
        self,
        method: str,
        s: float,
        names: Sequence[str],
        moments: tuple[Array, Array, Array],
        units: Array,
        weights: Array,
        roots: Callable[[Array], Iterator[Array]],
    ) -> None:
        self.method, self.s, self.names, self.units, self.weights = method, s, names, units, weights
        self.origins, self.offsets, covariances = moments
        self.defined: Array = np.asarray(np.isfinite(self.offsets).all(axis=1))
        identity = np.eye(len(units))
        self.covariances = np.where(self.defined[:, None, None], covariances, identity)
        self.origins[~self.defined] = self.offsets[~self.defined] = 0
        self.roots: Array | None = None
        self.whiteners: Array | None = None
        if method != "euclid_mahalanobis":
            self.deficient = self._singular(self.covariances)
        elif not (
            np.isfinite(self.covariances).all()
            and _conditioned(self.covariances + identity, WELL_CONDITIONED).all()
        ):
            self.roots = np.zeros_like(self.covariances)
            for group, own in zip(np.flatnonzero(self.defined), roots(self.defined)):
                self.roots[group, : len(own)] = own

    @classmethod
    def of_rows(cls, method: str, s: float, *given: tuple[Operand, Grouping]) -> Gaussians:
        """From the groups of each operand in turn."""
        if (p := given[0][0].shape[1]) == 0:
            raise ValueError(f"the method {method!r} needs at least one feature")
        moments, units = _moments(given), np.ones(p)
        variances = np.einsum("gii->gi", moments[2])
        if (
            method != "euclid_mahalanobis"
            and not 1e-120 < variances.min() <= variances.max() < 1e120
        ):
            columns = spread.column_statistics([x for x, _ in given])
            units = unit(np.fmax(-columns.low, columns.high).astype(float))
            units[(units > 1e-60) & (units < 1e60)] = 1
        if (units != 1).any():
            moments = _moments([(InUnits(x, units, exact_float([x])), own) for x, own in given])

        def roots(wanted: Array) -> Iterator[Array]:
            ordered = (groups.sort(x) for x, groups in given)
            members = ((x, own) for x, groups, _ in ordered for own in groups.slices())
            return (spread.covariance_root([x[own]])[1] for x, own in compress(members, wanted))

        names = [name for _, groups in given for name in groups.descriptions()]
        degrees = np.concatenate([groups.sizes - 1 for _, groups in given])
        return cls(method, s, names, moments, units, degrees, roots)

    def _singular(self, covariances: Array) -> Array:
        return ~_conditioned(covariances, spread.rank_tolerance(len(self.units)))

    def _need_full_rank(self) -> None:
        if self.deficient.any():
            raise spread.singular(f"the covariance of {self.names[int(self.deficient.argmax())]}")

    def _need_pooled_rank(self, a: Array, b: Array, shares: Array) -> None:
        doubtful = self.deficient[a] & self.deficient[b]
        a, b, shares = a[doubtful], b[doubtful], shares[doubtful, None, None]
        pooled = self.covariances[a] * (1 - shares) + self.covariances[b] * shares
        for pair in np.flatnonzero(self._singular(pooled)):
            names = f"{self.names[a[pair]]} and {self.names[b[pair]]}"
            raise spread.singular(f"the pooled covariance of {names}")

    def whiten(self) -> Array:
        """Lower triangular W, with ``W' W`` the inverse of each covariance, or of that plus I."""
        if self.whiteners is None and self.roots is not None:
            self.whiteners = np.array([spread.whiten_shrunk(root) for root in self.roots])
        elif self.whiteners is None:
            if not (shrunk := self.method == "euclid_mahalanobis"):
                self._need_full_rank()
            matrices = self.covariances + shrunk * np.eye(len(self.units))
            scales = np.sqrt(np.einsum("gii->gi", matrices))[:, None]
            upper = np.linalg.cholesky(matrices / scales / scales.mT, upper=True)
            self.whiteners = np.linalg.inv(upper).mT / scales
        return self.whiteners

    def _squares(self, points: Array, offsets: Array | None, threads: int | None) -> Array:
        """The squared whitened distance from each point, plus its offset, to each mean."""
        whiteners, (n, p) = np.ascontiguousarray(self.whiten().mT), points.shape
        out = np.empty((len(whiteners), n))
        in_lanes = p <= backends.kernels.SHORT_ROW and points.dtype == self.origins.dtype == float
        kernels = backends.kernels if in_lanes else fallback

        def work(first: int, last: int) -> None:
            rows = slice(first, last)
            given = points[rows], None if offsets is None else offsets[rows]
            kernels.whitened_squares(*given, self.origins, self.offsets, whiteners, out[:, rows])

        run_ranges(work, n, out.size * p * (1 + p / 50), threads, most=max(16, STACK // 4 // p))
        out[~self.defined] = np.nan
        return out.T

    def from_queries(
        self, queries: Operand, run: Run, logarithms: bool = False
    ) -> Iterator[tuple[slice, Array]]:
        n, count = queries.shape[0], len(self.names)
        self.whiten()
        with progress_bar(run.progress, n * count) as advance:
            for rows in spans(n, max(1, 32 * STACK // max(count, len(self.units)))):
                points: Array = np.asarray(queries[rows], exact_float([queries[rows]]))
                points = points / self.units if (self.units != 1).any() else points
                squares = self._squares(points, None, run.threads)
                yield rows, np.sqrt(squares, out=squares)
                advance(len(points) * count)

    def from_groups(self, other: Any, run: Run) -> Array:
        """The matrix between these groups themselves."""
        count = len(self.names)
        if self.method not in FOR_QUERIES:
            self._need_full_rank()
        if self.method in ("kullback_leibler", "jeffreys"):
            values = self._divergences(run)
            values = values + values.T if self.method == "jeffreys" else values
        else:
            values, (first, second) = np.zeros((count, count)), np.triu_indices(count, 1)
            if self.s != 0.5:
                first, second = np.r_[first, second], np.r_[second, first]
            logs = None if self.method in FOR_QUERIES else _log_determinants(self.covariances)

            def work(start: int, stop: int) -> None:
                a, b = first[start:stop], second[start:stop]
                values[a, b] = found = self._pairs(a, b, logs)
                if self.s == 0.5:
                    values[b, a] = found
                advance(stop - start)

            size = (len(self.units) + 1) ** 2
            most = 4 * STACK // size + 1
            with progress_bar(run.progress, len(first)) as advance:
                run_ranges(work, len(first), 2 * size * len(first), run.threads, most)
        values[~self.defined] = values[:, ~self.defined] = np.nan
        return values

    def _pairs(self, a: Array, b: Array, logs: Array | None) -> Array:
        gaps = np.asarray(self.origins.take(a, 0) - self.origins.take(b, 0), float)
        gaps += self.offsets.take(a, 0) - self.offsets.take(b, 0)
        if self.roots is not None:
            identity = np.broadcast_to(np.eye(gaps.shape[1]), (len(a), *self.roots.shape[1:]))
            stacked = np.hstack([self.roots[a], self.roots[b], identity])
            solved = np.linalg.solve(spread.triangular(stacked).mT, gaps[..., None])
            return np.asarray(np.hypot.reduce(solved[..., 0], axis=1, initial=0))
        factored = partial(_factored, self.covariances, a, b, gaps=gaps)
        if self.method == "euclid_mahalanobis":
            return np.asarray(np.sqrt(factored((1, 1), ridge=1)[0]))
        if logs is None:
            share = self.weights[b] / np.maximum(self.weights[a] + self.weights[b], 1)
            self._need_pooled_rank(a, b, share)
            return np.asarray(np.sqrt(factored((1 - share, share))[0]))
        squares, mixed = factored((1 - self.s, self.s))
        s = self.s
        values = (
            s * (1 - s) / 2 * squares + np.maximum(mixed - ((1 - s) * logs[a] + s * logs[b]), 0) / 2
        )
        scale = {"hellinger": 1, "matusita": 2}.get(self.method)
        return np.asarray(values if scale is None else np.sqrt(-scale * np.expm1(-values)))

    def _divergences(self, run: Run) -> Array:
        whiteners, logs, count = self.whiten(), _log_determinants(self.covariances), len(self.names)
        inverses = (whiteners.mT @ whiteners).reshape(count, -1)
        traces = cdist(
            self.covariances.reshape(count, -1), inverses, "dot_similarity", threads=run.threads
        )
        squares = self._squares(self.origins, self.offsets, run.threads)
        own = traces.diagonal().copy()

        def work(first: int, last: int) -> None:
            values = traces[first:last]
            values -= own
            values += logs - logs[first:last, None]
            np.maximum(values, 0, out=values)
            values += squares[first:last]
            values /= 2

        run_ranges(work, count, 4 * traces.size, run.threads, STACK // count + 1)
        return traces


def gaussian_distance(
    mean1: Any, cov1: Any, mean2: Any, cov2: Any, method: str = "bhattacharyya", **params: Any
) -> float:
    """The distance from the Gaussian N(mean1, cov1) to N(mean2, cov2). With ``e = mean1 - mean2``:

    ``mahalanobis``
        ``sqrt(e' P^-1 e)`` for ``P = (cov1 + cov2) / 2``.
    ``euclid_mahalanobis``
        ``sqrt(e' (cov1 + cov2 + I)^-1 e)``: the one method that takes singular covariances.
    ``chernoff``
        ``s (1-s) / 2 e' M^-1 e + ln(det M / (det cov1^(1-s) det cov2^s)) / 2`` for
        ``M = (1-s) cov1 + s cov2``. It takes ``s``.
    ``bhattacharyya``, ``hellinger``, ``matusita``
        That at s = 1/2, which is B; ``sqrt(1 - exp(-B))``; and ``sqrt(2)`` times that.
    ``kullback_leibler``, ``jeffreys``
        The divergence of the first from the second, and the sum of both directions.

    >>> gaussian_distance(0, 1, 2, 1)
    0.5
    """
    if (method := str(method).lower()) not in METHODS:
        raise ValueError(f"unknown method {method!r}; {nearest_names(method, METHODS)}")
    names = next(filter(None, map(feature_names, (mean1, cov1, mean2, cov2))), None)

    def in_order(name: str, given: Any, values: Array) -> Array:
        own = feature_names(given)
        return values[np.ix_(*[matched(own, names, name)] * values.ndim)] if own else values

    means = [
        in_order(name, mean, np.atleast_1d(numbers(name, mean, (1, 0))))
        for name, mean in (("mean1", mean1), ("mean2", mean2))
    ]
    given = {
        name: in_order(name, cov, square_matrix(name, cov))
        for name, cov in (("cov1", cov1), ("cov2", cov2))
    }
    if len({len(v) for v in (*means, *given.values())}) != 1 or not len(means[0]):
        shapes = ", ".join(str(v.shape) for pair in zip(means, given.values()) for v in pair)
        raise ValueError(f"the means and covariances must have one size, but have shapes {shapes}")
    roots = [spread.square_root(cov, name) for name, cov in given.items()]
    origins, covariances = np.array(means), np.array([c / 2 + c.T / 2 for c in given.values()])
    moments = origins, np.where(np.isfinite(origins), 0, math.nan), covariances
    subjects, s = ("the first Gaussian", "the second Gaussian"), checked_s(method, params)
    units = np.ones(len(means[0]))
    both = Gaussians(method, s, subjects, moments, units, np.ones(2), partial(compress, roots))
    return float(both.from_groups(both, Run(1))[0, 1])
