# The finishes on real lanes: a pair's value from its sums and its rows' statistics.
#
# A finish has no branch on the data. It marks the lanes where its short formula may have lost
# accuracy, and careful.pxi recomputes those pairs.


cdef inline double rounding_noise(Recipe* recipe, Real* p) noexcept nogil:
    """More than a bounded ratio can be off by, so that equal rows always fall below it."""
    return 1e-8 if Real is f64v else 1.2e-7 * (256 + recipe.length // 64)


cdef inline Real finish_real(
    Finish finish, Recipe* recipe, void** sums, Index place, Real sx, Real sy, unsigned* doubt
) noexcept nogil:
    """a and b are the sums of two passes; sx and sy are the statistics of the two rows."""
    cdef Real a = at(<Real*>sums[0], place)[0], b = at(<Real*>sums[1], place)[0]
    cdef Real zero = like(&a, 0), one = like(&a, 1), infinity = like(&a, INFINITY)
    cdef Real factor = like(&a, recipe.factor), both = sx + sy, value
    doubt[0] = 0
    if finish == SUM:
        doubt[0] = where(a == infinity)
        return vmin(like(&a, recipe.ceiling), a * factor)
    if finish == PRODUCT:
        doubt[0] = where((vabs(a) == infinity) | ((a != a) & (both == both)))
        return a
    if finish == ROOT:
        doubt[0] = unsafe(a)
        return vmin(like(&a, recipe.ceiling), vsqrt(a * factor))
    if finish == WHITENED_ROOT:
        # Whitening rounds each row by its norm, which swamps a much smaller distance.
        doubt[0] = unsafe(a) | where(a < both * like(&a, 4e-6)) | where((a != a) & (both == both))
        return vsqrt(a)
    if finish == GAPPED_ROOT:
        doubt[0] = unsafe(a) & where(b > zero)
        return vsqrt(a) * vsqrt(like(&a, recipe.length) / b)
    if finish == MAXIMUM:  # the step drops NaN, but the rows' squares show it, and infinity too
        doubt[0] = where(both == infinity)
        return choose(both == both, a, both)
    if finish == OCTAGON:
        doubt[0] = where(a + a == infinity)
        return vmax(b, (a + a) / like(&a, 3))
    if finish == RELATIVE_SUM:
        doubt[0] = where(both == infinity)
        return a
    if finish == QUOTIENT:
        # Two masses add up to b, but round differently: rows that share nothing must give 1.
        b = choose((sx == zero) | (sy == zero), b, both)
        doubt[0] = where((a == infinity) | (b == infinity))
        if recipe.weights != NULL:  # their products may have underflowed
            doubt[0] |= unsafe(b)
        value = a / b
        return choose((sx != zero) & (sy != zero) & (value > like(&a, 1 - 5e-14)), one, value)
    if finish == COSINE:
        value = one - a
        doubt[0] = where(value < like(&a, rounding_noise(recipe, &a)))
        return vmax(-one, a) if recipe.similarity else vmin(one + one, value) * factor
    if finish == OVERLAP:
        # Shared over combined: Tanimoto from dot products, Ruzicka from minima.
        b = both - a
        value = choose(both == zero, zero, (b - a) / b)
        doubt[0] = unsafe(both) | where(value < like(&a, rounding_noise(recipe, &a)))
        if recipe.similarity:
            value = choose(both == zero, one, a / b)
            return vmin(one, vmax(like(&a, 1 - recipe.ceiling), value))
        return vmin(like(&a, recipe.ceiling), vmax(zero, value))
    if finish == RELATIVE_ROOT:
        doubt[0] = unsafe(both * both) | where(a == infinity)
        value = vmin(one, choose(both == zero, zero, vsqrt(a) / both))
        return one - value if recipe.similarity else value
    if finish == GAUSSIAN or finish == EXPONENT:
        # The factor is 1 / sigma, unless sigma is Y's statistic.
        doubt[0] = unsafe(a)
        b = one / sy if recipe.preparation == LAST else factor
        value = a * b * b * like(&a, 0.5)
        if finish == EXPONENT:
            return value
        value = vexp2(value * like(&a, -math.M_LOG2E))
        return value if recipe.similarity else one - value
    if Real is f64v:
        if finish >= COUNT:
            return finish_sums(finish, recipe, <f64v**>sums, place, sx, sy)
        return finish_double(finish, recipe, a, b, sx, sy, doubt)
    else:
        return a


cdef inline f64v finish_double(
    Finish finish, Recipe* recipe, f64v a, f64v b, f64v sx, f64v sy, unsigned* doubt
) noexcept nogil:
    """The finishes that need logarithms or trigonometry, which exist in float64 only."""
    cdef f64v half = splat_f64(0.5), value
    if finish == POWER_ROOT:
        doubt[0] = unsafe(a) | where(a < splat_f64(recipe.least_sum * recipe.total))
        if recipe.weights != NULL:  # a weight of 0 may have met a power that overflowed
            doubt[0] |= where(a != a)
        return vpow(a, splat_f64(1 / recipe.power))
    if finish != GREAT_CIRCLE:
        # In bits, from sums of entropies. 0 * sy carries a NaN that the step has dropped.
        if finish == AFFINITY:
            value = -vlog2(a)
        elif finish == MIXTURE_ROOT:
            value = (sx + sy) * half - a
        else:
            value = (sx + sy) - (a + b) if recipe.n_passes == 2 else sx - a + splat_f64(0) * sy
        doubt[0] = where((value < splat_f64(1e-12)) & (value > splat_f64(0)))
        value = choose(value <= splat_f64(0), splat_f64(0), value * splat_f64(recipe.factor))
        return vmin(splat_f64(recipe.ceiling), vsqrt(value)) if finish == MIXTURE_ROOT else value
    # GREAT_CIRCLE: a and b are the gaps in latitude and longitude. The arcsine is ill-conditioned
    # near the antipode, and a gap of about a whole turn has lost its low bits.
    value = sine_squared(a * half) + sx * sy * sine_squared(b * half)
    doubt[0] = unsafe(value) | where(
        (value > splat_f64(0.9999)) | ((b > splat_f64(3)) & (value < b * b * splat_f64(1e-7)))
    )
    value = arcsine(vsqrt(vmin(splat_f64(1), value)))
    return value + value
