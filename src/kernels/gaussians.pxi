# Gaussians of few features, with a lane for each mixture of two, or for each point.


cdef inline void mix(
    double** first, double** second, f64v shares, f64v other_shares, Index size, f64v* out
) noexcept nogil:
    """out[k] = element k of each lane's mixture."""
    cdef f64v square[MOST_LANES]
    cdef Index k = 0, r
    while k < size:
        for r in range(lanes(out)):
            square[r] = (
                load(<f64v*>first[r], k, size) * splat(&shares, r)
                + load(<f64v*>second[r], k, size) * splat(&other_shares, r)
            )
        transpose_square(square)
        for r in range(lanes(out)):
            out[k + r] = square[r]
        k += lanes(out)


cdef inline void eliminate(f64v* m, f64v* e, Index p, f64v* squares, f64v* logs) noexcept nogil:
    """e' M^-1 e and log det M, by elimination in M's upper triangle. Both are overwritten."""
    cdef f64v scale, factor
    cdef Index i, j, k
    squares[0] = logs[0] = splat_f64(0)
    for k in range(p):
        logs[0] = vfma(vlog2(m[k * p + k]), splat_f64(math.M_LN2), logs[0])
        scale = splat_f64(1) / vsqrt(m[k * p + k])
        e[k] = e[k] * scale
        squares[0] = vfma(e[k], e[k], squares[0])
        for i in range(k + 1, p):
            m[k * p + i] = m[k * p + i] * scale
        for i in range(k + 1, p):
            factor = -m[k * p + i]
            e[i] = vfma(factor, e[k], e[i])
            for j in range(i, p):
                m[i * p + j] = vfma(factor, m[k * p + j], m[i * p + j])


def factor_mixtures(
    const double[:, :, ::1] matrices not None, const Index[::1] a not None,
    const Index[::1] b not None, const double[:, ::1] shares not None, double ridge,
    cnp.ndarray gaps not None,
):
    """e' M^-1 e and log det M, for M = shares[0] matrices[a] + shares[1] matrices[b] + ridge I."""
    gaps = plain(gaps, cnp.NPY_FLOAT64, 2)
    cdef Index count = gaps.shape[0], p = gaps.shape[1], i = 0, r
    cdef double[:, ::1] out = np.empty((2, count))
    cdef double[::1] room = np.empty((p * p + p + 2 * MOST_LANES) * lanes(<f64v*>NULL))
    cdef f64v* m = <f64v*>&room[0]
    cdef f64v* e = m + p * p + MOST_LANES
    cdef f64v squares, logs
    cdef double* first[MOST_LANES]
    cdef double* second[MOST_LANES]
    cdef Rows rows = rows_of(gaps)
    with nogil:
        while i < count:
            for r in range(lanes(m)):
                first[r] = <double*>&matrices[a[min(i + r, count - 1)], 0, 0]
                second[r] = <double*>&matrices[b[min(i + r, count - 1)], 0, 0]
            mix(
                first, second, load(<f64v*>&shares[0, 0], i, count),
                load(<f64v*>&shares[1, 0], i, count), p * p, m,
            )
            for r in range(p):
                m[r * p + r] = m[r * p + r] + splat_f64(ridge)
            gather(&rows, i, p, e)
            eliminate(m, e, p, &squares, &logs)
            store(<f64v*>&out[0, 0], i, count, squares)
            store(<f64v*>&out[1, 0], i, count, logs)
            i += lanes(m)
    return np.asarray(out)


cdef enum:
    TOGETHER = 4  # vectors of points, which share the loads of a whitener and hide their latency


cdef inline void whiten_gaps(
    f64v* gaps, const double* whitener, Index p, f64v* squares
) noexcept nogil:
    """gaps[k * TOGETHER + v] is feature k of the v-th vector of points."""
    cdef f64v values[TOGETHER]
    cdef Index j, k, v
    for v in range(TOGETHER):
        squares[v] = splat_f64(0)
    for j in range(p):
        for v in range(TOGETHER):
            values[v] = splat_f64(0)
        for k in range(j + 1):
            for v in range(TOGETHER):
                values[v] = vfma(splat_f64(whitener[k * p + j]), gaps[k * TOGETHER + v], values[v])
        for v in range(TOGETHER):
            squares[v] = vfma(values[v], values[v], squares[v])


def whitened_squares(
    points, extras, const double[:, ::1] means not None, const double[:, ::1] offsets not None,
    const double[:, :, ::1] whiteners not None, double[:, :] out not None,
):
    """out[g, i] = |(points[i] + extras[i] - means[g] - offsets[g]) W[g]|^2.

    The rows are short, and each W is upper triangular.
    """
    cdef bint extended = extras is not None
    points = in_rows(points, cnp.NPY_FLOAT64)
    extras = in_rows(extras, cnp.NPY_FLOAT64) if extended else points
    cdef Rows rows = rows_of(points), extra_rows = rows_of(extras)
    cdef f64v x[TOGETHER][ACROSS_ROOM]
    cdef f64v e[TOGETHER][ACROSS_ROOM]
    cdef f64v gaps[TOGETHER * SHORT_ROW]
    cdef f64v squares[TOGETHER]
    cdef f64v mean, offset
    cdef Index p = means.shape[1], width = lanes(gaps), i = 0, g, k, v
    if p > SHORT_ROW:
        raise ValueError("the rows are not short")
    memset(e, 0, sizeof(e))
    with nogil:
        while i < rows.count:
            for v in range(TOGETHER):
                gather(&rows, min(i + v * width, rows.count - 1), p, x[v])
                if extended:
                    gather(&extra_rows, min(i + v * width, rows.count - 1), p, e[v])
            for g in range(means.shape[0]):
                for k in range(p):
                    mean, offset = splat_f64(means[g, k]), splat_f64(offsets[g, k])
                    for v in range(TOGETHER):
                        gaps[k * TOGETHER + v] = (x[v][k] - mean) + (e[v][k] - offset)
                whiten_gaps(gaps, &whiteners[g, 0, 0], p, squares)
                for v in range(TOGETHER):
                    if i + v * width < rows.count:
                        store(<f64v*>&out[g, 0], i + v * width, rows.count, squares[v])
            i += TOGETHER * width
