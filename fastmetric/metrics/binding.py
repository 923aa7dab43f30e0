"""A metric meeting its data: parameters fitted, rows checked, and the formula ready to call."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastmetric.engine.recipe import Recipe
from fastmetric.metrics.metric import Metric
from fastmetric.metrics.parameters import check_per_row
from fastmetric.metrics.registry import Definition
from fastmetric.metrics.thresholded import thresholded
from fastmetric.operands.arrays import holds_exactly
from fastmetric.operands.symbols import as_symbols, common_type
from fastmetric.operands.views import WithColumn
from fastmetric.types import Array, Operand


class Bound(NamedTuple):
    definition: Definition
    arguments: dict[str, Any]
    x: Operand
    y: Operand
    features: int
    cut: tuple[float, float] | None = None
    """The cutoff and the height, when this is the inner metric of a thresholded one."""

    @property
    def counts(self) -> bool:
        return self.definition.counts and self.cut is None

    def fits_double(self) -> bool:
        """Whether float64 holds the rows. Long doubles and very large integers need more."""
        return holds_exactly(self.x) and (self.y is self.x or holds_exactly(self.y))

    def recipe(self, paired: bool) -> Recipe | None:
        """How the kernels compute the metric on these rows, if they can."""
        definition, features, arguments = self.definition, self.features, self.arguments
        if features == 0:
            return None
        if definition.coded is not None:
            operands = [self.x] if self.y is self.x else [self.x, self.y]
            uses = 1 if paired else min(self.x.shape[0], self.y.shape[0])
            return definition.coded(operands, uses, **arguments)
        bits = self.x.dtype.kind == self.y.dtype.kind == "b"
        if bits and definition.on_bits and (recipe := definition.on_bits(features, **arguments)):
            return recipe
        if definition.recipe is None or not (definition.kind == "binary" or self.fits_double()):
            return None
        return definition.recipe(features, **arguments)

    def formula(self) -> Callable[[Array, Array], Array]:
        formula, cut = partial(self.definition.formula, **self.arguments), self.cut
        return formula if cut is None else lambda x, y: thresholded(formula(x, y), *cut)

    def formula_rows(self) -> Callable[[Any], Array]:
        """Turns a block of an operand into what the formula takes."""
        if self.definition.kind == "any":
            return np.asarray
        if self.definition.kind == "binary":
            return lambda block: np.asarray(block, order="C") != 0
        if self.definition.kind == "categorical":
            return partial(as_symbols, dtype=common_type([self.x, self.y]))
        # In C order, NumPy sums each row the same way whatever block it is in.
        return partial(np.asarray, dtype=float if self.fits_double() else np.longdouble, order="C")


def bind(
    metric: Metric, x: Operand, y: Operand, sample: Sequence[Operand], names: tuple[str, str]
) -> Bound:
    """What the metric has not been fitted to is estimated from the sample."""
    definition, arguments, features = metric.definition, metric.arguments(sample), x.shape[1]
    if "inner" in arguments:
        bound = bind(arguments["inner"], x, y, sample, names)
        cutoff, height = arguments["cutoff"], arguments["height"]
        if bound.cut is not None:
            cutoff, height = bound.cut[0], height * (bound.cut[1] >= cutoff)
        return bound._replace(cut=(cutoff, height))
    if definition.encode is not None:
        encoded = definition.encode([x] if y is x else [x, y], **arguments)
        x, y = encoded[0], encoded[-1]
    if definition.check is not None:
        definition.check(x, names[0], **arguments)
        if y is not x:
            definition.check(y, names[1], **arguments)
    if definition.per_row and isinstance(values := arguments[definition.per_row], np.ndarray):
        check_per_row(definition.per_row, values, y.shape[0])
        arguments = {**arguments, definition.per_row: None}
        extended = WithColumn(y, values)
        x, y = extended if x is y else WithColumn(x, np.ones(x.shape[0])), extended
    return Bound(definition, arguments, x, y, features)
