"""Column statistics and whitening, estimated block by block and ignoring gaps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastmetric.engine import backends
from fastmetric.operands.arrays import exact_float, numbered_blocks, row_blocks
from fastmetric.types import Array, Operand

EPSILON = 2.0**-52


class Columns(NamedTuple):
    """Statistics of each column's finite values."""

    size: Array
    low: Array
    high: Array
    mean: Array
    missed: Array
    """What rounding the mean has lost, which matters far from the origin."""
    deviation: Array
    """The root of the mean squared deviation: exactly 0 for a constant column."""


def _blocks(operands: Sequence[Operand], whole_rows: bool, base: Array | None) -> Iterator[Array]:
    for operand in operands:
        for _, block in numbered_blocks(operand):
            block = block if base is None else np.asarray(block - base, np.float64, order="C")
            yield block[np.isfinite(block).all(axis=1)] if whole_rows else block


def column_statistics(operands: Sequence[Operand], whole_rows: bool = False) -> Columns:
    """With `whole_rows`, a row that has a gap is left out altogether."""
    base, features = None, operands[0].shape[1]
    if exact_float(operands) is np.longdouble:  # float64 holds only the differences of such numbers
        start = next(row_blocks(operands), np.zeros((1, features))).astype(np.longdouble)
        base = np.nan_to_num(np.fmin.reduce(start), posinf=0, neginf=0)
    found = backends.kernels.column_moments(lambda: _blocks(operands, whole_rows, base), features)
    size, low, high, mean, missed, deviation = found
    if base is not None:
        missed += mean - ((base + mean) - base)
        low, high, mean = base + low, base + high, base + mean
    return Columns(size, low, high, mean, missed, deviation)


def _of_complete_rows(operands: Sequence[Operand]) -> tuple[Columns, Iterator[Array]]:
    """Their statistics, and their blocks less the mean. The first statistics find any gaps."""
    columns, count = column_statistics(operands), sum(operand.shape[0] for operand in operands)
    if gapped := columns.size.min(initial=count) < count:
        columns = column_statistics(operands, whole_rows=True)
        if not columns.size[0]:
            raise ValueError("a covariance needs complete rows, but all have gaps; fill them")
    return columns, (block - columns.missed for block in _blocks(operands, gapped, columns.mean))


def singular(subject: str) -> ValueError:
    return ValueError(
        f"{subject} is singular: a feature is constant or a combination of others, or there are "
        "no more rows than features. Use 'euclid_mahalanobis', which allows this."
    )


def rank_tolerance(features: int) -> float:
    """The share of a correlation matrix's greatest eigenvalue that rounding can put in place of 0.

    Even on two features, sums of many products of discrete values drift by some 20 roundings.
    """
    return 8 * max(features, 16) * EPSILON


def whiten_correlation(correlation: Array, subject: str) -> Array:
    """W with ``W' W = inverse(correlation)``. Rank is judged here, free of the features' units."""
    values, vectors = np.linalg.eigh(correlation)
    if len(values) and values[0] <= rank_tolerance(len(values)) * values[-1]:
        raise singular(subject)
    return np.asarray((vectors / np.sqrt(values)).T)


def whiten_covariance(cov: Array, subject: str) -> Array:
    """W with ``W' W = inverse(cov)``."""
    square_root(cov, subject)
    spread = np.sqrt(np.maximum(np.diagonal(cov), 0))
    if not spread.all():
        raise singular(subject)
    correlation = _symmetric(cov) / spread / spread[:, None]
    return np.asarray(whiten_correlation(correlation, subject) / spread)


def whiten_rows(operands: Sequence[Operand], subject: str) -> tuple[Array, Array]:
    """The mean of the complete rows, and W with ``W' W = inverse(their covariance)``."""
    columns, centred = _of_complete_rows(operands)
    features = len(columns.mean)
    if features and (columns.size[0] <= features or not columns.deviation.all()):
        raise singular(subject)
    correlation = np.zeros((features, features))
    for block in centred:
        block /= columns.deviation
        correlation += block.T @ block
    scales = np.sqrt(1 - 1 / columns.size) / columns.deviation
    return columns.mean, whiten_correlation(correlation / columns.size, subject) * scales


def triangular(rows: Array) -> Array:
    """An upper triangular R with ``R' R = rows' rows``."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def covariance_root(operands: Sequence[Operand]) -> tuple[Array, Array]:
    """The mean of the complete rows, and R with ``R' R = their covariance`` (0 for one row).

    R comes from the centred rows themselves: in large units, a covariance has already rounded
    away what distinguishes it from a singular one.
    """
    columns, centred = _of_complete_rows(operands)
    root: Array = np.zeros((0, len(columns.mean)))
    if not columns.size.any():
        return np.zeros_like(columns.mean), root
    for block in centred:
        root = triangular(np.vstack([root, block]))
    return columns.mean, root / np.sqrt(np.maximum(columns.size - 1, 1))


def whiten_shrunk(root: Array) -> Array:
    """W with ``W' W = inverse(R' R + I)``."""
    upper = triangular(np.vstack([root, np.eye(root.shape[1])]))
    return np.asarray(np.linalg.inv(upper).T)


def _symmetric(matrix: Array) -> Array:
    return np.asarray(matrix / 2 + matrix.T / 2)


def square_root(matrix: Array, subject: str) -> Array:
    """R with ``R' R`` the symmetric part of a positive semi-definite matrix."""
    matrix = _symmetric(matrix)
    try:
        return np.asarray(np.linalg.cholesky(matrix).T)
    except np.linalg.LinAlgError:
        pass
    # Scaled to a unit diagonal, small features keep their digits. Unscaled, the rounding noise
    # that a pseudo-inverse leaves in place of zeros is not mistaken for a negative direction.
    diagonal = np.diagonal(matrix)
    for spread in np.sqrt(np.where(diagonal > 0, diagonal, 1)), np.ones(len(matrix)):
        values, vectors = np.linalg.eigh(matrix / spread / spread[:, None])
        noise = 8 * len(values) * EPSILON * np.abs(values).max()
        if values[0] >= -noise:
            return np.asarray((vectors * np.sqrt(np.where(values > noise, values, 0))).T * spread)
    raise ValueError(f"{subject} must be positive semi-definite, but has a negative eigenvalue")
