"""A metric with its parameters, as a value."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastmetric.metrics.parameters import CHECKS, PER_FEATURE, check_lengths, check_per_row
from fastmetric.metrics.registry import REQUIRED, Axiom, Definition, lookup, nearest_names
from fastmetric.operands.frames import column_names, feature_names
from fastmetric.operands.gateway import read, read_pair
from fastmetric.types import Array, Operand


class Metric:
    """A metric's name and parameters, accepted wherever a name is. It can be pickled.

    A parameter given as a pandas series or frame is matched by name to the columns of frames.
    A function of two rows may stand in for the name; its parameters are passed on to it.

    >>> m = Metric("minkowski", p=0.5)
    >>> m.symmetric, m.triangle_inequality
    (True, False)
    """

    def __init__(self, name: str | Callable[..., Any], /, **params: Any) -> None:
        self._named: list[Any] | None = None
        if isinstance(name, str):
            self.definition = lookup(name)
            self.params = _checked(self.definition, params)
            self._named = _named_features(params) if params else None
            self._source: tuple[Any, dict[str, Any]] = self.definition.name, self.params
        elif callable(name):
            self.definition, self.params = _user_definition(name, params), {}
            self._source = name, params
        else:
            raise TypeError(f"metric must be a name, a Metric or a function, not {name!r}")
        self._fitted: tuple[int, dict[str, Any]] | None = None
        self.columns = self._named
        """The names that a frame's columns are matched to, if the metric knows any."""

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def kind(self) -> str:
        """What a row holds: real, distribution, categorical, binary or mixed."""
        inner = self.params.get("inner")
        return self.definition.kind if inner is None else str(inner.kind)

    @property
    def similarity(self) -> bool:
        """Whether greater values mean nearer."""
        return self.definition.similarity

    @property
    def symmetric(self) -> bool:
        """Whether exchanging the rows is known to leave the value unchanged."""
        return self._holds(self.definition.symmetric)

    @property
    def triangle_inequality(self) -> bool:
        """Whether ``d(x, z) <= d(x, y) + d(y, z)`` is known to hold for all rows."""
        return self._holds(self.definition.triangle_inequality)

    def fit(self, X: Any) -> Metric:
        """A new Metric whose data-dependent parameters are estimated from X, and frozen.

        These are the variances of ``seuclidean``, the Mahalanobis covariance, and Gower's ranges.
        Gaps are ignored. Later frames are matched by name to the columns of a frame X. This Metric
        itself does not change.

        >>> import fastmetric as fm
        >>> m = Metric("seuclidean").fit([[0, 0], [2, 20], [4, 40]])
        >>> fm.cdist([[0, 0]], [[6, 80]], m)
        array([[5.]])
        """
        unfitted = copy.copy(self)
        unfitted._fitted, unfitted.columns = None, self._named or column_names(X)
        rows = read(X, "X", self.kind, self._named)
        if rows.shape[0] == 0 and self.definition.fit is not None:
            raise ValueError("X has no rows to fit the metric to")
        return unfitted.frozen([rows])

    def read(self, first: Any, second: Any, names: tuple[str, str]) -> tuple[Operand, Operand]:
        """Two arguments as operands. Without a second, the first is given twice."""
        return read_pair(first, second, names, self.kind, self.columns)

    def frozen(self, operands: Sequence[Operand]) -> Metric:
        """This metric if it is fitted, else one fitted to the operands together."""
        fitted = copy.copy(self)
        fitted._fitted = operands[0].shape[1], self.arguments(operands)
        return fitted

    def for_columns(self, columns: Any, count: int) -> Metric:
        """This fitted metric for some of Y's rows, in case a parameter has a value for each."""
        assert self._fitted is not None
        (features, arguments), name = self._fitted, self.definition.per_row
        part = copy.copy(self)
        if "inner" in arguments:
            inner = arguments["inner"].for_columns(columns, count)
            part._fitted = features, {**arguments, "inner": inner}
        elif name is not None and np.ndim(arguments[name]):
            check_per_row(name, arguments[name], count)
            part._fitted = features, {**arguments, name: arguments[name][columns]}
        return part

    def in_logarithms(self) -> Metric:
        """The distance in this metric's exponent, or this metric if it has none."""
        return self.redefined(self.definition.exponent or self.definition)

    def redefined(self, definition: Definition) -> Metric:
        """The same parameters for a variant that is not in the registry, and cannot be pickled."""
        twin = copy.copy(self)
        twin.definition = definition
        return twin

    def arguments(self, operands: Sequence[Operand]) -> dict[str, Any]:
        """What the formula and the recipe take. What is not fitted comes from the operands."""
        features = operands[0].shape[1]
        if self._fitted is not None:
            if self._fitted[0] != features:
                raise ValueError(
                    f"the metric was fitted on {self._fitted[0]} features, but the rows have "
                    f"{features}"
                )
            return self._fitted[1]
        check_lengths(self.params, features)
        fit = self.definition.fit
        return self.params if fit is None else fit(operands, **self.params)

    def _holds(self, axiom: Axiom) -> bool:
        return axiom if isinstance(axiom, bool) else bool(axiom(**self.params))

    def __copy__(self) -> Metric:
        twin = object.__new__(Metric)
        twin.__dict__.update(self.__dict__)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        name, params = self._source
        names = self._named, self.columns
        return {"name": name, "params": params, "fitted": self._fitted, "names": names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Metric.__init__(self, state["name"], **state["params"])
        self._fitted, (self._named, self.columns) = state["fitted"], state["names"]

    def __repr__(self) -> str:
        name, params = self._source
        given = "".join(f", {key}={value!r}" for key, value in params.items() if value is not None)
        return f"Metric({name!r}{given}){'' if self._fitted is None else '.fit(...)'}"


type MetricLike = str | Metric | Callable[..., Any]


def as_metric(metric: MetricLike, params: dict[str, Any]) -> Metric:
    if not isinstance(metric, Metric):
        return Metric(metric, **params)
    if params:
        raise TypeError(
            f"{', '.join(params)} cannot be added to a Metric; pass every parameter to fm.Metric"
        )
    return metric


def _checked(definition: Definition, given: dict[str, Any]) -> dict[str, Any]:
    params = dict(definition.parameters)
    for name, value in given.items():
        if name not in params:
            valid = nearest_names(name, params) if params else "it takes none"
            raise TypeError(f"{definition.name} has no parameter {name!r}; {valid}")
        if value is not None:
            params[name] = CHECKS[name](name, value)
    for name, value in params.items():
        if value is REQUIRED:
            raise TypeError(f"{definition.name} needs the parameter {name!r}")
    return params


def _named_features(given: dict[str, Any]) -> list[Any] | None:
    """The names that parameters carry: those of a pandas series or frame, or of an inner metric."""
    for name, value in given.items():
        if isinstance(value, Metric):
            return value.columns
        if name in PER_FEATURE and (names := feature_names(value)):
            return names
    return None


def _user_definition(function: Callable[..., Any], params: dict[str, Any]) -> Definition:
    def formula(x: Array, y: Array) -> Array:
        x, y = np.broadcast_arrays(x, y)
        values = np.empty(x.shape[:-1])
        for place in np.ndindex(values.shape):
            # Copies, so that a function that works in place cannot harm the inputs.
            values[place] = function(x[place].copy(), y[place].copy(), **params)
        return values

    name = getattr(function, "__name__", repr(function))
    return Definition(name, "a function of two rows", formula, kind="any", symmetric=False)
