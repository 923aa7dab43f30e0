# Tiny calls, for which planning would cost more than the work. `plan_for(metric, features, dtype)`
# gives a Kernel with float64 results and its conversion of rows, or None if the data must be seen.

cdef char NEVER_STOP = 0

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


cdef cnp.ndarray quick_rows(tuple plan, cnp.ndarray given):
    """The rows as the kernel reads them, or None if the conversion declines or would round."""
    cdef Kernel kernel = <Kernel?>plan[0]
    cdef cnp.ndarray rows = given if plan[1] is None else plan[1](given)
    if rows is None:
        return None
    rows = kernel.readable(rows)
    if cnp.PyArray_ISINTEGER(given) and kernel.recipe.lanes == F64:
        if peak(<f64v*>cnp.PyArray_DATA(rows), cnp.PyArray_SIZE(rows)) >= 2.0**53:
            return None
    return rows


def quick_matrix(plan_for, x, y, metric, bint condensed):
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
    cdef cnp.ndarray xs = quick_rows(plan, x), ys = xs if y is x else quick_rows(plan, y)
    if xs is None or ys is None:
        return None
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = n * (n - 1) // 2 if condensed else n, m
    out = cnp.PyArray_EMPTY(1 if condensed else 2, shape, cnp.NPY_FLOAT64, 0)
    cdef Sink sink = Condensed(out, n) if condensed else Store(out)
    cdef Cell cell = Cell(rows_of(xs), rows_of(ys), 0, 0, condensed, <void*>sink, NULL, &NEVER_STOP)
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
    return quick_rows(plan, vector[None])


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
        Rows(cnp.PyArray_BYTES(x), 0, 1, NULL), Rows(cnp.PyArray_BYTES(y), 0, 1, NULL), 0, 0, False,
        <void*>sink, NULL, NULL,
    )
    (<Kernel>plan[0]).execute(&cell, True)
    return sink.value
