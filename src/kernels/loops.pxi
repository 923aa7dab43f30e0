# The one loop nest. For a cell of the matrix:
#
#     for each strip of columns        Y's rows are prepared and packed, and stay in L2
#         for each block of rows       its sums stay in L1 or L2
#             accumulate, finish, hand to the sinks

cdef enum:
    PANEL_BYTES = 393216  # packed rows of Y
    BLOCK_BYTES = 24576   # one block of sums, when nothing calls for taller blocks
    TALL_ROWS = 48        # a multiple of every tile height and lane count

cdef struct Cell:
    Rows x, y                      # as given
    Index first_row, first_column
    bint diagonal                  # x is y: only the upper triangle is computed
    void* direct                   # the Sink for the blocks, or NULL
    void* mirror                   # the Sink for their transposes, or NULL
    volatile char* stop            # set by another thread to abandon the run

cdef struct Workspace:
    Index rows, columns  # of a block
    Index panel_stride
    bint resident        # the panels hold every feature, so they serve all blocks of a strip
    void* panels
    void* sums[MOST_PASSES]
    void* values
    void* narrowed
    void* transposed
    void* x_rows
    void* x_stats
    void* y_rows
    void* y_stats
    double* careful


cdef inline void* carve(size_t* free, Index size) noexcept nogil:
    """Take whole cache lines, and one more: a row's last vector may be read in full."""
    cdef void* piece = <void*>free[0]
    free[0] += round_up(size, 64) + 64
    return piece


cdef size_t lay_out(Workspace* w, Recipe* recipe, Index x_rows, size_t free) noexcept nogil:
    """Place the buffers from the address `free` on, and return where they end."""
    cdef Index size = kind_size(recipe.lanes), number
    cdef Index row = recipe.prepared_width * size if rewrites_rows(recipe) else 0
    cdef Index block = round_up(w.rows, MOST_LANES) * round_up(w.columns, MOST_LANES)
    w.panels = carve(&free, w.panel_stride * round_up(w.columns * size, TILE_VECTORS * sizeof(f64v)))
    for number in range(MOST_PASSES):
        w.sums[number] = carve(&free, block * size) if number < recipe.n_passes else w.sums[0]
    w.values = w.sums[0]
    if recipe.working != recipe.lanes:
        w.values = carve(&free, block * kind_size(recipe.working))
    w.narrowed = carve(&free, block * 4)
    w.transposed = carve(&free, block * kind_size(recipe.result))
    w.x_rows = carve(&free, x_rows * row)
    w.x_stats = carve(&free, x_rows * size)
    w.y_rows = carve(&free, w.columns * row)
    w.y_stats = carve(&free, w.columns * size)
    w.careful = <double*>carve(&free, 2 * recipe.prepared_width * sizeof(double))
    return free


