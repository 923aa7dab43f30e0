"""A method with its metric and parameters: checked, and then fitted to groups."""

from collections.abc import Sequence
from typing import Any

from fastmetric.groups import gaussians
from fastmetric.groups.members import Grouping
from fastmetric.groups.reductions import Run
from fastmetric.groups.rules import Linkage, Rule, Templates
from fastmetric.metrics.metric import Metric, MetricLike, as_metric
from fastmetric.metrics.parameters import whole_number
from fastmetric.metrics.registry import nearest_names
from fastmetric.types import Operand

WITH_K = ("k_nearest_sum", "k_farthest_sum", "vote")
TEMPLATES = ("centroid", "medoid", "ward")
METHODS = ("nearest", "farthest", "average", "hausdorff", *WITH_K, *TEMPLATES, *gaussians.METHODS)
ALIASES = {"single": "nearest", "complete": "farthest"}
FOR_WARD = ("euclidean", "seuclidean", "mahalanobis", "euclid_mahalanobis")


class Method:
    def __init__(
        self, name: str, metric: MetricLike, k: int | None, params: dict[str, Any], purpose: str
    ) -> None:
        """The purpose is "groups", "queries" or "classes"."""
        name = self.name = ALIASES.get(str(name).lower(), str(name).lower())
        if name not in METHODS:
            raise ValueError(
                f"unknown method {name!r}; {nearest_names(name, [*METHODS, *ALIASES])}"
            )
        if name == "vote" and purpose != "classes":
            raise ValueError("a vote gives a label, not a distance; use classify")
        if (k is None) == (name in WITH_K):
            demand = (
                "needs k" if k is None else f"takes no k; those that do are {', '.join(WITH_K)}"
            )
            raise ValueError(f"the method {name!r} {demand}")
        self.k = 1 if k is None else whole_number("k", k, 1)
        self.gaussian = name in gaussians.METHODS
        if self.gaussian:
            if not (isinstance(metric, str) and metric == "euclidean"):
                raise ValueError(
                    f"the method {name!r} takes no metric; use method='centroid' for one"
                )
            if purpose != "groups" and name not in gaussians.FOR_QUERIES:
                raise ValueError(
                    f"the method {name!r} needs a covariance on both sides, and a query has none; "
                    "use 'mahalanobis' or 'euclid_mahalanobis'"
                )
            self.s, params = gaussians.checked_s(name, params), {}
        self.metric = _suited(name, as_metric(metric, params))

    def fit(self, x: Operand, groups: Grouping, run: Run, sample: Sequence[Operand] = ()) -> Rule:
        """What the metric has not been given comes from the sample, or else from x."""
        if self.gaussian:
            return gaussians.Gaussians.of_rows(self.name, self.s, (x, groups))
        self.metric = self.metric.frozen(sample or [x])
        if self.name in TEMPLATES:
            return Templates(self.name, self.metric, x, groups, run)
        return Linkage(self.name, self.k, self.metric, x, groups)


def _suited(method: str, metric: Metric) -> Metric:
    if method == "hausdorff" and metric.similarity:
        raise ValueError(f"hausdorff needs a distance, but {metric.name} is a similarity")
    if method == "ward" and metric.name not in FOR_WARD:
        raise ValueError(f"ward needs one of the metrics {', '.join(FOR_WARD)}, not {metric.name}")
    if method == "centroid" and metric.kind not in ("real", "distribution", "any"):
        raise ValueError(
            f"{metric.name} is {metric.kind}, and such rows have no mean; use 'medoid'"
        )
    return metric
