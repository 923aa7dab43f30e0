# Preparation: what is done to each row alone before it meets any other.
#
# A long row's features are the lanes, and its statistics fill every lane. Short rows go `across`:
# they are transposed, so that x[k] holds feature k of as many rows as there are lanes, and each
# lane has a statistic of its own. In both, `span` counts the elements from x on.


cdef inline Real peaks(Real* x, Index span, bint across) noexcept nogil:
    """The greatest magnitude, or NaN if there is one."""
    cdef Real greatest = like(x, 0), gaps = like(x, 0), v
    cdef Index k = 0
    while k < span:
        v = vabs(load(x, k, span))
        greatest, gaps = vmax(v, greatest), choose(v != v, v, gaps)
        k += lanes(x)
    if across:
        return greatest + gaps
    return join_lanes(LARGEST, greatest) + join_lanes(DOT, gaps)


cdef inline double peak(Real* x, Index length) noexcept nogil:
    cdef Real greatest = peaks(x, length, False)
    return get(&greatest, 0)


cdef inline Real extremes(Real* x, Index span, bint across) noexcept nogil:
    """Float32 divides once for each feature, so it only has to add two values."""
    cdef Real low = like(x, 2.0**-440 if Real is f64v else 0)
    cdef Real high = like(x, 2.0**440 if Real is f64v else 1e38)
    cdef Real zero = like(x, 0), found = zero, v
    cdef Index k = 0
    while k < span:
        v = vabs(load(x, k, span))
        found = found + choose((v > high) | ((v < low) & (v > zero)), like(x, INFINITY), zero)
        k += lanes(x)
    return found if across else join_lanes(LARGEST, found)


cdef inline Lanes fold(
    Step step, Recipe* recipe, Lanes* x, Lanes* y, Index length, bint across
) noexcept nogil:
    cdef Lanes value
    cdef Sweep sweep = pair_sweep(x, 0, length, across, &value)
    apply_to_pairs(step, recipe, &sweep, y)
    return value


cdef inline Real squares(Recipe* recipe, Real* x, bint across) noexcept nogil:
    return fold(DOT, recipe, x, x, recipe.length, across)


cdef inline Real weighted_total(Recipe* recipe, Real* x, bint across) noexcept nogil:
    return fold(LEAST, recipe, x, x, recipe.length, across)  # min(x, x) is x, NaN included


cdef inline Real mass(Recipe* recipe, Real* x, Index span, bint across) noexcept nogil:
    cdef Real zero = like(x, 0), below = zero
    cdef Index k = 0
    while k < span:
        below = vmax(-load(x, k, span), below)
        k += lanes(x)
    below = below if across else join_lanes(LARGEST, below)
    return choose(below > zero, zero, weighted_total(recipe, x, across))


cdef inline Real feature(Real* x, Index k, bint across) noexcept nogil:
    return x[k] if across else splat(x, k)


cdef inline void affine(Real* x, Index span, Real factor, Real shift, Real* out) noexcept nogil:
    cdef Index whole = span // lanes(x), k
    for k in range(whole):
        out[k] = x[k] * factor - shift
    k = whole * lanes(x)
    if k < span:
        store(out, k, span, load(x, k, span) * factor - shift)


cdef inline Real scale_for(Real size) noexcept nogil:
    """A power of two that brings a magnitude near 1, as far as the type can hold it."""
    cdef double limit = 2.0**1000 if Real is f64v else 2.0**120
    return like(&size, 1) / vmin(like(&size, limit), vmax(like(&size, 1 / limit), binade(size)))


cdef inline Real unit_scale(Real* x, Index span, bint across) noexcept nogil:
    return scale_for(peaks(x, span, across))


cdef Real scaled_norm(Real* x, Index span, bint across) noexcept nogil:
    """The Euclidean norm of a row whose squares overflow or underflow."""
    cdef Real factor = unit_scale(x, span, across), total = like(x, 0), v
    cdef Index k = 0
    while k < span:
        v = load(x, k, span) * factor
        total = vfma(v, v, total)
        k += lanes(x)
    return vsqrt(total if across else join_lanes(DOT, total)) / factor


cdef inline Real finite_or_nan(Real v) noexcept nogil:
    return choose(v < like(&v, INFINITY), v, like(&v, NAN))


cdef inline void centre(Recipe* recipe, Real* x, Index span, bint across, Real* out) noexcept nogil:
    """Subtracting one element first is exact for a constant row, and for a large offset."""
    cdef Real factor = unit_scale(x, span, across)
    affine(x, span, factor, feature(x, recipe.anchor, across) * factor, out)
    affine(out, span, like(x, 1), weighted_total(recipe, out, across) / like(x, recipe.total), out)


