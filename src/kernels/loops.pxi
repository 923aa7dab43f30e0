# The one loop nest. For a cell of the matrix:
#
#     for each strip of columns        Y's rows are prepared and packed, and stay in L2
#         for each block of rows       its sums stay in L1 or L2
#             accumulate, finish, hand to the sinks


cdef Rows ready(
    Recipe* recipe, Rows* given, Format source, Index first, Index count, Lanes* out, void* stats
) noexcept nogil:
    """Some rows prepared, with their statistics. Sparse rows were prepared when they were made."""
    cdef Rows rows = Rows(given.data + first * given.stride, given.stride, count, stats)
    cdef Index i
    if source.type != READY and Lanes is f64v:
        rows = cast(rows, source, recipe.width, <double*>out, recipe.prepared_width)
    elif source.type != READY:
        rows = cast(rows, source, recipe.width, <float*>out, recipe.prepared_width)
    if recipe.splits:
        rows = split(rows, recipe.width // 2, <uint32_t*>out)
    if not recipe.sparse:
        return prepare(recipe, rows.data, rows.stride, count, out, stats)
    for i in range(round_up(count, lanes(out))):
        (<double*>stats)[i] = sparse_row(&rows, i).stat if i < count else 0
    return rows


cdef inline Index look_ahead(Recipe* recipe, Cell* cell, Rows* y, Index end) noexcept nogil:
    """From a ready strip, which ends before that row, to what packing it should prefetch."""
    if not is_copied(recipe, cell.y_format):
        if recipe.preparation == AS_GIVEN:  # packing is the first to read it
            return max(MOST_LANES * y.stride, <Index>LOOK_AHEAD)
    elif cell.x.count > FEW_ROWS or by_columns(&cell.y, cell.y_format):
        return 0
    return cell.y.data + end * cell.y.stride - y.data


cdef void pack_sparse(Recipe* recipe, Workspace* w, Rows* y) noexcept nogil:
    cdef Index number, j
    invert(y, &w.index)
    for number in range(recipe.n_passes):
        for j in range(w.columns):
            w.totals[number * w.columns + j] = sparse_row(y, min(j, y.count - 1)).totals[number]


cdef inline bint have_masses(Rows* rows, Real* kind) noexcept nogil:
    cdef Index i
    cdef bint lacking = False
    for i in range(rows.count):
        lacking |= get(<Real*>rows.stats, i) == 0
    return not lacking


cdef inline void accumulate_block(
    Recipe* recipe, Workspace* w, Rows* x, Rows* y, Lanes* panels
) noexcept nogil:
    cdef Index passes = recipe.n_passes, number, i
    if Lanes is not i32v:
        if recipe.expands:
            expand_block(recipe, w, x, y, panels)
            return
        if recipe.preparation == MASS and have_masses(x, panels) and have_masses(y, panels):
            passes = 1
    for number in range(passes):
        if not recipe.sparse:
            run_pass(recipe, recipe.passes[number], w, x, y, panels, w.sums[number])
            continue
        for i in range(x.count):
            accumulate_sparse(
                recipe, number, &w.index, sparse_row(x, i), y,
                <f64v*>(w.totals + number * w.columns),
                at(<f64v*>w.sums[number], i * w.columns), w.careful,
            )


cdef int deliver(Cell* cell, Block* block, void* spare) noexcept nogil:
    cdef Block part = block[0]
    if cell.diagonal:
        part = from_column(part, block.first_row)
    if cell.direct != NULL and (<Sink>cell.direct).add(&part):
        return -1
    if cell.diagonal:
        part = from_column(part, block.first_row + block.rows)
    if cell.mirror == NULL or part.columns == 0:
        return 0
    part = transpose(&part, spare)
    return (<Sink>cell.mirror).add(&part)


cdef inline int finish_and_deliver(
    Recipe* recipe, Workspace* w, Cell* cell, Rows* x, Rows* y, Index i, Index j, Lanes* kind
) noexcept nogil:
    if Lanes is not i32v:
        if can_sift(recipe, cell, cell.first_row + i):
            return sift_roots(
                recipe, w, <Selection>cell.direct, x, y, cell.first_row + i, cell.first_column + j,
                <Lanes*>w.sums[0],
            )
    cdef Block block = finish_block(recipe, w, cell, x, y, False, i, j)
    return deliver(cell, &block, w.transposed)


cdef int run_cell(Recipe* recipe, Cell* cell, Lanes* kind) noexcept nogil:
    """Give every value of a cell to its sinks. Returns -1 if memory is short."""
    cdef Recipe in_nibbles
    if splitting_pays(recipe, min(cell.x.count, cell.y.count)):
        in_nibbles = on_nibbles(recipe[0])
        recipe = &in_nibbles
    cdef Workspace w
    size_blocks(&w, recipe, cell, kind)
    cdef void* memory = allocate(&w, recipe, cell, cell.x.count)
    if memory == NULL:
        return -1
    cdef Index size = item_size(kind), tile_width = TILE_VECTORS * lanes(kind), j = 0
    cdef Index i, count, skipped
    cdef Rows x, y, xs, ys
    x = ready(recipe, &cell.x, cell.x_format, 0, cell.x.count, <Lanes*>w.x_rows, w.x_stats)
    while not cell.stop[0] and j < cell.y.count:
        count = min(w.columns, cell.y.count - j)
        y = ready(recipe, &cell.y, cell.y_format, j, count, <Lanes*>w.y_rows, w.y_stats)
        w.ahead = look_ahead(recipe, cell, &y, j + count)
        if recipe.sparse:
            pack_sparse(recipe, &w, &y)
        elif w.resident and not w.streams:
            pack(
                y.data + recipe.packed_start * size, y.stride, y.count,
                recipe.packed_stop - recipe.packed_start, <Lanes*>w.panels, w.panel_stride, w.ahead,
            )
        i = 0
        while not cell.stop[0] and i < (j + y.count if cell.diagonal else x.count):
            skipped = 0
            if cell.diagonal and not recipe.sparse:
                skipped = max(0, i - j) // tile_width * tile_width
            xs = some_rows(&x, i, min(w.rows, x.count - i), size)
            ys = some_rows(&y, skipped, y.count - skipped, size)
            accumulate_block(
                recipe, &w, &xs, &ys, <Lanes*>w.panels + skipped // lanes(kind) * w.panel_stride
            )
            if finish_and_deliver(recipe, &w, cell, &xs, &ys, i, j + skipped, kind):
                cell.stop[0] = 1
            i += w.rows
        j += w.columns
    PyMem_RawFree(memory)
    return 0


cdef inline void sum_pairs(
    Recipe* recipe, Workspace* w, Rows* x, Rows* y, Lanes* kind
) noexcept nogil:
    cdef Index number, j
    cdef double value
    for number in range(recipe.n_passes):
        memset(w.sums[number], 0, w.columns * item_size(kind))
        for j in range(x.count):
            if recipe.sparse:
                value = merged_value(recipe, number, sparse_row(x, j), sparse_row(y, j), w.careful)
            else:
                value = pass_value(
                    recipe, number, <Lanes*>(x.data + j * x.stride), <Lanes*>(y.data + j * y.stride)
                )
            if Lanes is i32v:
                (<int32_t*>w.sums[number])[j] = <int32_t>value
            else:
                put(<Lanes*>w.sums[number], j, value)


cdef inline void sum_short_pairs(
    Recipe* recipe, Workspace* w, Rows* x, Rows* y, Lanes* kind
) noexcept nogil:
    cdef Lanes xs[ACROSS_ROOM]
    cdef Lanes ys[ACROSS_ROOM]
    cdef Index j = 0, number
    cdef Pass* p
    while j < x.count:
        gather(x, j, recipe.prepared_width, xs)
        gather(y, j, recipe.prepared_width, ys)
        for number in range(recipe.n_passes):
            p = &recipe.passes[number]
            at(<Lanes*>w.sums[number], j)[0] = pair_values(
                p.step, recipe, xs + p.x_start, ys + p.y_start, p.x_start, p.length, True
            )
        j += lanes(kind)


cdef int run_paired(Recipe* recipe, Cell* cell, Lanes* kind) noexcept nogil:
    """Give the sink one row of values: row i of x with row i of y."""
    cdef Recipe direct = recipe[0]
    if recipe.expands or recipe.preparation == MASS:
        direct.preparation, recipe = AS_GIVEN, &direct  # it would cost more than it saves a pair
    cdef Workspace w
    cdef Index size = item_size(kind), i = 0, count
    w.longest = recipe.prepared_width
    if recipe.sparse:
        size_sparse(&w, recipe, cell)
    w.rows, w.panel_stride = 1, 0
    cdef bint tall = by_columns(&cell.x, cell.x_format) or by_columns(&cell.y, cell.y_format)
    cdef Index room = PANEL_BYTES if tall else BLOCK_BYTES
    w.columns = min(256, cell.x.count, room // (2 * w.longest * size + 1) + 1)
    cdef Index batch = w.columns
    w.columns = round_up(batch, lanes(kind))
    cdef void* memory = allocate(&w, recipe, cell, w.columns)
    if memory == NULL:
        return -1
    cdef Rows x, y
    cdef Block block
    while i < cell.x.count:
        count = min(batch, cell.x.count - i)
        x = ready(recipe, &cell.x, cell.x_format, i, count, <Lanes*>w.x_rows, w.x_stats)
        y = ready(recipe, &cell.y, cell.y_format, i, count, <Lanes*>w.y_rows, w.y_stats)
        if recipe.width <= SHORT_ROW and not recipe.sparse:
            sum_short_pairs(recipe, &w, &x, &y, kind)
        else:
            sum_pairs(recipe, &w, &x, &y, kind)
        block = finish_block(recipe, &w, cell, &x, &y, True, 0, i)
        (<Sink>cell.direct).add(&block)
        i += count
    PyMem_RawFree(memory)
    return 0
