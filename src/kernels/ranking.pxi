# The k best among a few candidates. With a lane for each query, it needs no piles and no branches.

cdef enum:
    LATE = 64  # from this candidate on, most are passed over in every lane; at least SMALL_K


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
        if i >= LATE and where(key >= keys[k - 1]) == first_lanes(lanes(keys)):
            continue
        place = splat_f64(i)
        for t in range(min(i, k - 1), -1, -1):
            places[t] = place if t == i else if_before(key, keys[t], place, places[t])
            keys[t] = key if t == i else if_before(key, keys[t], key, keys[t])
            if t:
                places[t] = if_before(key, keys[t - 1], places[t - 1], places[t])
                keys[t] = if_before(key, keys[t - 1], keys[t - 1], keys[t])


def rank_columns(values, bint similarity, Index k):
    """The values and indices of each column's k best, up to SMALL_K, in the order of `Nearest`."""
    cdef cnp.ndarray matrix = in_rows(values, cnp.NPY_FLOAT64)
    cdef Rows rows = rows_of(matrix)
    cdef Index count = cnp.PyArray_DIM(matrix, 1), j = 0, r, t
    cdef double sign = -1 if similarity else 1
    cdef f64v keys[SMALL_K]
    cdef f64v places[SMALL_K]
    if k > min(<Index>SMALL_K, rows.count):
        raise ValueError("k is too large to rank in lanes")
    cdef cnp.ndarray best = matrix_of_type(count, k, cnp.NPY_FLOAT64)
    cdef cnp.ndarray indices = matrix_of_type(count, k, cnp.NPY_INT64)
    cdef double* found = <double*>cnp.PyArray_DATA(best)
    cdef int64_t* numbers = <int64_t*>cnp.PyArray_DATA(indices)
    with nogil:
        while j < count:
            if k == 1:
                rank_lanes(rows, j, count, sign, 1, keys, places)
            else:
                rank_lanes(rows, j, count, sign, k, keys, places)
            for r in range(min(lanes(keys), count - j)):
                for t in range(k):
                    found[(j + r) * k + t] = sign * get(keys + t, r)
                    numbers[(j + r) * k + t] = <int64_t>get(places + t, r)
            j += lanes(keys)
    return best, indices
