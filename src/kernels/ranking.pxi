# The k best among a few candidates. With a lane for each query, it needs no piles and no branches.


cdef inline f64v if_before(f64v key, f64v other, f64v yes, f64v no) noexcept nogil:
    return choose((key < other) | ((other != other) & (key == key)), yes, no)


cdef inline void rank_lanes(
    Rows values, Index j, Index end, double sign, Index k, f64v* keys, f64v* places
) noexcept nogil:
    """A stable insertion sort that keeps k. The values have a row for each candidate."""
    cdef f64v key, place
    cdef Index i, t
    for i in range(values.count):
        key = load(<f64v*>(values.data + i * values.stride), j, end) * splat_f64(sign)
        place = splat_f64(i)
        for t in range(min(i, k - 1), -1, -1):
            places[t] = place if t == i else if_before(key, keys[t], place, places[t])
            keys[t] = key if t == i else if_before(key, keys[t], key, keys[t])
            if t:
                places[t] = if_before(key, keys[t - 1], places[t - 1], places[t])
                keys[t] = if_before(key, keys[t - 1], keys[t - 1], keys[t])


def rank_columns(values, bint similarity, best, int64_t[:, ::1] indices not None):
    """Write the best of each column of the values, up to SMALL_K, as `Nearest.collect` does."""
    cdef cnp.ndarray matrix = in_rows(values, cnp.NPY_FLOAT64)
    cdef Rows rows = rows_of(matrix)
    cdef Index count = indices.shape[0], k = indices.shape[1], j = 0, r, t
    cdef double[:, ::1] found = np.empty((count, k))
    cdef double sign = -1 if similarity else 1
    cdef f64v keys[SMALL_K]
    cdef f64v places[SMALL_K]
    if k > min(<Index>SMALL_K, rows.count):
        raise ValueError("k is too large to rank in lanes")
    with nogil:
        while j < count:
            if k == 1:
                rank_lanes(rows, j, count, sign, 1, keys, places)
            else:
                rank_lanes(rows, j, count, sign, k, keys, places)
            for r in range(min(lanes(keys), count - j)):
                for t in range(k):
                    found[j + r, t] = sign * get(keys + t, r)
                    indices[j + r, t] = <int64_t>get(places + t, r)
            j += lanes(keys)
    best[...] = found
