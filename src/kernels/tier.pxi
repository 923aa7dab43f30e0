# Everything that is compiled once per CPU tier, in the order that data flows through it:
#
#     rows -> cast -> prepare -> pack -> accumulate tiles -> finish -> sink

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawMalloc, PyMem_RawRealloc
from libc cimport math
from libc.math cimport INFINITY, NAN
from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
)
from libc.string cimport memcmp, memcpy, memmove, memset

from functools import partial

import numpy as np

cnp.import_array()

include "vectors.pxi"
include "elementary.pxi"
include "recipe.pxi"
include "casting.pxi"
include "steps.pxi"
include "packing.pxi"
include "tiles.pxi"
include "streaming.pxi"
include "prepare.pxi"
include "nibbles.pxi"
include "tallies.pxi"
include "finishes.pxi"
include "careful.pxi"
include "factorize.pxi"
include "sparse.pxi"
include "blocks.pxi"
include "store.pxi"
include "selection.pxi"
include "workspace.pxi"
include "expansion.pxi"
include "whitening.pxi"
include "finishing.pxi"
include "sifting.pxi"
include "loops.pxi"
include "kernel.pxi"
include "bitpack.pxi"
include "shortcuts.pxi"
include "nearest.pxi"
include "ranking.pxi"
include "within.pxi"
include "rounding.pxi"
include "filter.pxi"
include "reduce.pxi"
include "squareform.pxi"
include "contingency.pxi"
include "columns.pxi"
include "moments.pxi"
include "gaussians.pxi"
