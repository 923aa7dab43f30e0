# Preparation: what is done to each row alone before it meets any other.


cdef inline double peak(Real* x, Index length) noexcept nogil:
    """The greatest magnitude, or NaN if there is one."""
    cdef Real greatest = like(x, 0), v
    cdef unsigned gaps = 0
    cdef Index k = 0
    while k < length:
        v = vabs(load(x, k, length))
        greatest = vmax(v, greatest)
        gaps |= where(v != v)
        k += lanes(x)
    greatest = join_lanes(LARGEST, greatest)
    return NAN if gaps else get(&greatest, 0)


cdef inline double squares(Recipe* recipe, Real* x, Index length) noexcept nogil:
    cdef Real total = along(DOT, recipe, x, x, 0, length)
    return get(&total, 0)


cdef inline double weighted_total(Recipe* recipe, Real* x, Index length) noexcept nogil:
    cdef Real total = along(LEAST, recipe, x, x, 0, length)  # min(x, x) is x, NaN included
    return get(&total, 0)


cdef inline void affine(
    Real* x, Index length, double factor, double shift, Real* out
) noexcept nogil:
    cdef Index k = 0
    while k < length:
        store(out, k, length, load(x, k, length) * like(x, factor) - like(x, shift))
        k += lanes(x)


cdef inline double unit_scale(Real* x, double greatest) noexcept nogil:
    """A power of two that brings `greatest` near enough to 1, as far as the type can hold it."""
    cdef int exponent = 0, limit = 1000 if Real is f64v else 120
    if 1e-4 < greatest < 1e9:
        return 1
    if greatest < INFINITY:
        math.frexp(greatest, &exponent)
    return math.ldexp(1, -max(-limit, min(exponent, limit)))


cdef double scaled_norm(Real* x, Index length) noexcept nogil:
    """The Euclidean norm of a row whose squares overflow or underflow."""
    cdef double factor = unit_scale(x, peak(x, length)), total = 0
    cdef Index k
    for k in range(length):
        total += (get(x, k) * factor) * (get(x, k) * factor)
    return math.sqrt(total) / factor


cdef inline void centre(Recipe* recipe, Real* x, Real* out) noexcept nogil:
    """Subtracting one element first is exact for a constant row, and for a large offset."""
    cdef Index length = recipe.length
    cdef double factor = unit_scale(x, peak(x, length))
    affine(x, length, factor, get(x, recipe.anchor) * factor, out)
    affine(out, length, 1, weighted_total(recipe, out, length) / recipe.total, out)


cdef inline void normalise(Recipe* recipe, Real* x, Real* out) noexcept nogil:
    """sqrt(w) x / |sqrt(w) x|, where the recipe's scales are sqrt(w). A zero row becomes NaN."""
    cdef Index length = recipe.length, k = 0
    cdef Real* roots = <Real*>recipe.scales
    if roots != NULL:
        affine(x, length, unit_scale(x, peak(x, length)), 0, out)
        while k < length:
            store(out, k, length, load(out, k, length) * load(roots, k, length))
            k += lanes(x)
        x = out
    cdef double total = squares(recipe, x, length)
    if not least_safe(x) < total < most_safe(x):
        affine(x, length, unit_scale(x, peak(x, length)), 0, out)
        x = out
        total = squares(recipe, x, length)
    affine(x, length, 1 / math.sqrt(total) if total < INFINITY else NAN, 0, out)


cdef double to_shares(Recipe* recipe, f64v* x, f64v* out) noexcept nogil:
    """The preparations of a distribution. A zero row becomes NaN."""
    cdef Preparation how = recipe.preparation
    cdef Index length = recipe.length, k = 0
    cdef f64v* second = at(out, length)
    cdef f64v f
    affine(x, length, unit_scale(x, peak(x, length)), 0, out)
    cdef double total = weighted_total(recipe, out, length)
    while k < length:
        f = load(out, k, length) / splat_f64(total if total < INFINITY else NAN)
        if how == ROOT_SHARES:
            f = vsqrt(f)
        elif how == LOG_SHARES:
            store(second, k, length, vlog2(f))
        elif how == POWER_SHARES:
            store(second, k, length, vpow(f, splat_f64(1 - recipe.power)))
            f = vpow(f, splat_f64(recipe.power))
        store(out, k, length, f)
        k += lanes(x)
    if not 0 < total < INFINITY:
        return NAN
    if how == LOG_SHARES:
        return pair_value(CROSS_ENTROPY, recipe, out, second, 0, length)
    return pair_value(MIXTURE_ENTROPY, recipe, out, out, 0, length) if how == ENTROPY_SHARES else 0


cdef inline double prepare_real(Recipe* recipe, Real* x, Real* out) noexcept nogil:
    cdef Preparation how = recipe.preparation
    cdef Index length = recipe.length
    cdef double total
    if how == PEAK:
        return peak(x, length)
    if how == TOTAL:
        return weighted_total(recipe, x, length)
    if how == SQUARES:
        return squares(recipe, x, length)
    if how == NORM:
        total = squares(recipe, x, length)
        if total < least_safe(x) or total > most_safe(x):
            return scaled_norm(x, length)
        return math.sqrt(total)
    if how == LAST:
        return get(x, recipe.width - 1)
    if how == FIRST_COSINE:
        return max(math.cos(get(x, 0)), 0)  # pi/2 rounded to float32 lies beyond the pole
    if how == UNIT:
        normalise(recipe, x, out)
    elif how == CENTRED_UNIT:
        centre(recipe, x, out)
        normalise(recipe, out, out)
    if Real is f64v:
        if how >= SHARES:
            return to_shares(recipe, x, out)
    return 0


cdef Rows prepare(
    Recipe* recipe, char* data, Index stride, Index count, Lanes* out, void* stats
) noexcept nogil:
    """Prepare `count` rows, into `out` if they change, and give them with their statistics."""
    cdef Index width = recipe.prepared_width, i, line
    cdef Lanes* x
    cdef Lanes bits
    cdef Pass counted = recipe.passes[recipe.n_passes > 1]
    memset(stats, 0, round_up(count, MOST_LANES) * item_size(out))
    if recipe.preparation != AS_GIVEN:
        for i in range(count):
            x = <Lanes*>(data + i * stride)
            for line in range(min(stride, <Index>LOOK_AHEAD) // 64 + 1):
                prefetch(<char*>x + LOOK_AHEAD + 64 * line)
            if Lanes is i32v:
                x = at(x, counted.x_start)
                bits = along(COMMON_BITS, recipe, x, x, 0, counted.length)
                (<int32_t*>stats)[i] = <int32_t>get(&bits, 0)
            else:
                put(<Lanes*>stats, i, prepare_real(recipe, x, at(out, i * width)))
    if rewrites_rows(recipe):
        return Rows(<char*>out, width * item_size(out), count, stats)
    return Rows(data, stride, count, stats)
