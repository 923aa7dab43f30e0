# A cell of the matrix, and the buffers that one thread needs to compute it.

cdef enum:
    PANEL_BYTES = 393216  # packed rows of Y
    BLOCK_BYTES = 24576   # one block of sums, when nothing calls for taller blocks
    FEW_ROWS = 12         # of X; up to this many, a cell is bound by reading Y
    TALL_ROWS = 48        # a multiple of every tile height and lane count

cdef struct Cell:
    Rows x, y                      # as given
    Format x_format, y_format
    Index first_row, first_column
    bint diagonal                  # x is y: only the upper triangle is computed
    void* direct                   # the Sink for the blocks, or NULL
    void* mirror                   # the Sink for their transposes, or NULL
    volatile char* stop            # set by a sink or another thread to abandon the run

cdef struct Waiting:
    # Pairs of raw rows that whitening.pxi will take together, and where their values belong.
    Index count
    double* x[TALL_ROWS]
    double* y[TALL_ROWS]
    double* places[TALL_ROWS]

cdef struct Workspace:
    Index rows, columns  # of a block
    Index panel_stride
    Index ahead          # the bytes from the rows that are being packed to those to prefetch
    bint resident        # the panels hold every feature, so they serve all blocks of a strip
    bint streams         # there are no panels
    bint cancelling      # the expansion of squares is expected to fail on most pairs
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
    Waiting* waiting
    Index longest   # the elements of the longest row that the careful path may meet
    Index entries   # of the fullest sparse strip
    Inverted index
    double* totals  # of a sparse strip, for each pass


cdef inline void* carve(size_t* free, Index size) noexcept nogil:
    """Take whole cache lines, and one more: a row's last vector may be read in full."""
    cdef void* piece = <void*>free[0]
    free[0] += round_up(size, 64) + 64
    return piece


cdef inline bint is_copied(Recipe* recipe, Format given) noexcept nogil:
    return given.type != READY or ((rewrites_rows(recipe) or recipe.splits) and not recipe.sparse)


cdef size_t lay_out(
    Workspace* w, Recipe* recipe, Cell* cell, Index x_rows, size_t free
) noexcept nogil:
    """Place the buffers from the address `free` on, and return where they end."""
    cdef Index size = kind_size(recipe.lanes), number
    cdef Index row = recipe.prepared_width * size
    cdef Index block = round_up(w.rows, MOST_LANES) * round_up(w.columns, MOST_LANES)
    cdef Index feature = round_up(w.columns * size, TILE_VECTORS * sizeof(f64v))
    w.panels = carve(&free, w.panel_stride * feature)
    for number in range(MOST_PASSES):
        if number < recipe.n_passes + recipe.expands:
            w.sums[number] = carve(&free, block * size)
        else:
            w.sums[number] = w.sums[number - 1]
    w.values = w.sums[0]
    if recipe.working != recipe.lanes:
        w.values = carve(&free, block * kind_size(recipe.working))
    w.narrowed = carve(&free, block * 4)
    w.transposed = carve(&free, block * kind_size(recipe.result))
    w.x_rows = carve(&free, x_rows * row * is_copied(recipe, cell.x_format))
    w.x_stats = carve(&free, x_rows * size)
    w.y_rows = carve(&free, w.columns * row * is_copied(recipe, cell.y_format))
    w.y_stats = carve(&free, w.columns * size)
    if recipe.whitener == NULL:
        w.careful = <double*>carve(&free, 2 * w.longest * sizeof(double))
    else:  # the room that Whitener.apply needs for all the waiting pairs
        w.careful = <double*>carve(&free, 2 * TALL_ROWS * 8 * round_up(recipe.length, MOST_LANES))
        w.waiting = <Waiting*>carve(&free, sizeof(Waiting))
    if recipe.sparse:
        w.totals = <double*>carve(&free, 2 * w.columns * sizeof(double))
        w.index.postings = <Posting*>carve(&free, w.entries * sizeof(Posting))
        w.index.starts = <Index*>carve(&free, ((<Index>1 << w.index.bits) + 2) * sizeof(Index))
    return free