cdef void* allocate(Workspace* w, Recipe* recipe, Index x_rows) noexcept nogil:
    cdef void* memory = PyMem_RawMalloc(lay_out(w, recipe, x_rows, 0) + 64)
    lay_out(w, recipe, x_rows, (<size_t>memory + 63) // 64 * 64)
    return memory


cdef void size_blocks(Workspace* w, Recipe* recipe, Cell* cell, Lanes* p) noexcept nogil:
    cdef Index span = recipe.packed_stop - recipe.packed_start, size = item_size(p)
    cdef Index tile_width = max(TILE_VECTORS * lanes(p), <Index>MOST_LANES)
    cdef Index panel_bytes = PANEL_BYTES, most_columns = 512
    w.resident = span <= SLAB
    w.panel_stride = round_up(min(span, <Index>SLAB), lanes(p))
    if cell.x.count <= 12:
        panel_bytes = BLOCK_BYTES  # so few rows use a panel that it should not leave L1
    elif cell.mirror != NULL:
        most_columns = 128
    w.columns = min(most_columns, panel_bytes // (w.panel_stride * size))
    w.columns = max(tile_width, w.columns // tile_width * tile_width)
    w.columns = min(w.columns, round_up(cell.y.count, lanes(p)))
    if not w.resident:
        w.rows = 8 * TALL_ROWS  # each block packs anew
    elif cell.mirror != NULL or cell.diagonal:
        w.rows = TALL_ROWS
    else:
        w.rows = 12 * max(1, BLOCK_BYTES // (12 * w.columns * size * recipe.n_passes))
    w.rows = min(w.rows, cell.x.count)


cdef inline Rows some_rows(Rows* rows, Index first, Index count, Index stat_size) noexcept nogil:
    return Rows(
        rows.data + first * rows.stride, rows.stride, count, <char*>rows.stats + first * stat_size
    )


cdef void accumulate_block(
    Recipe* recipe, Workspace* w, Rows* x, Rows* y, Lanes* panels
) noexcept nogil:
    cdef Index size = item_size(panels), done, slab, number, skipped
    cdef Pass* p
    cdef Sweep sweep
    sweep.x_stride, sweep.rows = x.stride, x.count
    sweep.panel_stride = w.panel_stride
    sweep.vectors = round_up(y.count, lanes(panels)) // lanes(panels)
    sweep.sums_stride = w.columns // lanes(panels)
    for number in range(recipe.n_passes):
        p = &recipe.passes[number]
        slab = SLAB - SLAB % chunk_length(p.step, recipe.planes)
        sweep.sums = w.sums[number]
        done = 0
        while done < p.length:
            sweep.start = p.x_start + done
            sweep.x = x.data + sweep.start * size
            sweep.length = min(slab, p.length - done)
            sweep.resume = done > 0
            if w.resident:
                skipped = p.y_start + done - recipe.packed_start
                accumulate(p.step, recipe, &sweep, panels + skipped * TILE_VECTORS)
            else:
                pack(
                    y.data + (p.y_start + done) * size, y.stride, y.count, sweep.length,
                    panels, w.panel_stride,
                )
                accumulate(p.step, recipe, &sweep, panels)
            done += sweep.length


cdef inline void finish_rows(
    Finish finish, Recipe* recipe, Workspace* w, Rows* x, Rows* y, bint paired, Real* out,
    Index out_stride,
) noexcept nogil:
    cdef Recipe constants = recipe[0]  # a local copy, which the stores below cannot alias
    cdef Real* a = <Real*>w.sums[0]
    cdef Real* b = <Real*>w.sums[1]
    cdef Real* c = <Real*>w.sums[2]
    cdef Real* x_stats = <Real*>x.stats
    cdef Real* y_stats = <Real*>y.stats
    cdef Index columns = y.count, stride = w.columns, i, j, k, place
    cdef unsigned doubt = 0
    cdef Real sx
    for i in range(1 if paired else x.count):
        sx = splat(x_stats, i)
        j = 0
        while j < columns:
            # No call in this loop, so that its constants stay in registers.
            while j < columns and not doubt:
                place = i * stride + j
                at(out, j)[0] = finish_real(
                    finish, &constants, at(a, place)[0], at(b, place)[0], at(c, place)[0],
                    at(x_stats, j)[0] if paired else sx, at(y_stats, j)[0], &doubt,
                )
                j += lanes(out)
            while doubt:
                k = j - lanes(out) + lowest_bit(doubt)
                doubt &= doubt - 1
                if k < columns:
                    put(out, k, careful(
                        recipe, <Real*>(x.data + (k if paired else i) * x.stride),
                        <Real*>(y.data + k * y.stride), get(y_stats, k), w.careful,
                    ))
        out = <Real*>(<char*>out + out_stride)


cdef void finish_reals(
    Recipe* recipe, Workspace* w, Rows* x, Rows* y, bint paired, Real* out, Index stride
) noexcept nogil:
    """The commonest finishes get loops of their own; the rest share one."""
    if paired:
        finish_rows(recipe.finish, recipe, w, x, y, True, out, stride)
    elif recipe.finish == ROOT:
        finish_rows(ROOT, recipe, w, x, y, False, out, stride)
    elif recipe.finish == SUM:
        finish_rows(SUM, recipe, w, x, y, False, out, stride)
    elif recipe.finish == COSINE:
        finish_rows(COSINE, recipe, w, x, y, False, out, stride)
    else:
        finish_rows(recipe.finish, recipe, w, x, y, False, out, stride)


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
    if cell.direct != NULL and recipe.result == recipe.working and y.count % MOST_LANES == 0:
        (<Sink>cell.direct).lend(&block)
    if recipe.lanes == F64:
        finish_reals(recipe, w, x, y, paired, <f64v*>block.values, block.stride)
    else:
        finish_reals(recipe, w, x, y, paired, <f32v*>block.values, block.stride)
    if not math.isnan(recipe.cutoff):
        cut(recipe, &block)
    if recipe.result != recipe.working:
        cast_block(&block, <char*>w.narrowed, w.columns * size, recipe.result != I32, size)
        block.values, block.kind, block.stride = <char*>w.narrowed, recipe.result, w.columns * size
    return block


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


cdef int run_cell(Recipe* recipe, Cell* cell, Lanes* kind) noexcept nogil:
    """Give every value of a cell to its sinks. Returns -1 if memory is short."""
    cdef Workspace w
    size_blocks(&w, recipe, cell, kind)
    cdef void* memory = allocate(&w, recipe, cell.x.count)
    if memory == NULL:
        return -1
    cdef Index size = item_size(kind), tile_width = TILE_VECTORS * lanes(kind), i, j = 0, skipped
    cdef Rows x = prepare(
        recipe, cell.x.data, cell.x.stride, cell.x.count, <Lanes*>w.x_rows, w.x_stats
    )
    cdef Rows y, xs, ys
    cdef Block block
    cdef bint going = True
    while going and j < cell.y.count:
        y = prepare(
            recipe, cell.y.data + j * cell.y.stride, cell.y.stride,
            min(w.columns, cell.y.count - j), <Lanes*>w.y_rows, w.y_stats,
        )
        if w.resident:
            pack(
                y.data + recipe.packed_start * size, y.stride, y.count,
                recipe.packed_stop - recipe.packed_start, <Lanes*>w.panels, w.panel_stride,
            )
        i = 0
        while going and i < (j + y.count if cell.diagonal else x.count):
            skipped = max(0, i - j) // tile_width * tile_width if cell.diagonal else 0
            xs = some_rows(&x, i, min(w.rows, x.count - i), size)
            ys = some_rows(&y, skipped, y.count - skipped, size)
            accumulate_block(
                recipe, &w, &xs, &ys, <Lanes*>w.panels + skipped // lanes(kind) * w.panel_stride
            )
            block = finish_block(recipe, &w, cell, &xs, &ys, False, i, j + skipped)
            going = deliver(cell, &block, w.transposed) == 0 and not cell.stop[0]
            i += w.rows
        j += w.columns
    PyMem_RawFree(memory)
    return 0


cdef int run_paired(Recipe* recipe, Cell* cell, Lanes* kind) noexcept nogil:
    """Give the sink one row of values: row i of x with row i of y."""
    cdef Workspace w
    cdef Index size = item_size(kind), i = 0, j, number, count
    w.rows, w.panel_stride = 1, 0
    w.columns = min(256, cell.x.count, BLOCK_BYTES // (2 * recipe.width * size) + 1)
    cdef Index batch = w.columns
    w.columns = round_up(batch, lanes(kind))
    cdef void* memory = allocate(&w, recipe, w.columns)
    if memory == NULL:
        return -1
    cdef Rows x, y
    cdef Block block
    cdef double value
    while i < cell.x.count:
        count = min(batch, cell.x.count - i)
        x = prepare(
            recipe, cell.x.data + i * cell.x.stride, cell.x.stride, count, <Lanes*>w.x_rows,
            w.x_stats,
        )
        y = prepare(
            recipe, cell.y.data + i * cell.y.stride, cell.y.stride, count, <Lanes*>w.y_rows,
            w.y_stats,
        )
        for number in range(recipe.n_passes):
            memset(w.sums[number], 0, w.columns * size)
            for j in range(count):
                value = pass_value(
                    recipe, number, <Lanes*>(x.data + j * x.stride), <Lanes*>(y.data + j * y.stride)
                )
                if Lanes is i32v:
                    (<int32_t*>w.sums[number])[j] = <int32_t>value
                else:
                    put(<Lanes*>w.sums[number], j, value)
        block = finish_block(recipe, &w, cell, &x, &y, True, 0, i)
        (<Sink>cell.direct).add(&block)
        i += count
    PyMem_RawFree(memory)
    return 0
