# Rows rounded to bytes, for filter.pxi: x, less a common centre, becomes s q.
#
# The instruction takes x (y + 128), so each chunk of BYTE_CHUNK words is led by one that holds
# -128 sum x. Where sums have 16 bits, s keeps the norm of a field's bytes below 2^7.5, and so
# their dot product with any other row's below 2^15.

has_byte_dot = BYTE_RANGE > 0

cdef enum:
    # The rows of a table of float32 facts, with a column for each rounded row:
    SCALE
    SQUARE  # |s q|^2, lowered by more than float32 arithmetic on it can err
    MOVE    # e, raised likewise
    REACH   # how far from s q another row's rounding may lie and still be wanted

cdef enum:
    CHUNK_BYTES = 4 * BYTE_CHUNK


def rounded_words(Index features):
    return round_up(features, 4) // 4 + round_up(features, CHUNK_BYTES) // CHUNK_BYTES


cdef inline void sum_fields(Real* x, Index count, bint squared, double* sums) noexcept nogil:
    """Of a chunk's values, which zeros follow to the end of their last vector."""
    cdef Real total = like(x, 0)
    cdef Index k
    for k in range(round_up(min(count, <Index>CHUNK_BYTES), lanes(x)) // lanes(x)):
        total = total + (x[k] * x[k] if squared else x[k])
    sums[0] = sums[1] = 0
    for k in range(lanes(x)):
        sums[k // 2 % BYTE_FIELDS] += get(&total, k)


cdef inline double least_scale(Real* x, Index length) noexcept nogil:
    """The one at which no field's norm passes 181, though rounding adds a half to each value."""
    cdef double squares[2]
    cdef double greatest = 0
    cdef Index k = 0
    while BYTE_FIELDS == 2 and k < length:
        sum_fields(at(x, k), length - k, True, squares)
        greatest = max(greatest, squares[0], squares[1])
        k += CHUNK_BYTES
    return math.sqrt(greatest) / (180.9 - math.sqrt(CHUNK_BYTES / 2.0) / 2)


cdef inline void write_chunks(Real* q, Index length, int8_t* out) noexcept nogil:
    cdef double sums[2]
    cdef Index k
    while length > 0:
        sum_fields(q, length, False, sums)
        if BYTE_FIELDS == 2:
            for k in range(2):
                (<uint16_t*>out)[k] = <uint16_t>(-128 * <int32_t>sums[k])
        else:
            (<int32_t*>out)[0] = -128 * <int32_t>sums[0]
        for k in range(min(length, <Index>CHUNK_BYTES)):
            out[4 + k] = <int8_t>(<double*>q)[k] if Real is f64v else <int8_t>(<float*>q)[k]
        q, length, out = at(q, CHUNK_BYTES), length - CHUNK_BYTES, out + 4 + CHUNK_BYTES


cdef void round_row(
    Recipe* recipe, Real* x, Real* centre, Real* gap, int8_t* out, float* facts, Index stride
) noexcept nogil:
    cdef Index length = recipe.length, k = 0
    cdef Real moved = like(x, 0), square = like(x, 0), v, q
    while k < length:
        at(gap, k)[0] = load(x, k, length) - load(centre, k, length)
        k += lanes(x)
    cdef double greatest = peak(gap, length)
    cdef float scale = <float>max(
        max(greatest, 1e-14) / max(<int>BYTE_RANGE, 1), least_scale(gap, length)
    )
    if not greatest < 1e14:  # beyond float32, or NaN: every pair of this row is confirmed
        facts[MOVE * stride] = INFINITY
        return
    for k in range(round_up(length, lanes(x)) // lanes(x)):
        q = nearest_whole(gap[k] * like(x, 1.0 / scale))
        v = gap[k] - q * like(x, scale)
        moved, square, gap[k] = vfma(v, v, moved), vfma(q, q, square), q
    write_chunks(gap, length, out)
    moved, square = join_lanes(DOT, moved), join_lanes(DOT, square)
    cdef double norm = scale * math.sqrt(get(&square, 0))
    facts[SCALE * stride] = scale
    facts[SQUARE * stride] = norm * norm * (1 - 2e-6 - 6e-8 * (length // lanes(x) + 8))
    facts[MOVE * stride] = math.sqrt(get(&moved, 0)) * 1.001 + 1e-6 * norm + 1e-15


def round_rows(
    Kernel kernel not None, rows, cnp.ndarray centre not None, cnp.ndarray exact,
    int8_t[:, ::1] out not None, float[:, :] facts not None, double[::1] stats not None,
):
    """Fill bytes, facts and statistics for some rows, and `exact`, if given, with prepared rows."""
    cdef cnp.ndarray given = kernel.readable(rows, False)
    cdef Rows x = rows_of(given)
    cdef Recipe* recipe = &kernel.recipe
    cdef Index size = recipe.length * kind_size(recipe.lanes), stride = facts.strides[0] // 4, i
    cdef double[:, ::1] spare = np.empty((3, recipe.length + MOST_LANES))
    cdef char* copies = NULL if exact is None else cnp.PyArray_BYTES(exact)
    cdef void* middle = cnp.PyArray_DATA(centre)
    cdef void* gap = &spare[1, 0]
    cdef char* row
    with nogil:
        for i in range(x.count):
            row = x.data + i * x.stride
            if recipe.lanes == F64:
                row = prepare(recipe, row, 0, 1, <f64v*>&spare[0, 0], &spare[2, 0]).data
                stats[i] = spare[2, 0]
                round_row(
                    recipe, <f64v*>row, <f64v*>middle, <f64v*>gap, &out[i, 0], &facts[0, i], stride
                )
            else:
                row = prepare(recipe, row, 0, 1, <f32v*>&spare[0, 0], &spare[2, 0]).data
                stats[i] = get(<f32v*>&spare[2, 0], 0)
                round_row(
                    recipe, <f32v*>row, <f32v*>middle, <f32v*>gap, &out[i, 0], &facts[0, i], stride
                )
            if copies != NULL:
                memcpy(copies + i * size, row, size)
