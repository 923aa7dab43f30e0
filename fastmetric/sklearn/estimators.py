"""What the estimators share: checking input in the way that their metric needs."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from fastmetric.metrics.metric import Metric
from fastmetric.operands.arrays import as_array
from fastmetric.operands.frames import column_names, matched
from fastmetric.sklearn.conventions import skips_gaps, takes_as_given


def validated(estimator: Any, metric: Metric, X: Any, reset: bool) -> Any:
    """X after scikit-learn's checks, which also record or compare the features."""
    if takes_as_given(metric, X):
        return validate_data(estimator, X, reset=reset, skip_check_array=True)
    names = column_names(X)
    rows = validate_data(
        estimator,
        as_array(X, "X") if np.ma.is_masked(X) else X,
        reset=reset,
        accept_sparse="csr",
        dtype=None if metric.kind in ("categorical", "any") else "numeric",
        ensure_all_finite="allow-nan" if skips_gaps(metric) else True,
    )
    if names and metric.columns:
        rows = rows[:, matched(names, metric.columns, "X")]
    # A user's function expects floats: narrow integers would wrap in it.
    return rows.astype(float) if metric.kind == "any" and rows.dtype.kind in "iu" else rows