cdef void* allocate(Workspace* w, Recipe* recipe, Cell* cell, Index x_rows) noexcept nogil:
    cdef void* memory = PyMem_RawMalloc(lay_out(w, recipe, cell, x_rows, 0) + 64)
    lay_out(w, recipe, cell, x_rows, (<size_t>memory + 63) // 64 * 64)
    return memory


cdef Index most_entries(Rows* rows, Index run) noexcept nogil:
    """The entries of the fullest run of that many sparse rows."""
    cdef Index most = 0, total = 0, i
    for i in range(rows.count):
        total = sparse_row(rows, i).count + (total if i % run else 0)
        most = max(most, total)
    return most


cdef void size_sparse(Workspace* w, Recipe* recipe, Cell* cell) noexcept nogil:
    """Wide strips make long lists of postings, whose loops are worth entering."""
    w.rows = min(TALL_ROWS if cell.mirror != NULL else 4, cell.x.count)
    w.columns = min(4096, round_up(cell.y.count, MOST_LANES))
    w.panel_stride, w.resident = 0, False
    w.entries = most_entries(&cell.y, w.columns)
    w.longest = 2 * (most_entries(&cell.x, 1) + most_entries(&cell.y, 1))
    w.index.bits = bucket_bits(recipe.width, w.entries)
    w.index.hashed = <Index>1 << w.index.bits < recipe.width


cdef void size_blocks(Workspace* w, Recipe* recipe, Cell* cell, Lanes* p) noexcept nogil:
    cdef Index span = recipe.packed_stop - recipe.packed_start, size = item_size(p)
    cdef Index tile_width = max(TILE_VECTORS * lanes(p), <Index>MOST_LANES)
    cdef Index panel_bytes = PANEL_BYTES, most_columns = 512
    if recipe.sparse:
        size_sparse(w, recipe, cell)
        return
    w.resident, w.cancelling, w.longest = span <= SLAB, False, recipe.prepared_width
    w.streams = cell.x.count == 1 and can_stream(recipe)
    w.panel_stride = round_up(min(span, <Index>SLAB), lanes(p))
    if cell.x.count <= FEW_ROWS and not by_columns(&cell.y, cell.y_format):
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


cdef void run_pass(
    Recipe* recipe, Pass p, Workspace* w, Rows* x, Rows* y, Lanes* panels, void* sums
) noexcept nogil:
    """One pass over a block of dense rows, a slab of features at a time."""
    cdef Index size = item_size(panels), done = 0, skipped
    cdef Index slab = SLAB - SLAB % chunk_length(p.step, recipe.planes)
    cdef Sweep sweep
    sweep.layout, sweep.x_stride, sweep.rows = PANELS, x.stride, x.count
    sweep.panel_stride = w.panel_stride
    sweep.vectors = round_up(y.count, lanes(panels)) // lanes(panels)
    sweep.sums, sweep.sums_stride = sums, w.columns // lanes(panels)
    while done < p.length:
        sweep.start = p.x_start + done
        sweep.x = x.data + sweep.start * size
        sweep.length = min(slab, p.length - done)
        sweep.resume = done > 0
        if w.streams:
            stream_pass(p.step, recipe, &sweep, y, at(<Lanes*>y.data, p.y_start + done), w.ahead)
        elif w.resident:
            skipped = p.y_start + done - recipe.packed_start
            accumulate(p.step, recipe, &sweep, panels + skipped * TILE_VECTORS)
        else:
            pack(
                y.data + (p.y_start + done) * size, y.stride, y.count, sweep.length, panels,
                w.panel_stride, w.ahead,
            )
            accumulate(p.step, recipe, &sweep, panels)
        done += sweep.length
