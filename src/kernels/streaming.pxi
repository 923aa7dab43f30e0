# One row of X uses each row of Y once, which does not repay a panel. Here Y's squares are turned in
# registers and used at once. The features come in a tile's order, so the bits are a tile's.


cdef inline bint can_stream(Recipe* recipe) noexcept nogil:
    """Short rows are better off in panels, where a last square may read on."""
    cdef int number
    for number in range(recipe.n_passes):
        if not is_light(recipe.passes[number].step):
            return False
    return recipe.length * kind_size(recipe.lanes) >= 2 * <Index>sizeof(f64v)


cdef inline Real stream_square(
    Step step, Real acc, Real* x, Real* weights, char* y, Index stride, Index rows, Index length
) noexcept nogil:
    cdef Real square[MOST_LANES]
    cdef Real w
    cdef Index r
    load_square(y, stride, rows, length, square)
    for r in range(lanes(x)):
        if r < length:
            w = splat(weights, r)
            acc = advance(step, acc, splat(x, r), square[r], w, w, NULL)
    return acc


cdef inline void stream(
    Step step, Recipe* recipe, Sweep sweep, Rows* given, Real* first, Index ahead
) noexcept nogil:
    """Two vectors of rows go together, since one alone would wait for its own sum."""
    cdef Real* weights = per_feature(<Real*>recipe.weights, sweep.start)
    cdef Real* sums = <Real*>sweep.sums
    cdef Real* x = <Real*>sweep.x
    cdef Real a, b
    cdef char* y = <char*>first
    cdef Index width = lanes(x), size = item_size(x), rows = given.count, stride = given.stride
    cdef Index second = width * stride, k, stop
    cdef bint resume
    while rows > 0:
        k, resume = 0, sweep.resume
        while k < sweep.length:
            a = b = like(x, 0)
            stop = min(k + CHUNK, sweep.length)
            while k + width <= stop and rows >= 2 * width:
                prefetch_run(y + ahead + 2 * k * sizeof(Real), 2 * width * sizeof(Real))
                a = stream_square(
                    step, a, at(x, k), at(weights, k), y + k * size, stride, width, width
                )
                b = stream_square(
                    step, b, at(x, k), at(weights, k), y + k * size + second, stride, width, width
                )
                k += width
            while k < stop:
                a = stream_square(
                    step, a, at(x, k), at(weights, k), y + k * size, stride, rows, stop - k
                )
                if rows > width:
                    b = stream_square(
                        step, b, at(x, k), at(weights, k), y + k * size + second, stride,
                        rows - width, stop - k,
                    )
                k += width
            sums[0] = join(step, sums[0], a) if resume else a
            sums[1] = join(step, sums[1], b) if resume else b
            k, resume = stop, True
        rows, y, sums = rows - 2 * width, y + 2 * second, sums + 2


cdef void stream_pass(
    Step step, Recipe* recipe, Sweep* sweep, Rows* y, Lanes* first, Index ahead
) noexcept nogil:
    """`accumulate` for the light steps. Within it, they would cost its tiles their registers."""
    if Lanes is not i32v:
        if step == DOT:
            stream(DOT, recipe, sweep[0], y, first, ahead)
        elif step == SQUARED:
            stream(SQUARED, recipe, sweep[0], y, first, ahead)
        elif step == WEIGHTED_SQUARED:
            stream(WEIGHTED_SQUARED, recipe, sweep[0], y, first, ahead)
        elif step == SCALED_SQUARED:
            stream(SCALED_SQUARED, recipe, sweep[0], y, first, ahead)
        elif step == ABSOLUTE:
            stream(ABSOLUTE, recipe, sweep[0], y, first, ahead)
        elif step == ABSOLUTE_SUM:
            stream(ABSOLUTE_SUM, recipe, sweep[0], y, first, ahead)
        elif step == LARGEST:
            stream(LARGEST, recipe, sweep[0], y, first, ahead)
        elif step == UNEQUAL:
            stream(UNEQUAL, recipe, sweep[0], y, first, ahead)
