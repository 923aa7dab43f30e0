# The passes over the rows that find the means and covariances of groups.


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
