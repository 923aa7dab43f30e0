# Tiny calls, for which planning would cost more than the work. `plan_for(metric, features, dtype)`
# gives a Kernel with float64 results and its conversion of rows, or None if the data must be seen.

cdef enum:
    QUICK_WORK = 200000  # pair-features below which a call is too short for a second thread


cdef inline bint are_alike(object x, object y, int dimensions) noexcept:
    """Whether both are plain arrays of one type and one width, which is not 0."""
    return (
        cnp.PyArray_CheckExact(x) and cnp.PyArray_CheckExact(y)
        and cnp.PyArray_NDIM(<cnp.ndarray>x) == cnp.PyArray_NDIM(<cnp.ndarray>y) == dimensions
        and cnp.PyArray_DESCR(<cnp.ndarray>x) == cnp.PyArray_DESCR(<cnp.ndarray>y)
        and cnp.PyArray_DIM(<cnp.ndarray>x, dimensions - 1)
        == cnp.PyArray_DIM(<cnp.ndarray>y, dimensions - 1) > 0
    )


cdef cnp.ndarray quick_rows(tuple plan, cnp.ndarray given, bint once):
    """The rows as the kernel reads them, or None if the conversion declines or would round."""
    cdef Kernel kernel = <Kernel?>plan[0]
    cdef cnp.ndarray rows = given if plan[1] is None else plan[1](given)
    if rows is None:
        return None
    cdef bint may_round = cnp.PyArray_ISINTEGER(rows) and cnp.PyArray_ITEMSIZE(rows) == 8
    if not (may_round and kernel.recipe.lanes == F64):
        return kernel.readable(rows, once)
    rows = kernel.readable(rows, False)
    return rows if peak(<f64v*>cnp.PyArray_DATA(rows), cnp.PyArray_SIZE(rows)) < 2.0**53 else None


def crisp_words(cnp.ndarray rows not None):
    """Bytes as bits, or floats if all are 0 or 1. NaN and fractions are for the full path."""
    cdef cnp.ndarray numbers
    cdef Index count = cnp.PyArray_DIM(rows, 0), length = cnp.PyArray_DIM(rows, 1), k
    cdef double* values
    cdef uint8_t* ones
    cdef Index others = 0
    if cnp.PyArray_ITEMSIZE(rows) > 1:
        numbers = plain(rows, cnp.NPY_FLOAT64, 2)
        rows = matrix_of_type(count, length, cnp.NPY_UINT8)
        values, ones = <double*>cnp.PyArray_DATA(numbers), <uint8_t*>cnp.PyArray_DATA(rows)
        for k in range(count * length):
            ones[k] = values[k] == 1
            others += (values[k] != 0) & (values[k] != 1)
    if others:
        return None
    words = matrix_of_type(count, (length + 31) // 32, cnp.NPY_UINT32)
    pack_bits(rows, 255, words)
    return words


def quick_matrix(plan_for, x, y, metric, bint condensed, bint transposed):
    """A small float64 matrix with no planning, or None if the call needs any."""
    if not (type(metric) is str and are_alike(x, y, 2)):
        return None
    cdef Index n = cnp.PyArray_DIM(x, 0), m = cnp.PyArray_DIM(y, 0)
    cdef Index features = cnp.PyArray_DIM(x, 1)
    if not 0 < <double>n * m * (features + 8) <= QUICK_WORK:
        return None
    cdef tuple plan = plan_for(metric, features, <object>cnp.PyArray_DESCR(x))
    if plan is None:
        return None
    cdef Whitener whitener = (<Kernel?>plan[0]).whitener
    if whitener is not None:
        plan = plan[0], partial(whitener.convert, centre=far_centre(y, whitener.matrix))
    if transposed:
        x, y, n, m = y, x, m, n
    cdef cnp.ndarray xs = quick_rows(plan, x, True)
    cdef cnp.ndarray ys = xs if y is x else quick_rows(plan, y, True)
    if xs is None or ys is None:
        return None
    if condensed:
        out = vector_of_type(n * (n - 1) // 2, cnp.NPY_FLOAT64)
    else:
        out = matrix_of_type(n, m, cnp.NPY_FLOAT64)
    cdef Sink sink = Condensed(out, n) if condensed else Store(out.T if m == 1 else out)
    if m == 1:  # one column would leave the other lanes empty
        xs, ys = ys, xs
    cdef Cell cell = (<Kernel>plan[0]).cell_of(xs, ys, sink)
    cell.diagonal = condensed
    (<Kernel>plan[0]).execute(&cell, False)
    return out


@cython.final
cdef class Single(Sink):
    cdef double value

    cdef int add(self, Block* block) noexcept nogil:
        self.value = (<double*>block.values)[0]
        return 0


cdef inline cnp.ndarray quick_row(tuple plan, cnp.ndarray vector):
    if cnp.PyArray_TYPE(vector) == cnp.NPY_FLOAT64 and cnp.PyArray_ISCARRAY_RO(vector):
        if plan[1] is None:
            return vector
    return quick_rows(plan, vector[None], False)


def quick_pair(plan_for, u, v, metric):
    """The value of two short vectors as a float, or None like `quick_matrix`."""
    if not (are_alike(u, v, 1) and cnp.PyArray_DIM(u, 0) <= QUICK_WORK):
        return None
    cdef tuple plan = plan_for(metric, cnp.PyArray_DIM(u, 0), <object>cnp.PyArray_DESCR(u))
    if plan is None:
        return None
    cdef cnp.ndarray x = quick_row(plan, u), y = quick_row(plan, v)
    if x is None or y is None:
        return None
    cdef Single sink = Single.__new__(Single)
    cdef Cell cell = Cell(
        Rows(cnp.PyArray_BYTES(x), 0, 1, NULL), Rows(cnp.PyArray_BYTES(y), 0, 1, NULL),
        Format(READY, 0), Format(READY, 0), 0, 0, False, <void*>sink, NULL, NULL,
    )
    (<Kernel>plan[0]).execute(&cell, True)
    return sink.value
