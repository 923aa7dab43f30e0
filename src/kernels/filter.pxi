# An exact search through a cheap filter. Each prepared row x, less a common centre, is rounded to
# s q with q in bytes, which moves it by a known e. The triangle inequality then gives
#
#     |x - y| >= |sx qx - sy qy| - ex - ey
#
# and the right side needs only a dot product of bytes. Pairs that it cannot rule out are computed
# exactly, in a tile's order of summation, and go to the selection.

has_byte_dot = BYTE_RANGE > 0

cdef enum:
    # The rows of a table of float32 facts, with a column for each rounded row:
    SCALE
    SQUARE  # |s q|^2, lowered by more than float32 arithmetic on it can err
    MOVE    # e, raised likewise
    BIAS    # what the offset of 128 adds to a dot product with q, as an int32
    REACH   # how far from s q another row's rounding may lie and still be wanted


cdef void round_row(
    Recipe* recipe, Real* x, Real* centre, Real* gap, int8_t* out, float* facts, Index stride
) noexcept nogil:
    cdef Index length = recipe.length, k = 0
    cdef Real moved = like(x, 0), square = like(x, 0), total = like(x, 0), v, q
    while k < length:
        at(gap, k)[0] = load(x, k, length) - load(centre, k, length)
        k += lanes(x)
    cdef double greatest = peak(gap, length)
    cdef float scale = <float>(max(greatest, 1e-14) / max(<int>BYTE_RANGE, 1))
    if not greatest < 1e14:  # beyond float32, or NaN: every pair of this row is confirmed
        facts[MOVE * stride] = INFINITY
        return
    for k in range(round_up(length, lanes(x)) // lanes(x)):
        q = nearest_whole(gap[k] * like(x, 1.0 / scale))
        v = gap[k] - q * like(x, scale)
        moved, square, total, gap[k] = vfma(v, v, moved), vfma(q, q, square), total + q, q
    for k in range(length):
        out[k] = <int8_t>(<double*>gap)[k] if Real is f64v else <int8_t>(<float*>gap)[k]
    moved, square, total = join_lanes(DOT, moved), join_lanes(DOT, square), join_lanes(DOT, total)
    cdef double norm = scale * math.sqrt(get(&square, 0))
    facts[SCALE * stride] = scale
    facts[SQUARE * stride] = norm * norm * (1 - 2e-6 - 6e-8 * (length // lanes(x) + 8))
    facts[MOVE * stride] = math.sqrt(get(&moved, 0)) * 1.001 + 1e-6 * norm + 1e-15
    (<int32_t*>facts)[BIAS * stride] = 128 * <int32_t>get(&total, 0)


def round_rows(
    Kernel kernel not None, rows, cnp.ndarray centre not None, cnp.ndarray exact,
    int8_t[:, ::1] out not None, float[:, :] facts not None, double[::1] stats not None,
):
    """Fill bytes, facts and statistics for some rows, and `exact`, if given, with prepared rows."""
    cdef cnp.ndarray given = kernel.readable(rows)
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


cdef struct Candidates:
    Index count
    Index rows[MOST_LANES]
    Index columns[MOST_LANES]


@cython.final
cdef class Confirm(Sink):
    """Takes dot products of rounded rows. It gives up once too many pairs pass the filter.

    With `both`, the blocks are the upper triangle of a self-join, and a pair serves both its rows.
    """

    cdef Kernel kernel
    cdef Selection target
    cdef object arrays
    cdef Rows x, y  # with float64 statistics
    cdef float* x_facts
    cdef float* y_facts
    cdef Index x_stride, y_stride
    cdef bint both
    cdef volatile double credit  # in pairs; threads may lose each other's updates, harmlessly
    cdef readonly bint gave_up

    def __cinit__(self, kernel, target, x, x_facts, x_stats, y, y_facts, y_stats, both, credit):
        self.kernel, self.target, self.both, self.credit = kernel, target, both, credit
        self.arrays = x, x_facts, x_stats, y, y_facts, y_stats
        self.x, self.y = rows_of(x), rows_of(y)
        self.x.stats, self.y.stats = cnp.PyArray_DATA(x_stats), cnp.PyArray_DATA(y_stats)
        self.x_facts, self.x_stride = <float*>cnp.PyArray_DATA(x_facts), x_facts.shape[1]
        self.y_facts, self.y_stride = <float*>cnp.PyArray_DATA(y_facts), y_facts.shape[1]
        for row in range(self.x.count):
            self.update_reach(row)

    cdef void update_reach(self, Index row) noexcept nogil:
        """From the row's bound to a Euclidean distance, with room for the kernel's own error."""
        cdef Recipe* recipe = &self.kernel.recipe
        cdef double key = bound_of(self.target, row), square = key * key / recipe.factor
        if recipe.finish == SUM:
            square = key / recipe.factor
        elif recipe.finish == COSINE:
            square = 2 * (1 + key if recipe.similarity else key / recipe.factor)
            square += 1e-12 if recipe.result == F64 else 8e-5
        self.x_facts[REACH * self.x_stride + row] = (
            math.sqrt(max(square, 0)) * 1.0001 + self.x_facts[MOVE * self.x_stride + row]
        )

    cdef int add(self, Block* block) noexcept nogil:
        cdef Candidates waiting
        cdef Index confirmed = 0, r
        waiting.count = 0
        for r in range(block.rows):
            if self.both:
                confirmed += filter_row(self, one_row(block[0], r), True, &waiting)
            else:
                confirmed += filter_row(self, one_row(block[0], r), False, &waiting)
        self.confirm(&waiting)
        # Confirming a pair costs about as much as 25 do in a tile.
        self.credit += block.rows * block.columns - 25.0 * confirmed
        if self.credit < 0:
            self.gave_up = True
        return -self.gave_up

    cdef void confirm(self, Candidates* waiting) noexcept nogil:
        if waiting.count and self.kernel.recipe.lanes == F64:
            confirm_pairs(self, waiting, <f64v*>NULL)
        elif waiting.count:
            confirm_pairs(self, waiting, <f32v*>NULL)
        waiting.count = 0

    cdef void offer(self, Index row, Index column, void* value) noexcept nogil:
        cdef Block one = Block(<char*>value, self.kernel.recipe.result, 0, 1, 1, row, column)
        cdef double before = bound_of(self.target, row)
        if self.target.add(&one):
            self.gave_up = True
        if bound_of(self.target, row) != before:
            self.update_reach(row)


cdef inline Index filter_row(
    Confirm sink, Block row, bint both, Candidates* waiting
) noexcept nogil:
    cdef float* x = sink.x_facts + row.first_row
    cdef Index stride = sink.y_stride, j = 0, found = 0, k, line
    cdef Index row_bytes = sink.kernel.recipe.length * kind_size(sink.kernel.recipe.lanes)
    cdef Index batch = sizeof(f64v) // kind_size(sink.kernel.recipe.lanes)
    cdef f32v* y
    cdef f32v scale = splat_f32(-2 * x[SCALE * sink.x_stride]), apart, reach, own_reach
    cdef f32v square = splat_f32(x[SQUARE * sink.x_stride])
    cdef f32v move = splat_f32(x[MOVE * sink.x_stride])
    cdef i32v dot, bias = splat(<i32v*>x, BIAS * sink.x_stride)
    cdef unsigned hits = 0
    if both:
        row = from_column(row, row.first_row + 1)
    while j < row.columns:
        own_reach = splat_f32(x[REACH * sink.x_stride])
        while j < row.columns and not hits:
            y = <f32v*>(sink.y_facts + row.first_column + j)
            dot = at(<i32v*>row.values, j)[0] - bias
            apart = vfma(counts_f32(&dot) * y[0], scale, square + at(y, SQUARE * stride)[0])
            reach = own_reach + at(y, MOVE * stride)[0]
            if both:
                reach = vmax(reach, move + at(y, REACH * stride)[0])
            hits = where(apart <= reach * reach)
            j += lanes(y)
        while hits:
            k = j - lanes(y) + lowest_bit(hits)
            hits &= hits - 1
            if k < row.columns:
                k += row.first_column
                for line in range(min(row_bytes, 1024) // 64):
                    prefetch(sink.y.data + k * sink.y.stride + 64 * line)
                waiting.rows[waiting.count], waiting.columns[waiting.count] = row.first_row, k
                waiting.count += 1
                found += 1
                if waiting.count == batch:
                    sink.confirm(waiting)
    return found


cdef void confirm_pairs(Confirm sink, Candidates* waiting, Real* kind) noexcept nogil:
    cdef Recipe* recipe = &sink.kernel.recipe
    cdef Real* x[MOST_LANES]
    cdef Real* y[MOST_LANES]
    cdef Real values, one, zero = like(kind, 0), both = zero
    cdef void* sums[MOST_PASSES]
    cdef double* scratch = NULL
    cdef unsigned doubt
    cdef Index r, i, j
    for r in range(lanes(kind)):
        i, j = waiting.rows[min(r, waiting.count - 1)], waiting.columns[min(r, waiting.count - 1)]
        x[r] = <Real*>(sink.x.data + i * sink.x.stride)
        y[r] = <Real*>(sink.y.data + j * sink.y.stride)
        put(&both, r, (<double*>sink.x.stats)[i] + (<double*>sink.y.stats)[j])
    if recipe.finish == COSINE:
        values = across_pairs(DOT, x, y, recipe.length)
    else:
        values = squares_across(recipe, recipe.expands, x, y, both)
    for r in range(MOST_PASSES):
        sums[r] = &values
    values = finish_real(recipe.finish, recipe, sums, 0, zero, zero, &doubt)
    if doubt:
        scratch = <double*>PyMem_RawMalloc(2 * recipe.length * sizeof(double))
        if scratch == NULL:
            sink.gave_up = True
            return
    for r in range(waiting.count):
        one = splat(&values, r)
        if doubt >> r & 1:
            one = like(kind, careful(recipe, x[r], y[r], 0, get(&one, 0), scratch))
        if recipe.result == F32:
            put(<f32v*>&one, 0, get(&one, 0))
        sink.offer(waiting.rows[r], waiting.columns[r], &one)
        if sink.both:
            sink.offer(waiting.columns[r], waiting.rows[r], &one)
    PyMem_RawFree(scratch)
