# Vectorised elementary functions: Taylor series on a reduced range, good to a few roundings.

cdef enum:
    EXP_TERMS = 14     # |t| <= 1/2
    LOG_TERMS = 10     # |s| <= 0.172
    SINE_TERMS = 11    # |x| <= pi/2
    ARCSINE_TERMS = 24  # |x| <= 1/2

cpdef enum:
    POWER_TERMS = 16  # fitted to each power, by the recipe

cdef double EXP_SERIES[EXP_TERMS]
cdef double LOG_SERIES[LOG_TERMS]
cdef double SINE_SERIES[SINE_TERMS]
cdef double ARCSINE_SERIES[ARCSINE_TERMS]


cdef void fill_series() noexcept:
    cdef int n
    EXP_SERIES[0] = SINE_SERIES[0] = ARCSINE_SERIES[0] = 1
    for n in range(1, EXP_TERMS):
        EXP_SERIES[n] = EXP_SERIES[n - 1] * math.M_LN2 / n
    for n in range(LOG_TERMS):
        LOG_SERIES[n] = 2 * math.M_LOG2E / (2 * n + 1)
    for n in range(1, SINE_TERMS):
        SINE_SERIES[n] = -SINE_SERIES[n - 1] / (2 * n * (2 * n + 1))
    for n in range(1, ARCSINE_TERMS):
        ARCSINE_SERIES[n] = (
            ARCSINE_SERIES[n - 1] * (2 * n - 1) * (2 * n - 1) / (2 * n * (2 * n + 1))
        )


fill_series()


cdef inline Real polynomial(Real x, double* series, int terms) noexcept nogil:
    """Horner's rule on the even and the odd terms apart, which halves the chain of latencies."""
    cdef Real square = x * x
    cdef Real high = like(&x, series[terms - 1]), low = like(&x, series[terms - 2])
    cdef int n
    for n in range(1, (terms + 1) // 2):
        high = vfma(high, square, like(&x, series[terms - 1 - 2 * n]))
        if 2 * n + 2 <= terms:
            low = vfma(low, square, like(&x, series[terms - 2 - 2 * n]))
    return vfma(low, x, high) if terms % 2 else vfma(high, x, low)


cdef inline Real nearest_whole(Real x) noexcept nogil:
    cdef Real shift = like(&x, 6755399441055744.0 if Real is f64v else 12582912.0)  # 1.5 ulp^-1
    return (x + shift) - shift


cdef inline Real vexp2(Real t) noexcept nogil:
    cdef double limit = 1100 if Real is f64v else 160
    t = vmin(like(&t, limit), vmax(like(&t, -limit), t))
    cdef Real n = nearest_whole(t)
    return vscale(polynomial(t - n, EXP_SERIES, EXP_TERMS if Real is f64v else 8), n)


cdef inline f64v log2_normal(f64v x, f64v shift) noexcept nogil:
    """Of x / 2^shift, for a positive normal x: ln m = 2 artanh((m - 1) / (m + 1))."""
    cdef f64v m = mantissa_f64(x), s = (m - splat_f64(1)) / (m + splat_f64(1))
    return vfma(s, polynomial(s * s, LOG_SERIES, LOG_TERMS), exponent_f64(x) - shift)


cdef inline f64v log2_finite(f64v x) noexcept nogil:
    cdef f64v tiny = splat_f64(2.0**-1022)
    return log2_normal(
        choose(x < tiny, x * splat_f64(2.0**64), x), choose(x < tiny, splat_f64(64), splat_f64(0))
    )


cdef inline f64v vlog2(f64v x) noexcept nogil:
    """For x >= 0 or NaN."""
    cdef f64v zero = splat_f64(0), infinity = splat_f64(INFINITY)
    cdef f64v limit = choose(x == zero, -infinity, x)
    return choose((x > zero) & (x < infinity), log2_finite(x), limit)


cdef inline f64v vpow(f64v x, f64v power) noexcept nogil:
    """For x >= 0 or NaN, and a positive power."""
    cdef f64v value = vexp2(power * log2_finite(x))
    return choose((x > splat_f64(0)) & (x < splat_f64(INFINITY)), value, x)


cdef inline f64v tabled_power(f64v x, double* table) noexcept nogil:
    """x^p = m^p (2^e)^p, for x >= 0 or NaN. The table is a polynomial in m - 1, then the powers."""
    cdef f64v m = vmax(mantissa_f64(x), -x)  # which keeps NaN
    return polynomial(m - splat_f64(1), table, POWER_TERMS) * by_exponent(table + POWER_TERMS, x)


cdef inline f64v half_powers(f64v x, int halves) noexcept nogil:
    """x^(halves / 2), by squaring, for x >= 0 and 0 < halves < 32."""
    cdef f64v value = vsqrt(x) if halves & 1 else splat_f64(1)
    cdef int bit
    for bit in range(1, 5):
        if halves >> bit & 1:
            value = value * x
        x = x * x
    return value


cdef inline f64v sine_squared(f64v x) noexcept nogil:
    x = x - splat_f64(math.M_PI) * nearest_whole(x * splat_f64(math.M_1_PI))
    cdef f64v sine = x * polynomial(x * x, SINE_SERIES, SINE_TERMS)
    return sine * sine


cdef inline f64v arcsine(f64v x) noexcept nogil:
    """For x in [0, 1]. Above 1/2, asin x = pi/2 - 2 asin sqrt((1 - x) / 2)."""
    cdef f64v half = splat_f64(0.5)
    cdef f64v small = choose(x > half, vsqrt(half - half * x), x)
    cdef f64v angle = small * polynomial(small * small, ARCSINE_SERIES, ARCSINE_TERMS)
    return choose(x > half, splat_f64(math.M_PI_2) - (angle + angle), angle)
