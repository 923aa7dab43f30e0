# The passes that find the means and covariances of groups, and Ward's growth of their squares.

cdef enum:
    # Discrete features round the same way each time, so a longer plain sum would drift enough for
    # a singular covariance to seem regular.
    RECENT_PRODUCTS = 32


def add_by_group(
    const double[:, ::1] rows not None, const int32_t[::1] groups not None,
    const double[:, ::1] origins not None, double[:, ::1] sums not None,
):
    """Add each row, less its group's origin, to its group's sum."""
    cdef Index i, k, group
    with nogil:
        for i in range(rows.shape[0]):
            group = groups[i]
            for k in range(rows.shape[1]):
                sums[group, k] += rows[i, k] - origins[group, k]


def centre_by_group(
    const double[:, ::1] rows not None, const int32_t[::1] groups not None,
    const double[:, ::1] means not None, const double[:, ::1] missed not None,
):
    """Each row less its group's mean, and less what rounding that has missed."""
    cdef cnp.ndarray gaps = np.empty((rows.shape[0], rows.shape[1]))
    cdef double[:, ::1] out = gaps
    cdef Index i, k, group
    with nogil:
        for i in range(rows.shape[0]):
            group = groups[i]
            for k in range(rows.shape[1]):
                out[i, k] = (rows[i, k] - means[group, k]) - missed[group, k]
    return gaps


cdef inline Index products_before(Index vectors) noexcept nogil:
    """An upper triangle is kept in squares: each vector of columns, down to the diagonal."""
    return lanes(<f64v*>NULL) * vectors * (vectors + 1) // 2


cdef inline void add_outer_product(f64v* gaps, Index vectors, f64v* upper) noexcept nogil:
    cdef Index u, v, r
    cdef f64v columns
    for v in range(vectors):
        columns = gaps[v]
        for u in range(v + 1):
            for r in range(lanes(gaps)):
                upper[r] = vfma(splat(gaps + u, r), columns, upper[r])
            upper += lanes(gaps)


cdef inline void settle_products(f64v* recent, f64v* totals, Index size) noexcept nogil:
    """Move the recent products into the totals, but for what that rounds away."""
    cdef f64v total
    cdef Index k
    for k in range(size):
        total = totals[k] + recent[k]
        recent[k], totals[k] = recent[k] - (total - totals[k]), total


cdef void write_products(f64v* upper, Index p, double* square) noexcept nogil:
    cdef Index width = lanes(upper), j, k
    for k in range(p):
        for j in range(k + 1):
            square[j * p + k] = get(upper + products_before(k // width) + j, k % width)
            square[k * p + j] = square[j * p + k]


def sum_products_by_group(
    blocks, const int32_t[::1] groups not None, const double[:, ::1] means not None,
    const double[:, ::1] missed not None, double[:, :, ::1] sums not None,
):
    """Sum the outer products of `centre_by_group`'s rows for each group, if the rows are short.

    They need not be sorted. Each group counts its own chunks, so equal groups give equal sums.
    """
    cdef f64v gaps[ACROSS_ROOM]
    cdef Index p = means.shape[1], width = lanes(gaps), vectors = round_up(p, width) // width
    cdef Index size = products_before(vectors), done = 0, i, v, g
    cdef double[::1] room = np.zeros(2 * means.shape[0] * size * width + 8)
    cdef f64v* recent = <f64v*>((<size_t>&room[0] + 63) // 64 * 64)
    cdef f64v* totals = recent + means.shape[0] * size
    cdef Index[::1] counts = np.zeros(means.shape[0], np.intp)
    cdef Rows rows
    if p > SHORT_ROW:
        raise ValueError("the rows are not short")
    for block in blocks:
        block = in_rows(block, cnp.NPY_FLOAT64)
        rows = rows_of(block)
        with nogil:
            for i in range(rows.count):
                g = groups[done + i]
                for v in range(vectors):
                    gaps[v] = (
                        load(<f64v*>(rows.data + i * rows.stride), v * width, p)
                        - load(<f64v*>&means[g, 0], v * width, p)
                    ) - load(<f64v*>&missed[g, 0], v * width, p)
                add_outer_product(gaps, vectors, recent + g * size)
                counts[g] += 1
                if counts[g] % RECENT_PRODUCTS == 0:
                    settle_products(recent + g * size, totals + g * size, size)
        done += rows.count
    settle_products(recent, totals, means.shape[0] * size)
    for g in range(means.shape[0]):
        write_products(totals + g * size, p, &sums[g, 0, 0])


def to_ward(double[:, ::1] values not None, const double[::1] a, const double[::1] b):
    """Each value becomes its square over a[i] + b[j]."""
    cdef Index i, j
    with nogil:
        for i in range(values.shape[0]):
            for j in range(values.shape[1]):
                values[i, j] = values[i, j] * values[i, j] / (a[i] + b[j])
