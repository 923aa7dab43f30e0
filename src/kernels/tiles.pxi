# Accumulation: a step applied to many pairs (register tiles) or to one pair (along its features).
#
# A tile's lanes are output columns, from the panels of packing.pxi. No sum crosses lanes, and every
# pair adds its features in the same order wherever it falls in a tile.

cdef enum Layout:
    PANELS  # rows of X against panels of Y
    ALONG   # one pair of plain rows
    ACROSS  # a pair in each lane, from `gather`

cdef struct Sweep:
    Layout layout
    char* x
    Index x_stride, rows    # the stride in bytes
    Index panel_stride, vectors
    Index length, start     # features, and the place of the first among the weights
    void* sums
    Index sums_stride       # in vectors
    bint resume             # add to the sums instead of replacing them


cdef inline void tile(
    Step step, int rows, int vectors, bint across, Recipe* recipe, Sweep* sweep, char* x, Lanes* y,
    Lanes* sums,
) noexcept nogil:
    cdef Lanes acc[6][TILE_VECTORS]
    cdef Lanes column[TILE_VECTORS]
    cdef Lanes value, w, s
    cdef Lanes* row
    cdef Lanes* weights = per_feature(<Lanes*>recipe.weights, sweep.start)
    cdef Lanes* scales = per_feature(<Lanes*>recipe.scales, sweep.start)
    cdef Index x_stride = sweep.x_stride, length = sweep.length
    cdef Index chunk = chunk_length(step, recipe.planes), k = 0, stop
    cdef bint resume = sweep.resume
    cdef bint opened = step == BYTE_DOT  # a chunk of X begins with its sum's first value
    cdef int r, v
    while True:
        for r in range(rows):
            for v in range(vectors):
                acc[r][v] = splat(<Lanes*>(x + r * x_stride), k) if opened else like(y, 0)
        stop = min(k + chunk, length)
        k += opened
        if Lanes is f64v:
            while step == RELATIVE and not across and recipe.weights == NULL and k + 2 < stop:
                for r in range(rows):
                    row = <Lanes*>(x + r * x_stride)
                    for v in range(vectors):
                        acc[r][v] = two_relatives(
                            acc[r][v], splat(row, k), y[k * TILE_VECTORS + v],
                            splat(row, k + 1), y[(k + 1) * TILE_VECTORS + v],
                        )
                k += 2
        while True:
            w = splat(weights, k)
            s = splat(scales, k)
            for v in range(vectors):
                column[v] = y[k] if across else y[k * TILE_VECTORS + v]
            for r in range(rows):
                value = (<Lanes*>x)[k] if across else splat(<Lanes*>(x + r * x_stride), k)
                for v in range(vectors):
                    acc[r][v] = advance(step, acc[r][v], value, column[v], w, s, recipe)
            k += 1
            if k == stop:
                break
        row = sums
        for r in range(rows):
            for v in range(vectors):
                value = close_chunk(step, acc[r][v])
                row[v] = join(step, row[v], value) if resume else value
            row += sweep.sums_stride  # read afresh, or every address is kept on the stack
        if k == length:
            return
        resume = True


cdef inline void tile_row(
    Step step, int rows, Index first, Recipe* recipe, Sweep* sweep, Lanes* panels
) noexcept nogil:
    cdef char* x = sweep.x + first * sweep.x_stride
    cdef Lanes* sums = <Lanes*>sweep.sums + first * sweep.sums_stride
    cdef Index stride = sweep.panel_stride, v = 0
    while v + TILE_VECTORS <= sweep.vectors:
        tile(step, rows, TILE_VECTORS, False, recipe, sweep, x, panels + v * stride, sums + v)
        v += TILE_VECTORS
    while v < sweep.vectors:
        tile(step, rows, 1, False, recipe, sweep, x, vector_of(panels, stride, v), sums + v)
        v += 1


cdef inline int tile_height(Step step) noexcept nogil:
    """As many rows as leave registers for the step's constants and temporaries."""
    if step == HALF_POWERS or step == POWER or step == TABLED_POWER or step == MIXTURE_ENTROPY:
        return 1
    if step == DOT or step == SQUARED or step == BYTE_DOT:
        return 6
    return 3 if step == GAPPED_SQUARED or step == CAPPED else 4