cdef inline void normalise(
    Recipe* recipe, Real* x, Index span, bint across, Real* out
) noexcept nogil:
    """sqrt(w) x / |sqrt(w) x|, where the recipe's scales are sqrt(w). A zero row becomes NaN."""
    cdef Real zero = like(x, 0), one = like(x, 1), factor
    cdef Real* roots = <Real*>recipe.scales
    cdef Index k = 0
    if roots != NULL:
        affine(x, span, unit_scale(x, span, across), zero, out)
        while k < span:
            factor = splat(roots, k // lanes(x)) if across else load(roots, k, span)
            store(out, k, span, load(out, k, span) * factor)
            k += lanes(x)
        x = out
    cdef Real total = squares(recipe, x, across)
    if unsafe(total):
        affine(x, span, if_unsafe(total, unit_scale(x, span, across), one), zero, out)
        x = out
        total = squares(recipe, x, across)
    affine(x, span, one / vsqrt(finite_or_nan(total)), zero, out)


cdef inline f64v to_shares(
    Recipe* recipe, f64v* x, Index span, bint across, f64v* out
) noexcept nogil:
    """The preparations of a distribution. A zero row becomes NaN."""
    cdef Preparation how = recipe.preparation
    cdef Index k = 0
    cdef f64v* second = at(out, span)
    cdef f64v zero = splat_f64(0), entropy = zero, f
    affine(x, span, unit_scale(x, span, across), zero, out)
    cdef f64v total = finite_or_nan(weighted_total(recipe, out, across))
    while k < span:
        f = load(out, k, span) / total
        if how == ROOT_SHARES:
            f = vsqrt(f)
        elif how == LOG_SHARES:
            store(second, k, span, vlog2(f))
        elif how == POWER_SHARES:
            store(second, k, span, vpow(f, splat_f64(1 - recipe.power)))
            f = vpow(f, splat_f64(recipe.power))
        store(out, k, span, f)
        k += lanes(x)
    if how == LOG_SHARES:
        entropy = pair_values(CROSS_ENTROPY, recipe, out, second, 0, recipe.length, across)
    elif how == ENTROPY_SHARES:
        entropy = pair_values(MIXTURE_ENTROPY, recipe, out, out, 0, recipe.length, across)
    return choose(total > zero, entropy, splat_f64(NAN))


cdef inline Real prepare_real(Recipe* recipe, Real* x, bint across, Real* out) noexcept nogil:
    """Gives the statistic."""
    cdef Preparation how = recipe.preparation
    cdef Index span = recipe.length * (lanes(x) if across else 1), r
    cdef Real value = like(x, 0)
    if how == EXTREME:
        return extremes(x, span, across)
    if how == TOTAL:
        return weighted_total(recipe, x, across)
    if how == MASS and Real is f64v:
        return mass(recipe, x, span, across)
    if how == SQUARES or how == NORM:
        value = squares(recipe, x, across)
        if how == NORM and unsafe(value):
            return if_unsafe(value, scaled_norm(x, span, across), vsqrt(value))
        return vsqrt(value) if how == NORM else value
    if how == LAST:
        return feature(x, recipe.width - 1, across)
    if how == FIRST_COSINE:
        for r in range(span):  # pi/2 rounded to float32 lies beyond the pole
            put(&value, r, max(math.cos(get(x, r)), 0))
    if how == CENTRED_UNIT:
        centre(recipe, x, span, across, out)
    if how == UNIT or how == CENTRED_UNIT:
        normalise(recipe, x if how == UNIT else out, span, across, out)
    if Real is f64v:
        if how >= SHARES:
            return to_shares(recipe, x, span, across, out)
    return value


cdef double prepare_double(Recipe* recipe, f64v* x) noexcept nogil:
    """Prepare one row in its place, and give its statistic."""
    cdef f64v stat = prepare_real(recipe, x, False, x)
    return get(&stat, 0)


cdef inline Lanes prepare_lanes(Recipe* recipe, Lanes* x, bint across, Lanes* out) noexcept nogil:
    cdef Pass* counted = &recipe.passes[recipe.n_passes > 1]
    if Lanes is i32v:
        x = x + counted.x_start if across else at(x, counted.x_start)
        return fold(COMMON_BITS, recipe, x, x, counted.length, across)
    else:
        return prepare_real(recipe, x, across, out)


cdef inline void prepare_short(Recipe* recipe, Rows rows, Lanes* out) noexcept nogil:
    cdef Lanes features[ACROSS_ROOM]
    cdef Index width = recipe.prepared_width, i = 0
    while i < rows.count:
        gather(&rows, i, recipe.width, features)
        at(<Lanes*>rows.stats, i)[0] = prepare_lanes(recipe, features, True, features)
        if rewrites_rows(recipe):
            scatter(features, min(lanes(out), rows.count - i), width, at(out, i * width))
        i += lanes(out)


cdef inline void prepare_long(Recipe* recipe, Rows rows, Lanes* out) noexcept nogil:
    cdef Index i
    cdef char* x
    cdef Lanes stat
    for i in range(rows.count):
        x = rows.data + i * rows.stride
        prefetch_run(x + LOOK_AHEAD, min(rows.stride, <Index>LOOK_AHEAD))
        stat = prepare_lanes(recipe, <Lanes*>x, False, at(out, i * recipe.prepared_width))
        memcpy(at(<Lanes*>rows.stats, i), &stat, item_size(out))


cdef Rows prepare(
    Recipe* recipe, char* data, Index stride, Index count, Lanes* out, void* stats
) noexcept nogil:
    """Prepare `count` rows, into `out` if they change, and give them with their statistics."""
    cdef Rows rows = Rows(data, stride, count, stats)
    memset(stats, 0, round_up(count, MOST_LANES) * item_size(out))
    if recipe.preparation == AS_GIVEN:
        return rows
    if recipe.width <= SHORT_ROW:
        prepare_short(recipe, rows, out)
    else:
        prepare_long(recipe, rows, out)
    if rewrites_rows(recipe):
        rows.data, rows.stride = <char*>out, recipe.prepared_width * item_size(out)
    return rows
