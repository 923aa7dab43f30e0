"""Masked loads escape the sanitizers, so these arrays end where the process's memory does."""

import ctypes
import mmap
import sys

import numpy as np
import pytest

import fastmetric as fm
from tests.samples import assert_same, of_kind


def fenced(array):
    """A copy that is followed by a page which may not be touched."""
    size = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    fence = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = memory[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@of_kind("real", "distribution", "binary")
def test_nothing_is_touched_past_the_last_row(case, compiled):
    for n, m, p in (1, 1, 1), (7, 33, 3), (13, 66, 17), (1, 18, 129):
        x, y, metric = case.rows(n, p), case.rows(m, p, 1), case.metric(p)
        y[-1] = x[-1]  # which takes the careful path
        expected = fm.cdist(x, y, metric)
        out = fenced(np.zeros_like(expected))
        assert_same(fm.cdist(fenced(x), fenced(y), metric, out=out), expected)
        assert_same(fm.paired(fenced(y), fenced(y), metric), fm.paired(y, y.copy(), metric))
