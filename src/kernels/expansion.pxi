# Squared distances as |x|^2 + |y|^2 - 2 x.y: one operation for a feature instead of two.
#
# The expansion errs by at most a known share of |x|^2 + |y|^2. A pair's square is the expanded one
# if that meets the promised bound, and otherwise the direct sum. So it depends on the two rows
# alone, whichever of the two a block computes first.


cdef void choose_expansion(Recipe* r) noexcept:
    cdef Index fewest = 256 if sizeof(f64v) == 64 else 32  # features from which it has paid
    cdef double width = sizeof(f64v) // kind_size(r.lanes)
    # The roundings on the longest path to a tile's dot product, and to a norm from `along`.
    cdef double roundings = min(r.length, <Index>CHUNK) + r.length / <double>CHUNK + 4
    roundings += min(r.length, <Index>2 * CHUNK) / (4 * width) + r.length / (2.0 * CHUNK) + 11
    r.least_share = roundings * (2.0**-53 / 0.99e-12 if r.lanes == F64 else 2.0**-24 / 0.95e-5)
    if r.finish == ROOT:
        r.least_share /= 2
    r.expands = (
        r.length >= fewest and r.least_share < 0.6
        and r.passes[0].step == SQUARED and r.preparation == AS_GIVEN and not r.sparse
        and (r.finish == ROOT or r.finish == SUM)
    )
    if r.expands:
        r.preparation = SQUARES


cdef inline Real trusted(Real square, Real both, Real share) noexcept nogil:
    """The square if it is large enough beside both rows' squares, else 0. NaN stays."""
    return choose(
        (square <= vfma(both, share, like(&both, least_safe(&both))))
        | (both > like(&both, most_safe(&both))),
        like(&both, 0), square,
    )


cdef inline Real expanded(Real dot, Real both, Real share) noexcept nogil:
    return trusted(vfma(dot, like(&dot, -2), both), both, share)


cdef Real squares_across(Recipe* recipe, bint expand, Real** x, Real** y, Real both) noexcept nogil:
    """The squares that a block would give for as many pairs as there are lanes."""
    cdef Real zero = like(&both, 0), values = zero
    if expand:
        values = across_pairs(DOT, x, y, recipe.length)
        values = expanded(values, both, like(&both, recipe.least_share))
    if where(values == zero):
        values = choose(values == zero, across_pairs(SQUARED, x, y, recipe.length), values)
    return values


cdef inline Index find_unsettled(
    bint direct, Real share, Workspace* w, Rows* x, Rows* y, Real* sums, Index most
) noexcept nogil:
    """List the pairs that need the other sum, up to one past `most`. Dot products are expanded."""
    cdef int32_t* places = <int32_t*>w.narrowed
    cdef Real* y_stats = <Real*>y.stats
    cdef Real zero = like(sums, 0), both, sx, value, least
    cdef Index columns = y.count, stride = w.columns, count = 0, i, j
    cdef unsigned open_lanes
    for i in range(x.count):
        sx, least, j = splat(<Real*>x.stats, i), like(sums, 1), 0
        while not direct and j < columns:
            at(sums, j)[0] = value = expanded(at(sums, j)[0], sx + at(y_stats, j)[0], share)
            least = vmin(value, least)
            j += lanes(sums)
        j = 0 if direct or where(least == zero) else columns
        while count <= most and j < columns:
            both, value = sx + at(y_stats, j)[0], at(sums, j)[0]
            if direct:  # the expansion lies within 1% of the direct sum wherever it is trusted
                open_lanes = where(trusted(value * like(sums, 1.01), both, share) > zero)
            else:
                open_lanes = where(value == zero)
            while count <= most and open_lanes:
                places[count] = <int32_t>(i * stride + j + lowest_bit(open_lanes))
                count += j + lowest_bit(open_lanes) < columns
                open_lanes &= open_lanes - 1
            j += lanes(sums)
        sums = at(sums, stride)
    return count


cdef void settle_pairs(
    Recipe* recipe, Workspace* w, Rows* x, Rows* y, Real* sums, Index count
) noexcept nogil:
    cdef int32_t* places = <int32_t*>w.narrowed
    cdef Real* xs[MOST_LANES]
    cdef Real* ys[MOST_LANES]
    cdef Real values, both = like(sums, 0)
    cdef Index r, i, j
    while count > 0:
        for r in range(lanes(sums)):
            i, j = places[min(r, count - 1)] // w.columns, places[min(r, count - 1)] % w.columns
            xs[r], ys[r] = <Real*>(x.data + i * x.stride), <Real*>(y.data + j * y.stride)
            put(&both, r, get(<Real*>x.stats, i) + get(<Real*>y.stats, j))
        values = squares_across(recipe, w.cancelling, xs, ys, both)
        for r in range(min(lanes(sums), count)):
            put(sums, places[r], get(&values, r))
        places, count = places + min(lanes(sums), count), count - lanes(sums)


cdef void expand_block(
    Recipe* recipe, Workspace* w, Rows* x, Rows* y, Real* panels
) noexcept nogil:
    """Take the sum that settles most pairs, then the other: for single pairs, or for the block."""
    cdef Real* sums = <Real*>w.sums[0]
    cdef Real* second = <Real*>w.sums[1]
    cdef Real* dots = second if w.cancelling else sums
    cdef Real* direct = sums if w.cancelling else second
    cdef Real share = like(sums, recipe.least_share), value
    cdef Pass p = Pass(SQUARED if w.cancelling else DOT, 0, 0, recipe.length)
    # A single pair costs as much as several do in a tile, and more so beside a quick dot product.
    cdef Index most = x.count * y.count // (10 if w.cancelling else 4), count, i, k
    run_pass(recipe, p, w, x, y, panels, sums)
    if w.cancelling:
        count = find_unsettled(True, share, w, x, y, sums, most)
    else:
        count = find_unsettled(False, share, w, x, y, sums, most)
    if count <= most:
        settle_pairs(recipe, w, x, y, sums, count)
        return
    p.step = DOT if w.cancelling else SQUARED
    run_pass(recipe, p, w, x, y, panels, second)
    if w.cancelling:
        find_unsettled(False, share, w, x, y, dots, -1)
    for i in range(x.count):
        for k in range(round_up(y.count, lanes(sums)) // lanes(sums)):
            value = at(dots, i * w.columns)[k]
            at(sums, i * w.columns)[k] = choose(
                value == like(sums, 0), at(direct, i * w.columns)[k], value
            )
    w.cancelling = not w.cancelling
