"""SciPy's functions of two vectors. Each computes in float64, and returns SciPy's type."""

from typing import Any

import numpy as np

from fastmetric.engine import backends
from fastmetric.metrics.binary import with_fuzzy_bits
from fastmetric.metrics.metric import Metric
from fastmetric.operands.arrays import as_array
from fastmetric.outputs.matrices import paired
from fastmetric.outputs.quick import quick_plan, quick_plan_with
from fastmetric.types import Array

OF_GAPS = ("chebyshev", "cityblock", "euclidean", "minkowski", "sqeuclidean")
"""The functions of ``abs(u - v)``, which therefore take complex numbers."""
KEEP_TYPE = ("chebyshev", "cityblock", "correlation", "cosine", "jensenshannon", "sqeuclidean")
FUZZY = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")


def _value(name: str, u: Any, v: Any, **params: Any) -> Any:
    if params.get("w", 0) is None:
        del params["w"]
    planner = quick_plan_with(params) if params else quick_plan
    if (quick := backends.kernels.quick_pair(planner, u, v, name)) is not None:
        plain = u.dtype.char in "d?" or "w" in params
        return np.float64(quick) if plain else _typed(name, quick, u.dtype)
    u, v, shape = as_array(u, "u"), as_array(v, "v"), ()
    if u.ndim != 1 or v.ndim != 1:
        if not (name in OF_GAPS[2:] and u.ndim and v.ndim):
            raise ValueError("Input vector should be 1-D.")
        shape = np.broadcast_shapes(u.shape[:-1], v.shape[:-1])
    if u.shape[-1] != v.shape[-1]:
        raise ValueError(f"u and v must have one length, but have {u.shape[-1]} and {v.shape[-1]}")
    if "w" in params and np.shape(params["w"]) != u.shape[-1:]:
        raise ValueError("'w' should have the same length as 'u' and 'v'.")
    common: np.dtype[Any] = (
        np.result_type(u, v) if {u.dtype.kind, v.dtype.kind} <= set("fiubc") else np.dtype(float)
    )
    if common.kind == "c" and name in OF_GAPS:
        u = np.abs(np.subtract(u, v, dtype=np.result_type(common, complex)))
        v = np.zeros_like(u)
        common = common if name == "sqeuclidean" else np.finfo(common).dtype
    value = _of_stacks(name, u, v, shape, params)
    if shape and common.kind in "fc":
        return common.type(value)
    return value if shape or "w" in params else _typed(name, value, common)


def _typed(name: str, value: Any, common: np.dtype[Any]) -> Any:
    """An unweighted value in the type that SciPy gives for vectors of the common type."""
    if common.kind in "iu" and name in OF_GAPS[:2] and value < 2**63:
        return np.int64(value)
    if common.kind in "fc" and name in KEEP_TYPE:
        return common.type(value)
    return np.float64(value) if type(value) is float else value


def _of_stacks(
    name: str, u: Array, v: Array, shape: tuple[int, ...], params: dict[str, Any]
) -> Any:
    """The values of vectors that are broadcast to a stack of that shape; () is a single pair."""
    if shape:
        u, v = (np.broadcast_to(a, (*shape, a.shape[-1])).reshape(-1, a.shape[-1]) for a in (u, v))
        return paired(u, v, Metric(name, **params)).reshape(shape)
    if (quick := backends.kernels.quick_pair(quick_plan_with(params), u, v, name)) is not None:
        return np.float64(quick)
    metric = Metric(name, **params)
    return paired(u[None], v[None], with_fuzzy_bits(metric, u, v) if name in FUZZY else metric)[0]


def _float(value: Any) -> Any:
    return float(value) if type(value) is np.float64 else value


def euclidean(u: Any, v: Any, w: Any = None) -> Any:
    """``sqrt(sum w (u-v)^2)``, without overflow or cancellation.

    >>> euclidean([3e170, 0], [0, 4e170])
    5e+170
    """
    if w is None and (quick := backends.kernels.quick_pair(quick_plan, u, v, "euclidean")):
        return quick
    return _float(_value("euclidean", u, v, w=w))


def minkowski(u: Any, v: Any, p: float = 2, w: Any = None) -> Any:
    """``(sum w abs(u-v)^p)^(1/p)``, for ``p > 0``.

    >>> minkowski([0, 0], [3, 4], p=1)
    7.0
    """
    return _float(_value("minkowski", u, v, p=p, w=w))