cdef inline Lanes along(
    Step step, Recipe* recipe, Lanes* x, Lanes* y, Index start, Index length
) noexcept nogil:
    """One pair's value, in every lane. Here lanes are features, in interleaved sums."""
    cdef Index width = lanes(x), ways = 4 if is_light(step) else 2, first = 0, stop, k, h
    cdef Index chunk = min(BIT_CHUNK * width, SLAB) if counts_bits(step) else 2 * CHUNK
    cdef Lanes total = like(x, 0)
    cdef Lanes acc[4]
    cdef Lanes* w
    cdef Lanes* s
    while first < length:
        w = per_feature(<Lanes*>recipe.weights, start + first)
        s = per_feature(<Lanes*>recipe.scales, start + first)
        stop = min(chunk, length - first)
        acc[0] = acc[1] = acc[2] = acc[3] = like(x, 0)
        k = 0
        while k + ways * width <= stop:
            for h in range(ways):
                acc[h] = advance(
                    step, acc[h], at(x, k)[h], at(y, k)[h], at(w, k)[h], at(s, k)[h], recipe
                )
            k += ways * width
        while k < stop:
            acc[0] = advance(
                step, acc[0], load(x, k, stop), load(y, k, stop), load(w, k, stop),
                load(s, k, stop), recipe,
            )
            k += width
        if ways == 4:
            acc[0], acc[1] = join(step, acc[0], acc[2]), join(step, acc[1], acc[3])
        total = join(step, total, join(step, close_chunk(step, acc[0]), close_chunk(step, acc[1])))
        x, y, first = at(x, stop), at(y, stop), first + stop
    return join_lanes(step, total)


cdef inline Real across_pairs(Step step, Real** x, Real** y, Index length) noexcept nogil:
    """The sums that a tile would give for as many pairs as there are lanes."""
    cdef Real xs[MOST_LANES]
    cdef Real ys[MOST_LANES]
    cdef Real zero = like(xs, 0), acc = zero, total = zero
    cdef Index k = 0, r
    while k < length:
        for r in range(lanes(xs)):
            xs[r], ys[r] = load(x[r], k, length), load(y[r], k, length)
            if step == SQUARED:  # subtracting first gives the same bits for one transpose less
                xs[r] = xs[r] - ys[r]
        transpose_square(xs)
        transpose_square(ys)
        for r in range(lanes(xs)):
            acc = advance(step, acc, xs[r], zero if step == SQUARED else ys[r], zero, zero, NULL)
        k += lanes(xs)
        if k % CHUNK == 0 or k >= length:
            total, acc = total + acc, zero
    return total


cdef inline Lanes along_planes(Lanes* x, Lanes* y, Index length, int planes) noexcept nogil:
    """DIFFERENT_CODES on one pair. A code's planes are neighbours, so they cannot be lanes."""
    cdef Lanes total = like(x, 0), acc
    cdef Index first = 0, k
    while first < length:
        acc = like(x, 0)
        for k in range(first, first + planes):
            acc = advance(DIFFERENT_CODES, acc, splat(x, k), splat(y, k), acc, acc, NULL)
        total = total + close_chunk(DIFFERENT_CODES, acc)
        first += planes
    return total


cdef inline void apply_to_pairs(Step step, Recipe* recipe, Sweep* sweep, Lanes* y) noexcept nogil:
    cdef Lanes* out = <Lanes*>sweep.sums
    if sweep.layout == ACROSS:
        tile(step, 1, 1, True, recipe, sweep, sweep.x, y, out)
    elif step == DIFFERENT_CODES:
        out[0] = along_planes(<Lanes*>sweep.x, y, sweep.length, recipe.planes)
    else:
        out[0] = along(step, recipe, <Lanes*>sweep.x, y, sweep.start, sweep.length)


cdef inline void apply_to_panels(Step step, Recipe* recipe, Sweep* sweep, Lanes* y) noexcept nogil:
    cdef Index r = 0
    while tile_height(step) > 1 and r + tile_height(step) <= sweep.rows:
        tile_row(step, tile_height(step), r, recipe, sweep, y)
        r += tile_height(step)
    while r < sweep.rows:
        tile_row(step, 1, r, recipe, sweep, y)
        r += 1


cdef inline void apply_step(Step step, Recipe* recipe, Sweep* sweep, Lanes* y) noexcept nogil:
    if sweep.layout == PANELS:
        apply_to_panels(step, recipe, sweep, y)
    else:
        apply_to_pairs(step, recipe, sweep, y)


