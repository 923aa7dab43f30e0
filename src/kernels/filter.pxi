# An exact search through a cheap filter. Each prepared row x, less a common centre, is rounded to
# s q with q in bytes, which moves it by a known e. The triangle inequality then gives
#
#     |x - y| >= |sx qx - sy qy| - ex - ey
#
# and the right side needs only a dot product of bytes. Pairs that it cannot rule out are computed
# exactly, in a tile's order of summation, and go to the selection.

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
    cdef f32v dot
    cdef unsigned hits = 0
    if both:
        row = from_column(row, row.first_row + 1)
    while j < row.columns:
        own_reach = splat_f32(x[REACH * sink.x_stride])
        while j < row.columns and not hits:
            y = <f32v*>(sink.y_facts + row.first_column + j)
            dot = counts_f32(at(<i32v*>row.values, j))
            apart = vfma(dot * y[0], scale, square + at(y, SQUARE * stride)[0])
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