def seuclidean(u: Any, v: Any, V: Any) -> Any:
    """``sqrt(sum (u-v)^2 / V)``. A variance that is not positive is an error.

    >>> seuclidean([0, 0], [6, 4], [4, 1])
    5.0
    """
    return _float(_value("seuclidean", u, v, V=np.asarray(V)))


def mahalanobis(u: Any, v: Any, VI: Any) -> Any:
    """``sqrt((u-v)' VI (u-v))``. An indefinite VI is an error.

    >>> mahalanobis([0, 0], [6, 4], [[0.25, 0], [0, 1]])
    np.float64(5.0)
    """
    value = _value("mahalanobis", u, v, VI=np.atleast_2d(VI))
    single = all(getattr(given, "dtype", None) == "float32" for given in (u, v, VI))
    return np.float32(value) if single else value


def correlation(u: Any, v: Any, w: Any = None, centered: bool = True) -> Any:
    """One minus Pearson's r, or without centring `cosine`. A constant vector gives NaN.

    >>> correlation([1, 2, 3], [1, 2, 3])
    np.float64(0.0)
    """
    return _value("correlation" if centered else "cosine", u, v, w=w)


def jensenshannon(
    p: Any, q: Any, base: float | None = None, *, axis: int = 0, keepdims: bool = False
) -> Any:
    """The root of the Jensen-Shannon divergence along an axis, after normalising to sum 1.

    >>> jensenshannon([1, 0], [0, 1], base=2)
    np.float64(1.0)
    """
    params = {} if base is None else {"base": base}
    p, q = as_array(p, "p"), as_array(q, "q")
    if p.ndim == q.ndim == 1 and axis in (0, -1):
        value = _value("jensenshannon", p, q, **params)
    else:
        u, v = (np.moveaxis(a, axis, -1) for a in np.broadcast_arrays(p, q))
        value = _of_stacks("jensenshannon", u, v, u.shape[:-1], params)
        value = value.astype(np.result_type(p, q, np.float32), copy=False)
    return np.expand_dims(value, axis) if keepdims else value


def sokalsneath(u: Any, v: Any, w: Any = None) -> Any:
    """``2(b+c) / (a + 2(b+c))`` on bits. Two empty vectors are an error, as in SciPy.

    >>> sokalsneath([1, 0], [1, 1])
    np.float64(0.6666666666666666)
    """
    value = _value("sokalsneath", u, v, w=w)
    if value == 0 and not np.any((np.asarray(u) != 0) * np.asarray(1 if w is None else w)):
        raise ValueError("the Sokal-Sneath dissimilarity is not defined for two empty vectors")
    return value


def _weighted(name: str, formula: str, example: float, convert: Any = None) -> Any:
    def function(u: Any, v: Any, w: Any = None) -> Any:
        value = _value(name, u, v, w=w)
        return value if convert is None else convert(value)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"""{formula}

    >>> round(float({name}([1, 0, 1, 0], [1, 1, 0, 0])), 3)
    {example}
    """
    return function


_BITS = " on bits: a counts both, b only u, c only v, d neither. With w they are sums of weights."
braycurtis = _weighted("braycurtis", "``sum w abs(u-v) / sum w abs(u+v)``; NaN for zeros.", 0.5)
canberra = _weighted("canberra", "``sum w abs(u-v) / (abs(u)+abs(v))``; 0/0 adds 0.", 2.0)
chebyshev = _weighted("chebyshev", "``max abs(u-v)`` where w is not 0; NaN stays.", 1.0)
cityblock = _weighted("cityblock", "``sum w abs(u-v)``.", 2.0)
cosine = _weighted("cosine", "``1 - u.v / (|u| |v|)``; NaN for a zero vector.", 0.5)
sqeuclidean = _weighted("sqeuclidean", "``sum w (u-v)^2``.", 2.0)
hamming = _weighted(
    "hamming", "The weighted share of positions that differ, compared exactly.", 0.5
)
jaccard = _weighted("jaccard", "``(b+c) / (a+b+c)``" + _BITS, 0.667)
dice = _weighted("dice", "``(b+c) / (2a+b+c)``" + _BITS, 0.5, float)
rogerstanimoto = _weighted("rogerstanimoto", "``2(b+c) / (a+d+2(b+c))``" + _BITS, 0.667, float)
russellrao = _weighted("russellrao", "``(b+c+d) / (a+b+c+d)``" + _BITS, 0.75, float)
yule = _weighted("yule", "``2bc / (ad+bc)``" + _BITS, 1.0, float)
