# A block of sums becomes a block of values.


cdef inline bint has_gap(Recipe* recipe, Rows* rows, Index i, Real* kind) noexcept nogil:
    """Whether a row holds NaN. Its spare statistic keeps the answer, for the finish to see."""
    cdef Real* stats = <Real*>rows.stats
    if get(stats, i) == 0:
        put(stats, i, peak(<Real*>(rows.data + i * rows.stride), recipe.length))
    return math.isnan(get(stats, i))


cdef void redo(
    Recipe* recipe, Workspace* w, Rows* x, Index i, Rows* y, Index j, Real* out
) noexcept nogil:
    if recipe.sparse:
        put(out, j, careful_sparse(
            recipe, sparse_row(x, i), sparse_row(y, j), get(out, j), w.careful
        ))
    elif not (
        recipe.finish == PRODUCT and (has_gap(recipe, x, i, out) or has_gap(recipe, y, j, out))
    ):
        put(out, j, careful(
            recipe, <Real*>(x.data + i * x.stride), <Real*>(y.data + j * y.stride),
            get(<Real*>y.stats, j), get(out, j), w.careful,
        ))


cdef inline void redo_lanes(
    Finish finish, Recipe* recipe, Workspace* w, Rows* x, Index i, Rows* y, Index j, bint paired,
    unsigned doubt, Real* out,
) noexcept nogil:
    """Redo lanes of the vector at column j. Two finishes may doubt most pairs, so they batch."""
    cdef Index x_stride = x.stride if paired else 0, r
    cdef char* first = x.data + (j if paired else i) * x.stride
    cdef char* second = y.data + j * y.stride
    if finish == COSINE and not recipe.sparse:
        careful_cosines(recipe, <Real*>first, x_stride, <Real*>second, y.stride, doubt, at(out, j))
        return
    while doubt:
        r = lowest_bit(doubt)
        doubt &= doubt - 1
        if finish != WHITENED_ROOT:
            redo(recipe, w, x, j + r if paired else i, y, j + r, out)
            continue
        add_waiting(
            w.waiting, <double*>(first + r * x_stride) + recipe.length,
            <double*>(second + r * y.stride) + recipe.length, <double*>out + j + r,
        )
        if w.waiting.count == TALL_ROWS:
            redo_waiting(recipe, w)


cdef inline void finish_rows(
    Finish finish, Recipe* recipe, Workspace* w, Rows* x, Rows* y, bint paired, Real* out,
    Index out_stride,
) noexcept nogil:
    cdef Recipe constants = recipe[0]  # local copies, which the stores below cannot alias
    cdef Workspace buffers = w[0]
    cdef Real* x_stats = <Real*>x.stats
    cdef Real* y_stats = <Real*>y.stats
    cdef Index columns = y.count, stride = w.columns, i, j, k
    cdef unsigned doubt = 0
    cdef Real sx
    for i in range(1 if paired else x.count):
        sx = splat(x_stats, i)
        j = 0
        while j < columns:
            # No call in this loop, so that its constants stay in registers.
            while j < columns and not doubt:
                at(out, j)[0] = finish_real(
                    finish, &constants, buffers.sums, i * stride + j,
                    at(x_stats, j)[0] if paired else sx, at(y_stats, j)[0], &doubt,
                )
                prefetch(<char*>at(out, j) + 2 * out_stride)  # `out` may be the result itself
                j += lanes(out)
            k = j - lanes(out)
            doubt &= first_lanes(columns - k)
            if doubt:
                redo_lanes(finish, recipe, w, x, i, y, k, paired, doubt, out)
                doubt = 0
        out = <Real*>(<char*>out + out_stride)


cdef void finish_reals(
    Recipe* recipe, Workspace* w, Rows* x, Rows* y, bint paired, Real* out, Index stride
) noexcept nogil:
    """The commonest finishes get loops of their own; the rest share one."""
    if Real is f64v and recipe.finish == WHITENED_ROOT:
        w.waiting.count = 0
        finish_rows(WHITENED_ROOT, recipe, w, x, y, paired, out, stride)
        redo_waiting(recipe, w)
    elif paired:
        finish_rows(recipe.finish, recipe, w, x, y, True, out, stride)
    elif recipe.finish == ROOT:
        finish_rows(ROOT, recipe, w, x, y, False, out, stride)
    elif recipe.finish == SUM:
        finish_rows(SUM, recipe, w, x, y, False, out, stride)
    elif recipe.finish == COSINE:
        finish_rows(COSINE, recipe, w, x, y, False, out, stride)
    else:
        finish_rows(recipe.finish, recipe, w, x, y, False, out, stride)


