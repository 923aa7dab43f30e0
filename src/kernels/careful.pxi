# The careful path: one pair again, in float64, for the few that a finish marks as doubtful.
# The functions that take float64 rows may overwrite them.


cdef inline double finish_one(
    Recipe* recipe, f64v* x, f64v* y, double sx, double sy
) noexcept nogil:
    cdef f64v values[MOST_PASSES]
    cdef void* sums[MOST_PASSES]
    cdef unsigned doubt
    cdef int number
    for number in range(MOST_PASSES):
        sums[number] = &values[min(number, recipe.n_passes - 1)]
        if number < recipe.n_passes:
            values[number] = splat_f64(pass_value(recipe, number, x, y))
    values[0] = finish_real(recipe.finish, recipe, sums, 0, splat_f64(sx), splat_f64(sy), &doubt)
    return get(&values[0], 0)


cdef double rescaled(Recipe* recipe, f64v* x, f64v* y, int degree) noexcept nogil:
    """The usual formula on rows moved to a safe range, for a value homogeneous of that degree."""
    cdef Index length = recipe.length
    cdef double x_peak = peak(x, length), y_peak = peak(y, length), factor
    cdef int exponent = 0, shift
    if math.isnan(x_peak + y_peak):
        return NAN
    if max(x_peak, y_peak) < INFINITY:
        math.frexp(max(x_peak, y_peak), &exponent)
    shift = max(-400, min(exponent, 400)) - exponent
    factor = math.ldexp(1, shift)
    affine(x, length, splat_f64(factor), splat_f64(0), x)
    affine(y, length, splat_f64(factor), splat_f64(0), y)
    return math.ldexp(
        finish_one(recipe, x, y, prepare_double(recipe, x), prepare_double(recipe, y)),
        -shift * degree,
    )


cdef double gap_norm(Recipe* recipe, double* x, double* y) noexcept nogil:
    """(sum w |x - y|^power)^(1 / power), with the terms divided by the greatest."""
    cdef Index length = recipe.length, k
    cdef Step step = recipe.passes[0].step
    cdef double greatest, w, d
    cdef Recipe unweighted = recipe[0]
    unweighted.weights = NULL
    for k in range(length):
        w = 1 if recipe.weights == NULL else recipe.exact_weights[k]
        if w != 1 and step != SCALED_SQUARED:
            w = math.pow(w, 1 / recipe.power)
        d = x[k] - y[k]
        x[k] = w * d if math.fabs(d) < INFINITY else w * x[k] - w * y[k]
        y[k] = 0
    greatest = peak(<f64v*>x, length)
    if not 0 < greatest < INFINITY:
        return greatest
    for k in range(length):
        x[k] /= greatest
    d = pair_value(step, &unweighted, <f64v*>x, <f64v*>y, 0, length)
    return greatest * (math.sqrt(d) if recipe.power == 2 else math.pow(d, 1 / recipe.power))


cdef double gapped_norm(Recipe* recipe, double* x, double* y) noexcept nogil:
    cdef Index present = recipe.length, k
    for k in range(recipe.length):
        if math.isnan(x[k]) or math.isnan(y[k]):
            x[k] = y[k] = 0
            present -= 1
    return gap_norm(recipe, x, y) * math.sqrt(<double>recipe.length / present)


cdef double relative_sum(Recipe* recipe, double* x, double* y) noexcept nogil:
    """Canberra, halving the terms whose denominator would overflow."""
    cdef Index k
    for k in range(recipe.length):
        if math.fabs(x[k]) + math.fabs(y[k]) == INFINITY:
            x[k] /= 2
            y[k] /= 2
    return pass_value(recipe, 0, <f64v*>x, <f64v*>y)


cdef double half_gap_sine(double a, double b) noexcept nogil:
    """sin((a - b) / 2), with the bits that the subtraction rounds away put back."""
    cdef double gap = a - b, back = gap - a
    cdef double lost = (a - (gap - back)) - (b + back)
    return math.sin(gap / 2) + math.cos(gap / 2) * lost / 2


cdef double great_circle(double* x, double* y) noexcept nogil:
    if memcmp(x, y, 2 * sizeof(double)) > 0:
        x, y = y, x  # one order for both, so that the value is symmetric
    cdef double across = math.sqrt(max(math.cos(x[0]), 0) * max(math.cos(y[0]), 0))
    return 2 * math.atan2(
        math.hypot(half_gap_sine(x[0], y[0]), across * half_gap_sine(x[1], y[1])),
        math.hypot(half_gap_sine(x[0], -y[0]), across * math.cos((x[1] - y[1]) / 2)),
    )


