# The passes that find the means and covariances of groups, and Ward's growth of their squares.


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


cdef void settle_products(f64v* upper, Index p, Index size, double* sums) noexcept nogil:
    """Move the products into both triangles of the sums."""
    cdef Index width = lanes(upper), j, k
    for k in range(p):
        for j in range(k + 1):
            sums[j * p + k] += get(upper + products_before(k // width) + j, k % width)
            sums[k * p + j] = sums[j * p + k]
    memset(upper, 0, size * sizeof(f64v))


def add_products_by_group(
    blocks, const int32_t[::1] groups not None, const double[:, ::1] means not None,
    const double[:, ::1] missed not None, double[:, :, ::1] sums not None,
):
    """Add the outer products of `centre_by_group`'s rows to their groups' sums, for short rows.

    They need not be sorted. Each group counts its own chunks, so equal groups give equal sums.
    """
    cdef f64v gaps[ACROSS_ROOM]
    cdef Index p = means.shape[1], width = lanes(gaps), vectors = round_up(p, width) // width
    cdef Index size = products_before(vectors), done = 0, i, v, g
    cdef double[::1] room = np.zeros(means.shape[0] * size * width + 8)
    cdef f64v* recent = <f64v*>((<size_t>&room[0] + 63) // 64 * 64)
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
                if counts[g] % (4 * CHUNK) == 0:
                    settle_products(recent + g * size, p, size, &sums[g, 0, 0])
        done += rows.count
    for g in range(means.shape[0]):
        settle_products(recent + g * size, p, size, &sums[g, 0, 0])


def to_ward(double[:, ::1] values not None, const double[::1] a, const double[::1] b):
    """Each value becomes its square over a[i] + b[j]."""
    cdef Index i, j
    with nogil:
        for i in range(values.shape[0]):
            for j in range(values.shape[1]):
                values[i, j] = values[i, j] * values[i, j] / (a[i] + b[j])
