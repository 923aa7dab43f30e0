"""Type names shared by every layer."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


class Operand(Protocol):
    """Rows in any storage. ``np.asarray`` of a block of them gives a dense array."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: Any, /) -> Any: ...
