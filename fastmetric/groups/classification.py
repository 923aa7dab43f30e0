"""Classification by least distance."""

from typing import Any

import numpy as np

from fastmetric.engine import backends
from fastmetric.engine.job import spans
from fastmetric.groups.distances import gathered
from fastmetric.groups.members import Grouping
from fastmetric.groups.methods import Method
from fastmetric.groups.reductions import SLAB_VALUES, Run
from fastmetric.groups.rules import Linkage, Parts, job_for
from fastmetric.metrics.metric import MetricLike
from fastmetric.outputs.neighbours import checked_k, nearest
from fastmetric.types import Array, Operand

FEW_GROUPS = 12
"""Up to this many, NumPy's argmin spends most of its time on starting each row."""


class Classes:
    """Groups with a rule fitted to them, which ranks the groups for any query."""

    def __init__(self, method: Method, x: Operand, labels: Any, run: Run) -> None:
        self.method, self.groups = method, Grouping.by_labels(labels, x.shape[0])
        if method.name == "vote":
            checked_k(method.k, x.shape[0])
            method.metric, self.voters = method.metric.frozen([x]), x
        else:
            self.rule = method.fit(x, self.groups, run)
            list(self.rule.from_queries(x[:0], Run()))  # so that what cannot work fails now

    def distances(self, queries: Operand, run: Run) -> Array:
        """The method's value for each query and group; for a vote, that of the nearest member."""
        if self.method.name == "vote":
            rule: Any = Linkage("nearest", 1, self.method.metric, self.voters, self.groups)
        else:
            rule = self.rule
        return gathered(rule.from_queries(queries, run), (queries.shape[0], len(self.groups.names)))

    def costs(self, queries: Operand, run: Run) -> Parts:
        """Some rows at a time of a matrix (query, group) whose least entry is the best group."""
        metric = self.method.metric
        logarithms = metric.definition.exponent is not None
        if self.method.name == "vote":
            parts = self._votes(queries, run)
        else:
            parts = self.rule.from_queries(queries, run, logarithms)
        for rows, values in parts:
            if np.isnan(values.min()):
                row, group = np.argwhere(np.isnan(values))[0]
                raise ValueError(
                    f"row {rows.start + row} cannot be classified: its value for "
                    f"{self.groups.describe(group)} is NaN; fill the gaps, or use 'nan_euclidean' "
                    "or 'gower', which skip them"
                )
            flip = metric.similarity and not logarithms and self.method.name != "vote"
            yield rows, -values if flip else values

    def best(self, queries: Operand, run: Run) -> Array:
        """The index of each query's group."""
        chosen = np.empty(queries.shape[0], np.int64)
        for rows, costs in self.costs(queries, run):
            if costs.shape[1] > FEW_GROUPS:
                chosen[rows] = costs.argmin(axis=1)
            else:
                _, chosen[rows, None] = backends.kernels.rank_columns(costs.T, False, 1)
        return chosen

    def _votes(self, queries: Operand, run: Run) -> Parts:
        """Minus the votes, plus a fraction that grows with the rank of a group's nearest member."""
        k, count = self.method.k, len(self.groups.names)
        job = job_for(self.method.metric.in_logarithms(), queries, self.voters)
        for rows in spans(queries.shape[0], max(1, SLAB_VALUES // max(k, count))):
            values, indices = nearest(job.part(rows), k, False, *run)
            cells = self.groups.codes[indices] + count * np.arange(len(values))[:, None]
            ranks = np.zeros(values.shape)
            ranks[:, 1:] = np.cumsum(values[:, 1:] != values[:, :-1], axis=1) / k
            costs = np.ones(len(values) * count)
            np.minimum.at(costs, cells.ravel(), ranks.ravel())
            costs -= np.bincount(cells.ravel(), minlength=len(costs))
            costs[cells[np.isnan(values)]] = np.nan
            yield rows, costs.reshape(-1, count)


def classify(
    Q: Any,
    X: Any,
    labels: Any,
    method: str = "centroid",
    metric: MetricLike = "euclidean",
    *,
    k: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    **params: Any,
) -> Array:
    """For each row of Q, the label of the best group under a method of `distances_to_groups`.

    ``method="vote"`` takes the majority among the k nearest rows of X. Equal scores go to the first
    label in sorted order, and an equal vote to the tied group with the nearest member. A row with
    a NaN score is an error. Gaussian similarities are ranked by their logarithms, so underflow
    decides nothing; with ``centroid``, their ``sigma`` may hold a value for each group.

    >>> classify([[2], [4]], [[0], [1], [5]], ["a", "a", "b"])
    array(['a', 'b'], dtype='<U1')
    """
    chosen, run = Method(method, metric, k, params, "classes"), Run(threads, progress)
    x, queries = chosen.metric.read(X, Q, ("X", "Q"))
    classes = Classes(chosen, x, labels, run)
    return np.asarray(classes.groups.names[classes.best(queries, run)])
