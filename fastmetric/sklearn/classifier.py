"""Classification by least distance, as an estimator."""

from typing import Any

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from fastmetric.groups.classification import Classes
from fastmetric.groups.distances import gathered
from fastmetric.groups.methods import TEMPLATES, WITH_K, Method
from fastmetric.groups.reductions import Run
from fastmetric.metrics.metric import MetricLike
from fastmetric.sklearn.estimators import validated
from fastmetric.types import Array, Operand


class MinimumDistanceClassifier(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    """`fastmetric.classify` as an estimator. `transform` gives the distance to every class.

    Parameters
    ----------
    method
        A method of `fastmetric.distances_to_groups`, or ``"vote"``.
    metric, metric_params
        Any of fastmetric's metrics. What it estimates comes from the training rows, in `fit`.
    k
        For the vote and the k sums. Other methods ignore it, so that a grid may cross the two.

    Examples
    --------
    >>> model = MinimumDistanceClassifier().fit([[0], [2], [9]], ["a", "a", "b"])
    >>> model.predict([[4]]), model.transform([[4]])
    (array(['a'], dtype='<U1'), array([[3., 5.]]))
    """

    def __init__(
        self,
        method: str = "centroid",
        metric: MetricLike = "euclidean",
        k: int | None = None,
        metric_params: dict[str, Any] | None = None,
    ) -> None:
        self.method, self.metric, self.k, self.metric_params = method, metric, k, metric_params

    def fit(self, X: Any, y: Any) -> MinimumDistanceClassifier:
        """Learn the classes: their centroids, medoids or covariances, or their rows."""
        k = self.k if str(self.method).lower() in WITH_K else None
        method = Method(self.method, self.metric, k, self.metric_params or {}, "classes")
        X = validated(self, method.metric, X, reset=True)
        if y is None:
            raise ValueError("the classifier requires y to be passed, but the target y is None")
        check_classification_targets(y := column_or_1d(y, warn=True))
        x, _ = method.metric.read(X, None, ("X", "X"))
        if type(x) is np.ndarray and not (method.gaussian or method.name in TEMPLATES):
            x = x.copy()  # the rule keeps the rows, and the caller may reuse the array
        self._classes = Classes(method, x, y, Run())
        self.classes_ = self._classes.groups.names.astype(y.dtype)
        self._n_features_out = len(self.classes_)
        return self

    def _queries(self, X: Any) -> Operand:
        check_is_fitted(self)
        metric = self._classes.method.metric
        return metric.read(validated(self, metric, X, reset=False), None, ("X", "X"))[0]

    def predict(self, X: Any) -> Array:
        """The class with the greatest score; among equals, the first."""
        queries = self._queries(X)
        return np.asarray(self.classes_[self._classes.best(queries, Run())])

    def decision_function(self, X: Any) -> Array:
        """A score for each class; for two classes, the second's less the first's.

        It is minus the distance, the similarity (its logarithm for a Gaussian one), or the votes
        less a fraction that breaks their ties.
        """
        queries = self._queries(X)
        costs = gathered(
            self._classes.costs(queries, Run()), (queries.shape[0], len(self.classes_))
        )
        if len(self.classes_) != 2:
            return -costs
        first, second = costs.T
        return np.asarray(np.subtract(first, second, np.zeros(len(costs)), where=first != second))

    def transform(self, X: Any) -> Array:
        """The method's value for each class; for a vote, that of the class's nearest member."""
        queries = self._queries(X)
        return self._classes.distances(queries, Run())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
