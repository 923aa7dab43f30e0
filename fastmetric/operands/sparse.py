"""SciPy's sparse arrays and matrices, as an operand."""

import sys
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from fastmetric.types import Array


def is_sparse(data: Any) -> bool:
    """If nobody has imported SciPy, nothing is."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


class Sparse:
    """A private CSR array with sorted indices, and neither duplicates nor stored zeros."""

    def __init__(self, csr: Any) -> None:
        self.csr, self.shape, self.dtype = csr, csr.shape, csr.dtype

    @classmethod
    def copy_of(cls, data: Any, name: str) -> Sparse:
        if data.ndim != 2:
            raise ValueError(f"{name} must be 2-dimensional, but has shape {data.shape}")
        if data.dtype.kind not in "fiub":
            raise TypeError(f"{name} must hold real numbers, not {data.dtype}")
        # Duplicates add up, which in a narrow integer type would wrap.
        wide = np.int64 if data.dtype.kind in "iu" and data.dtype.itemsize < 8 else data.dtype
        try:
            own = data.copy()
            if hasattr(own, "check_format"):
                own.check_format(full_check=True)
            if own.format in ("csr", "csc", "bsr", "coo"):
                own.data = own.data.astype(wide, copy=False)
            own = own.tocsr()
            csr = csr_array((own.data, own.indices, own.indptr), own.shape)
        except ValueError as error:
            raise ValueError(f"{name} is not a valid sparse array: {error}") from None
        csr.sum_duplicates()
        if not csr.data.all():
            csr.eliminate_zeros()
        return cls(csr)

    @property
    def stored(self) -> Array:
        return np.asarray(self.csr.data)

    def __getitem__(self, rows: Any) -> Sparse:
        whole = isinstance(rows, slice) and rows.indices(self.shape[0]) == (0, self.shape[0], 1)
        return self if whole else Sparse(self.csr[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.csr.toarray(), dtype)


def as_csr(block: Any, ones: bool = False) -> Any:
    """Any block as canonical float64 CSR rows; with `ones`, of its pattern alone."""
    csr = block.csr if isinstance(block, Sparse) else csr_array(np.asarray(block, np.float64))
    values = np.ones(len(csr.data)) if ones else csr.data.astype(np.float64, copy=False)
    return csr if values is csr.data else csr_array((values, csr.indices, csr.indptr), csr.shape)
