# NumPy arrays in the layouts that the kernels read.


cdef inline bint runs_along(object array, int axis, int type_number) noexcept:
    """Whether an array is a plain matrix of that type, and contiguous along the axis."""
    cdef cnp.ndarray matrix = <cnp.ndarray>array
    return (
        cnp.PyArray_CheckExact(array)
        and cnp.PyArray_NDIM(matrix) == 2
        and cnp.PyArray_TYPE(matrix) == type_number
        and cnp.PyArray_ISBEHAVED_RO(matrix)
        and (
            cnp.PyArray_STRIDE(matrix, axis) == cnp.PyArray_ITEMSIZE(matrix)
            or cnp.PyArray_DIM(matrix, axis) == 1
        )
    )


cdef inline cnp.ndarray plain(object values, int type_number, int dimensions):
    """A contiguous array of that type, which is a copy only if it must be. 0 dimensions: any."""
    return cnp.PyArray_FROMANY(
        values, type_number, dimensions, dimensions,
        cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST | cnp.NPY_ARRAY_ENSUREARRAY,
    )


cdef inline void copy_square(
    Rows columns, Index k, Index i, Index count, Lanes* out
) noexcept nogil:
    cdef Lanes square[MOST_LANES]
    cdef Index length = columns.count, r
    for r in range(lanes(out)):
        square[r] = load(<Lanes*>(columns.data + min(k + r, length - 1) * columns.stride), i, count)
    transpose_square(square)
    for r in range(lanes(out)):
        if i + r < count:
            store(at(out, (i + r) * length), k, length, square[r])


cdef void copy_columns(Rows columns, Index count, Lanes* out) noexcept nogil:
    """Columns of `count` elements become contiguous rows, in bands that use whole cache lines."""
    cdef Index width = lanes(out), band, k, i
    for band in range(0, count, 64):
        for k in range(round_up(columns.count, width) // width):
            for i in range(round_up(min(64, count - band), width) // width):
                copy_square(columns, k * width, band + i * width, count, out)


cdef cnp.ndarray in_rows(object values, int type_number):
    """A matrix with contiguous rows. Frames come by columns, which NumPy copies slowly."""
    if runs_along(values, 1, type_number):
        return values
    if not runs_along(values, 0, type_number):
        return plain(values, type_number, 2)
    cdef cnp.ndarray out = cnp.PyArray_EMPTY(2, cnp.PyArray_DIMS(values), type_number, 0)
    cdef Rows columns = rows_of(values.T), rows = rows_of(out)
    with nogil:
        if type_number == cnp.NPY_FLOAT64:
            copy_columns(columns, rows.count, <f64v*>rows.data)
        else:
            copy_columns(columns, rows.count, <i32v*>rows.data)
    return out