cdef void accumulate(Step step, Recipe* recipe, Sweep* sweep, Lanes* y) noexcept nogil:
    """Turn the step into a constant, so that the compiler specialises the loops for it."""
    if Lanes is i32v:
        if step == COMMON_BITS:
            apply_step(COMMON_BITS, recipe, sweep, y)
        elif step == DIFFERENT_BITS:
            apply_step(DIFFERENT_BITS, recipe, sweep, y)
        elif step == DIFFERENT_CODES:
            apply_step(DIFFERENT_CODES, recipe, sweep, y)
        elif step == BYTE_DOT:
            apply_to_panels(BYTE_DOT, recipe, sweep, y)
        elif COUNTS_NIBBLES and step == COMMON_NIBBLES:
            apply_to_panels(COMMON_NIBBLES, recipe, sweep, y)
        elif COUNTS_NIBBLES and step == DIFFERENT_NIBBLES:
            apply_to_panels(DIFFERENT_NIBBLES, recipe, sweep, y)
    else:
        if step == DOT:
            apply_step(DOT, recipe, sweep, y)
        elif step == WEIGHTED_DOT:
            apply_step(WEIGHTED_DOT, recipe, sweep, y)
        elif step == SQUARED:
            apply_step(SQUARED, recipe, sweep, y)
        elif step == WEIGHTED_SQUARED:
            apply_step(WEIGHTED_SQUARED, recipe, sweep, y)
        elif step == SCALED_SQUARED:
            apply_step(SCALED_SQUARED, recipe, sweep, y)
        elif step == ABSOLUTE:
            apply_step(ABSOLUTE, recipe, sweep, y)
        elif step == ABSOLUTE_SUM:
            apply_step(ABSOLUTE_SUM, recipe, sweep, y)
        elif step == CUBED:
            apply_step(CUBED, recipe, sweep, y)
        elif step == LARGEST:
            apply_step(LARGEST, recipe, sweep, y)
        elif step == LEAST:
            apply_step(LEAST, recipe, sweep, y)
        elif step == RELATIVE:
            apply_step(RELATIVE, recipe, sweep, y)
        elif step == NEAR:
            apply_step(NEAR, recipe, sweep, y)
        elif step == UNEQUAL:
            apply_step(UNEQUAL, recipe, sweep, y)
        elif step == GAPPED_SQUARED:
            apply_step(GAPPED_SQUARED, recipe, sweep, y)
        elif step == PRESENT:
            apply_step(PRESENT, recipe, sweep, y)
        elif step == EITHER:
            apply_step(EITHER, recipe, sweep, y)
        elif step == NEITHER:
            apply_step(NEITHER, recipe, sweep, y)
        elif step == CAPPED:
            apply_step(CAPPED, recipe, sweep, y)
    if Lanes is f64v:
        if step == HALF_POWERS:
            apply_step(HALF_POWERS, recipe, sweep, y)
        elif step == POWER:
            apply_step(POWER, recipe, sweep, y)
        elif step == TABLED_POWER:
            apply_step(TABLED_POWER, recipe, sweep, y)
        elif step == CROSS_ENTROPY:
            apply_step(CROSS_ENTROPY, recipe, sweep, y)
        elif step == MIXTURE_ENTROPY:
            apply_step(MIXTURE_ENTROPY, recipe, sweep, y)


cdef inline Sweep pair_sweep(
    Lanes* x, Index start, Index length, bint across, Lanes* out
) noexcept nogil:
    return Sweep(ACROSS if across else ALONG, <char*>x, 0, 1, 0, 1, length, start, out, 0, False)


cdef inline Lanes pair_values(
    Step step, Recipe* recipe, Lanes* x, Lanes* y, Index start, Index length, bint across
) noexcept nogil:
    """One step on a pair in each lane, or else on one pair."""
    cdef Lanes values
    cdef Sweep sweep = pair_sweep(x, start, length, across, &values)
    accumulate(step, recipe, &sweep, y)
    return values


cdef inline double pair_value(
    Step step, Recipe* recipe, Lanes* x, Lanes* y, Index start, Index length
) noexcept nogil:
    cdef Lanes values = pair_values(step, recipe, x, y, start, length, False)
    return get(&values, 0)


cdef inline double pass_value(Recipe* recipe, int number, Lanes* x, Lanes* y) noexcept nogil:
    cdef Pass* p = &recipe.passes[number]
    return pair_value(p.step, recipe, at(x, p.x_start), at(y, p.y_start), p.x_start, p.length)