cdef double careful_double(Recipe* recipe, double* x, double* y, double sy) noexcept nogil:
    cdef Finish finish = recipe.finish
    cdef double value
    cdef Index k
    if finish == ROOT:
        return min(gap_norm(recipe, x, y) * math.sqrt(recipe.factor), recipe.ceiling)
    if finish == POWER_ROOT:
        value = 0
        if recipe.table != NULL:  # the table drops terms that logarithms keep
            value = pair_value(POWER, recipe, <f64v*>x, <f64v*>y, 0, recipe.length)
        if least_safe(<f64v*>x) <= value <= most_safe(<f64v*>x):
            return math.pow(value, 1 / recipe.power)
        return gap_norm(recipe, x, y)
    if finish == GAPPED_ROOT:
        return gapped_norm(recipe, x, y)
    if finish == MAXIMUM:
        for k in range(recipe.length):
            x[k] -= y[k]
        return peak(<f64v*>x, recipe.length)
    if finish == RELATIVE_SUM:
        return relative_sum(recipe, x, y)
    if finish == GAUSSIAN or finish == EXPONENT:
        value = gap_norm(recipe, x, y) * (1 / sy if recipe.preparation == LAST else recipe.factor)
        if finish == EXPONENT:
            return 0.5 * value * value
        value = math.exp(-0.5 * value * value)
        return value if recipe.similarity else 1 - value
    if finish == GREAT_CIRCLE:
        return great_circle(x, y)
    if finish == SUM or finish == PRODUCT or finish == OCTAGON:
        return rescaled(recipe, <f64v*>x, <f64v*>y, <int>recipe.power)
    return rescaled(recipe, <f64v*>x, <f64v*>y, 0)


cdef inline bint same_row(Real* x, Real* y, Index length) noexcept nogil:
    """Equal and finite."""
    cdef Index k = 0
    while k < length:
        if where(load(x, k, length) - load(y, k, length) != like(x, 0)):
            return False
        k += lanes(x)
    return True


cdef inline void careful_cosines(
    Recipe* recipe, Real* x, Index x_stride, Real* y, Index y_stride, unsigned doubt, Real* out
) noexcept nogil:
    """Redo some lanes from half the squared distance of their unit rows, which lie at strides."""
    cdef Real* xs[MOST_LANES]
    cdef Real* ys[MOST_LANES]
    cdef Real values = like(x, 0), square
    cdef Index length = recipe.prepared_width, first = lowest_bit(doubt), r, lane
    for r in range(lanes(x)):
        lane = r if doubt >> r & 1 else first
        xs[r], ys[r] = <Real*>(<char*>x + lane * x_stride), <Real*>(<char*>y + lane * y_stride)
    if length <= SHORT_ROW:
        values = across_pairs(SQUARED, xs, ys, length)
    else:
        for r in range(lanes(x)):
            if doubt >> r & 1:
                square = along(SQUARED, recipe, xs[r], ys[r], 0, length)
                values = choose(lanes_in(x, 1u << r) > like(x, 0), square, values)
    values = values * like(x, 0.5)
    values = like(x, 1) - values if recipe.similarity else values * like(x, recipe.factor)
    out[0] = choose(lanes_in(x, doubt) > like(x, 0), values, out[0])


cdef double careful(
    Recipe* recipe, Real* x, Real* y, double sy, double usual, double* scratch
) noexcept nogil:
    """The value for two prepared rows. The scratch holds two rows of float64."""
    cdef Index width = recipe.prepared_width, k
    cdef Real value = like(x, 0)
    if recipe.finish == COSINE:
        careful_cosines(recipe, x, 0, y, 0, 1, &value)
        return get(&value, 0)
    cdef bint settles = recipe.finish != PRODUCT and recipe.finish != QUOTIENT  # which may be 0/0
    if settles and same_row(x, y, recipe.width - (recipe.preparation == LAST)):
        return recipe.similarity
    if recipe.finish >= AFFINITY:
        return usual  # nearly equal distributions, for which the error is absolute
    for k in range(width):
        scratch[k] = get(x, k)
        scratch[width + k] = get(y, k)
    return careful_double(recipe.in_double, scratch, scratch + width, sy)
