# Tiny float64 calls, for which planning would cost more than the work.

cdef char NEVER_STOP = 0

cdef enum:
    QUICK_WORK = 200000  # pair-features below which a call is too short for a second thread


def quick_matrix(kernel_for, x, y, metric, bint condensed):
    """A small float64 matrix with no planning, or None if the call needs any.

    `kernel_for(metric, features)` gives a Kernel, or None for a metric that needs planning.
    """
    if not (
        type(metric) is str
        and has_plain_rows(x, cnp.NPY_FLOAT64) and has_plain_rows(y, cnp.NPY_FLOAT64)
    ):
        return None
    cdef Rows xs = rows_of(x), ys = rows_of(y)
    cdef Index features = cnp.PyArray_DIM(x, 1)
    if (
        features != cnp.PyArray_DIM(y, 1) or features == 0
        or <double>xs.count * ys.count * (features + 8) > QUICK_WORK
    ):
        return None
    cdef Kernel kernel = kernel_for(metric, features)
    if kernel is None:
        return None
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = xs.count * (xs.count - 1) // 2 if condensed else xs.count, ys.count
    out = cnp.PyArray_EMPTY(1 if condensed else 2, shape, cnp.NPY_FLOAT64, 0)
    cdef Sink sink = Condensed(out, xs.count) if condensed else Store(out)
    cdef Cell cell = Cell(xs, ys, 0, 0, condensed, <void*>sink, NULL, &NEVER_STOP)
    kernel.execute(&cell, False)
    return out


@cython.final
cdef class Single(Sink):
    cdef double value

    cdef int add(self, Block* block) noexcept nogil:
        self.value = (<double*>block.values)[0]
        return 0


cdef inline bint is_plain_vector(object array) noexcept:
    return (
        cnp.PyArray_CheckExact(array)
        and cnp.PyArray_NDIM(<cnp.ndarray>array) == 1
        and cnp.PyArray_TYPE(<cnp.ndarray>array) == cnp.NPY_FLOAT64
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>array)
    )


def quick_pair(kernel_for, u, v, metric):
    """The value of two short float64 vectors as a float, or None like `quick_matrix`."""
    if not (is_plain_vector(u) and is_plain_vector(v)):
        return None
    cdef Index features = cnp.PyArray_DIM(u, 0)
    if features != cnp.PyArray_DIM(v, 0) or not 0 < features <= QUICK_WORK:
        return None
    cdef Kernel kernel = kernel_for(metric, features)
    if kernel is None:
        return None
    cdef Single sink = Single.__new__(Single)
    cdef Cell cell = Cell(
        Rows(cnp.PyArray_BYTES(u), 0, 1, NULL), Rows(cnp.PyArray_BYTES(v), 0, 1, NULL), 0, 0, False,
        <void*>sink, NULL, NULL,
    )
    kernel.execute(&cell, True)
    return sink.value
