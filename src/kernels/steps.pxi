# The steps: what one feature adds to a pair's running value. Their equations are in recipe.pxi.
# Callers pass `step` as a constant, so each chain of tests compiles to one branch.
# Every step gives the same bits with x and y exchanged, and nothing for x = y = w = 0.


cdef inline Real advance_real(
    Step step, Real acc, Real x, Real y, Real w, Real s, Recipe* recipe
) noexcept nogil:
    cdef Real d = x - y, zero = like(&x, 0)
    cdef Real least_positive = like(&x, 5e-324 if Real is f64v else 1.5e-45)
    if step == DOT:
        return add_product(acc, x, y)
    if step == WEIGHTED_DOT:
        return add_product(acc, w * x, y)
    if step == SQUARED:
        return add_product(acc, d, d)
    if step == WEIGHTED_SQUARED:
        return add_product(acc, w * d, d)
    if step == SCALED_SQUARED:
        d = w * d
        return add_product(acc, d, d)
    # Multiplying by a weight of 1 is free, and moves the addition to the idle FMA units.
    if step == ABSOLUTE:
        return add_product(acc, vabs(d), w)
    if step == ABSOLUTE_SUM:
        return add_product(acc, vabs(x + y), w)
    if step == CUBED:
        d = vabs(d)
        return add_product(acc, w * d * d, d)
    if step == LARGEST:
        return vmax(vabs(d), acc)
    if step == LEAST:
        return add_product(acc, vmin(x, y), w)
    if step == RELATIVE:
        return add_product(acc, vabs(d) / vmax(least_positive, vabs(x) + vabs(y)), w)
    if step == NEAR:
        return acc + choose(vabs(d) < w, like(&x, 1), zero)
    if step == UNEQUAL:
        return acc + choose(x != y, w, zero)
    if step == GAPPED_SQUARED:
        d = choose((x == x) & (y == y), d, zero)
        return add_product(acc, d, d)
    if step == PRESENT:
        return add_product(acc, choose(x == x, w, zero), choose(y == y, like(&x, 1), zero))
    if step == EITHER:
        return acc + choose(x + y > zero, w, zero)
    if step == NEITHER:
        return add_product(acc, choose(x == zero, w, zero), choose(y == zero, like(&x, 1), zero))
    if step == CAPPED:
        return add_product(acc, vmin(vmax(s * vabs(d), zero), like(&x, 1)), w)
    if Real is f64v:
        if step == HALF_POWERS:
            return add_product(acc, half_powers(vabs(d), <int>(2 * recipe.power)), w)
        if step == POWER:
            return add_product(acc, vpow(vabs(d), splat_f64(recipe.power)), w)
        if step == TABLED_POWER:
            return add_product(acc, tabled_power(vabs(d), recipe.table), w)
        if step == CROSS_ENTROPY:
            return acc + vmin(x * y, zero)
        if step == MIXTURE_ENTROPY:
            d = (x + y) * splat_f64(0.5)
            return add_product(acc, d, log2_normal(vmax(splat_f64(1e-300), d), zero))
    return acc


cdef inline Lanes advance(
    Step step, Lanes acc, Lanes x, Lanes y, Lanes w, Lanes s, Recipe* recipe
) noexcept nogil:
    if Lanes is i32v:
        if step == COMMON_BITS:
            return add_bits(acc, x & y)
        if step == DIFFERENT_BITS:
            return add_bits(acc, x ^ y)
        if step == COMMON_NIBBLES:
            return add_nibbles(acc, x & y)
        if step == DIFFERENT_NIBBLES:
            return add_nibbles(acc, x ^ y)
        if step == DIFFERENT_CODES:
            return acc | (x ^ y)
        return byte_dot(acc, y ^ splat_i32(<int32_t>0x80808080u), x)
    else:
        return advance_real(step, acc, x, y, w, s, recipe)


cdef inline f64v two_relatives(f64v acc, f64v x0, f64v y0, f64v x1, f64v y1) noexcept nogil:
    """RELATIVE on two features with one division, for rows that are not EXTREME."""
    cdef f64v tiny = splat_f64(2.0**-500)  # it keeps 0/0 away, and any other value absorbs it
    cdef f64v first = (vabs(x0) + tiny) + (vabs(y0) + tiny)
    cdef f64v second = (vabs(x1) + tiny) + (vabs(y1) + tiny)
    cdef f64v above = vfma(vabs(x0 - y0), second, vabs(x1 - y1) * first)
    return add_product(acc, above / (first * second), splat_f64(1))


cdef inline bint is_light(Step step) noexcept nogil:
    """Whether a feature costs less than waiting for the one before. `stream_pass` takes these."""
    return step in (
        DOT, SQUARED, WEIGHTED_SQUARED, SCALED_SQUARED, ABSOLUTE, ABSOLUTE_SUM, LARGEST, UNEQUAL
    )


cdef inline bint counts_bits(Step step) noexcept nogil:
    return step == COMMON_BITS or step == DIFFERENT_BITS or step >= COMMON_NIBBLES


cdef inline Index chunk_length(Step step, int planes) noexcept nogil:
    if step == DIFFERENT_CODES:
        return planes
    if counts_bits(step):
        return 2 * BIT_CHUNK if step >= COMMON_NIBBLES else BIT_CHUNK
    return 1 + BYTE_CHUNK if step == BYTE_DOT else CHUNK


cdef inline Lanes close_chunk(Step step, Lanes acc) noexcept nogil:
    """The value of a chunk from its accumulator."""
    if Lanes is i32v:
        if counts_bits(step):
            return bit_total(acc)
        if step == DIFFERENT_CODES:
            return bit_total(add_bits(splat_i32(0), acc))
        return byte_total(acc)
    else:
        return acc


cdef inline Lanes join(Step step, Lanes a, Lanes b) noexcept nogil:
    """The value of two runs of features from the value of each."""
    if Lanes is not i32v:
        if step == LARGEST:
            return vmax(a, b)
    return a + b


cdef inline Lanes join_lanes(Step step, Lanes v) noexcept nogil:
    """The lanes of v joined, in every lane."""
    cdef int doubling
    for doubling in range(4):
        if 1 << doubling < lanes(&v):
            v = join(step, vzip(v, v, 0, doubling), vzip(v, v, 1, doubling))
    return v
