# NumPy arrays become contiguous rows of floats: as a whole, or a strip at a time on their way to
# the tiles, which spares a trip through memory.

cdef enum:
    READY = -1    # a type for rows that are read as they are
    FOREIGN = -2  # and one for those that NumPy must convert

cdef struct Format:
    int type    # one of those two, or NumPy's number of a Source
    Index step  # between features, in bytes

ctypedef fused Source:
    double
    float
    int64_t
    int32_t
    uint8_t

ctypedef fused Target:
    double
    float

ctypedef fused Stored:
    double
    float
    int64_t
    int32_t
    int16_t
    int8_t


cdef inline Format format_of(object values, int wanted) noexcept:
    cdef cnp.ndarray matrix = <cnp.ndarray>values
    if not (
        cnp.PyArray_Check(values) and cnp.PyArray_NDIM(matrix) == 2
        and cnp.PyArray_ISBEHAVED_RO(matrix)
    ):
        return Format(FOREIGN, 0)
    cdef Index size = cnp.PyArray_ITEMSIZE(matrix)
    cdef Index step = cnp.PyArray_STRIDE(matrix, 1) if cnp.PyArray_DIM(matrix, 1) > 1 else size
    cdef int given = cnp.PyArray_TYPE(matrix)
    if given == wanted and step == size:
        return Format(READY, step)
    cdef bint known = wanted != cnp.NPY_UINT32 and given in (cnp.NPY_FLOAT32, cnp.NPY_UINT8)
    if wanted == cnp.NPY_FLOAT64:
        known |= given in (cnp.NPY_FLOAT64, cnp.NPY_INT64, cnp.NPY_INT32)
    return Format(given if known else FOREIGN, step)


cdef inline bint by_columns(Rows* rows, Format given) noexcept nogil:
    """Such rows are best taken many at a time, which makes long runs of each column."""
    return rows.count > 1 and 0 < rows.stride < given.step


cdef inline void cast_patch(
    Source* first, Index stride, Index step, Index count, Index width, Stored* out, Index spacing
) noexcept nogil:
    """The stride and the step are in bytes, and the spacing of the rows of `out` in elements."""
    cdef Index i, k
    for i in range(count):
        for k in range(width):
            out[i * spacing + k] = <Stored>(<Source*>(<char*>first + i * stride + k * step))[0]


cdef inline void cast_strip(
    Source* first, Rows rows, Index step, Index width, Target* out, Index spacing
) noexcept nogil:
    """Frames come by columns. Eight of them at a time are few enough to stream."""
    cdef Index size = sizeof(Source), i, k
    cdef Source* corner
    if step == size:
        if rows.stride == width * size and spacing == width:
            width, rows.count = width * rows.count, 1
        cast_patch(first, rows.stride, size, rows.count, width, out, spacing)
        return
    for i in range(0, rows.count, 256):
        for k in range(0, width, 8):
            corner = <Source*>(<char*>first + i * rows.stride + k * step)
            cast_patch(
                corner, rows.stride, step, min(256, rows.count - i), min(8, width - k),
                out + i * spacing + k, spacing,
            )


cdef Rows cast(Rows rows, Format given, Index width, Target* out, Index spacing) noexcept nogil:
    """The rows, copied to `out` at intervals of `spacing` elements."""
    if given.type == cnp.NPY_FLOAT32:
        cast_strip(<float*>rows.data, rows, given.step, width, out, spacing)
    elif given.type == cnp.NPY_UINT8:
        cast_strip(<uint8_t*>rows.data, rows, given.step, width, out, spacing)
    elif Target is double:
        if given.type == cnp.NPY_FLOAT64:
            cast_strip(<double*>rows.data, rows, given.step, width, out, spacing)
        elif given.type == cnp.NPY_INT64:
            cast_strip(<int64_t*>rows.data, rows, given.step, width, out, spacing)
        else:
            cast_strip(<int32_t*>rows.data, rows, given.step, width, out, spacing)
    return Rows(<char*>out, spacing * sizeof(Target), rows.count, rows.stats)


cdef inline cnp.ndarray plain(object values, int type_number, int dimensions):
    """A contiguous array of that type, which is a copy only if it must be. 0 dimensions: any."""
    return cnp.PyArray_FROMANY(
        values, type_number, dimensions, dimensions,
        cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST | cnp.NPY_ARRAY_ENSUREARRAY,
    )


cdef inline cnp.ndarray vector_of_type(cnp.npy_intp length, int type_number):
    return cnp.PyArray_EMPTY(1, &length, type_number, 0)


cdef inline cnp.ndarray matrix_of_type(Index rows, Index columns, int type_number):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_EMPTY(2, shape, type_number, 0)


cdef cnp.ndarray in_rows(object values, int type_number):
    """A matrix of that type with contiguous rows."""
    cdef Format given = format_of(values, type_number)
    if given.type == READY:
        return values
    if given.type == FOREIGN:
        return plain(values, type_number, 2)
    cdef Rows rows = rows_of(values)
    cdef Index width = cnp.PyArray_DIM(values, 1)
    cdef cnp.ndarray out = matrix_of_type(rows.count, width, type_number)
    with nogil:
        if type_number == cnp.NPY_FLOAT64:
            cast(rows, given, width, <double*>cnp.PyArray_DATA(out), width)
        else:
            cast(rows, given, width, <float*>cnp.PyArray_DATA(out), width)
    return out