cdef inline void ratio_rows(
    Finish finish, Recipe* recipe, Workspace* w, Rows* x, Rows* y, bint paired, Block* block
) noexcept nogil:
    cdef Recipe constants = recipe[0]
    cdef Workspace buffers = w[0]
    cdef int32_t* x_stats = <int32_t*>x.stats
    cdef int32_t* y_stats = <int32_t*>y.stats
    cdef Index columns = block.columns, i, j
    cdef f64v* out
    cdef f64v sx
    for i in range(block.rows):
        out = <f64v*>(block.values + i * block.stride)
        sx = splat_f64(x_stats[i])
        j = 0
        while j < columns:
            at(out, j)[0] = finish_sums(
                finish, &constants, <i32v**>buffers.sums, i * buffers.columns + j,
                counts_f64(x_stats + j) if paired else sx, counts_f64(y_stats + j),
            )
            j += lanes(out)


cdef inline void count_rows(
    int passes, Recipe* recipe, Workspace* w, Rows* x, Rows* y, bint paired, Block* block
) noexcept nogil:
    """The form of COUNT in 32-bit lanes, which are twice as many and need no conversion."""
    cdef Workspace buffers = w[0]
    cdef i32v* x_stats = <i32v*>x.stats
    cdef i32v* y_stats = <i32v*>y.stats
    cdef i32v* out
    cdef i32v f[6]
    cdef i32v value, sx
    cdef Index columns = block.columns, i, j, k
    for k in range(6):
        f[k] = like(y_stats, recipe.above[k])
    for i in range(block.rows):
        out = <i32v*>(block.values + i * block.stride)
        sx = splat(x_stats, i)
        j = 0
        while j < columns:
            value = f[5] + f[4] * ((at(x_stats, j)[0] if paired else sx) + at(y_stats, j)[0])
            for k in range(passes):
                value = value + f[k] * at(<i32v*>buffers.sums[k], i * buffers.columns + j)[0]
            at(out, j)[0] = value
            j += lanes(out)


cdef void finish_counts(
    Recipe* recipe, Workspace* w, Rows* x, Rows* y, bint paired, Block* block
) noexcept nogil:
    if block.kind == I32 and recipe.n_passes == 1 and not paired:
        count_rows(1, recipe, w, x, y, False, block)
    elif block.kind == I32:
        count_rows(MOST_PASSES, recipe, w, x, y, paired, block)
    elif recipe.finish == RATIO and not paired:
        ratio_rows(RATIO, recipe, w, x, y, False, block)
    else:
        ratio_rows(recipe.finish, recipe, w, x, y, paired, block)


cdef void cut(Recipe* recipe, Block* block) noexcept nogil:
    cdef f64v cutoff = splat_f64(recipe.cutoff), height = splat_f64(recipe.height), v
    cdef f64v* row
    cdef Index i, j
    for i in range(block.rows):
        row = <f64v*>(block.values + i * block.stride)
        for j in range((block.columns + lanes(row) - 1) // lanes(row)):
            v = row[j]
            row[j] = choose(v < cutoff, splat_f64(0), choose(v == v, height, v))


cdef Block finish_block(
    Recipe* recipe, Workspace* w, Cell* cell, Rows* x, Rows* y, bint paired, Index i, Index j
) noexcept nogil:
    """Turn sums into the values that the caller will see. Paired rows give one row of values."""
    cdef Block block = Block(
        <char*>w.values, recipe.working, w.columns * kind_size(recipe.working),
        1 if paired else x.count, y.count, cell.first_row + i, cell.first_column + j,
    )
    cdef Index size = kind_size(recipe.result)
    cdef bint finished = recipe.lanes == I32 and recipe.finish == SUM
    cdef bint whole_vectors = y.count * size % sizeof(f64v) == 0
    if cell.direct != NULL and recipe.result == recipe.working and whole_vectors and not finished:
        (<Sink>cell.direct).lend(&block)
    if recipe.lanes == F64:
        finish_reals(recipe, w, x, y, paired, <f64v*>block.values, block.stride)
    elif recipe.lanes == F32:
        finish_reals(recipe, w, x, y, paired, <f32v*>block.values, block.stride)
    elif not finished:
        finish_counts(recipe, w, x, y, paired, &block)
    if not math.isnan(recipe.cutoff):
        cut(recipe, &block)
    if recipe.result != recipe.working:
        cast_block(&block, <char*>w.narrowed, w.columns * size, recipe.result != I32, size)
        block.values, block.kind, block.stride = <char*>w.narrowed, recipe.result, w.columns * size
    return block
