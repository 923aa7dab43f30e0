# The finishes for counts and sums of weights. They lose no accuracy, so none is in doubt.
#
# A form is six coefficients, of the terms (a, b, c, d, sx + sy, 1). a to d are the sums of the
# passes, or for a pair of bit rows the counts: both 1, only x, only y, neither.


cdef inline f64v form(double* f, f64v a, f64v b, f64v c, f64v d, f64v both) noexcept nogil:
    # The products of b and c are not fused, so that exchanging the rows changes no bit.
    cdef f64v value = vfma(splat_f64(f[3]), d, vfma(splat_f64(f[4]), both, splat_f64(f[5])))
    return vfma(splat_f64(f[0]), a, value) + (splat_f64(f[1]) * b + splat_f64(f[2]) * c)


cdef inline f64v finish_tally(
    Finish finish, Recipe* recipe, f64v a, f64v b, f64v c, f64v d, f64v both
) noexcept nogil:
    cdef f64v zero = splat_f64(0), one = splat_f64(1), value, below
    if finish == COUNT:
        return form(recipe.above, a, b, c, d, both)
    if finish == RATIO:
        below = form(recipe.below, a, b, c, d, both)
        value = form(recipe.above, a, b, c, d, both) / below
        value = vmin(splat_f64(recipe.ceiling), vmax(splat_f64(recipe.floor), value))
        return choose(
            below == zero,
            choose(b + c == zero, splat_f64(recipe.empty[0]), splat_f64(recipe.empty[1])),
            value,
        )
    if finish == APART_ROOT:
        return vsqrt(b + c)
    if finish == YULE:
        a, b = a * d, b * c
        if recipe.similarity:
            return choose(b == zero, one, (a - b) / (a + b))
        return choose(b == zero, zero, (b + b) / (a + b))
    if finish == PHI:
        value = (a * d - b * c) / vsqrt(((a + b) * (c + d)) * ((a + c) * (b + d)))
    else:  # OCHIAI
        value = a / vsqrt((a + b) * (a + c))
    value = vmin(one, vmax(-one, value))
    return value if recipe.similarity else (one - value) * splat_f64(recipe.factor)


cdef inline f64v sum_at(Lanes* sums, Index place) noexcept nogil:
    if Lanes is i32v:
        return counts_f64(at(sums, place))
    else:
        return (<f64v*>at(sums, place))[0]


cdef inline f64v finish_sums(
    Finish finish, Recipe* recipe, Lanes** sums, Index place, f64v sx, f64v sy
) noexcept nogil:
    cdef f64v a = sum_at(sums[0], place), c = sy - a
    if recipe.of_bits and finish != COUNT:
        return finish_tally(finish, recipe, a, sx - a, c, splat_f64(recipe.total) - sx - c, sx + sy)
    return finish_tally(
        finish, recipe, a, sum_at(sums[1], place), sum_at(sums[2], place), sum_at(sums[3], place),
        sx + sy,
    )
