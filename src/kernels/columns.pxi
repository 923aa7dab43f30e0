# Statistics of each column's finite values. Lanes are columns, and rows go by in chunks.

cdef struct Moments:
    # The last two are measured from `low` in units of a power of two, so no square overflows or
    # cancels.
    f64v low, high, size, mean, squares


cdef inline f64v scale_of(Moments* m) noexcept nogil:
    return scale_for(vmax(-m.low, m.high))


cdef inline void widen_range(Rows rows, Index k, Index features, Moments* m) noexcept nogil:
    """NaN stands for no value yet."""
    cdef f64v v, low = m.low, high = m.high, infinity = splat_f64(INFINITY)
    cdef Index i
    for i in range(rows.count):
        v = load(<f64v*>(rows.data + i * rows.stride), k, features)
        low = choose(vabs(v) < infinity, vmin(low, v), low)
        high = choose(vabs(v) < infinity, vmax(high, v), high)
    m.low, m.high = low, high


cdef inline void merge_moments(Rows rows, Index k, Index features, Moments* m) noexcept nogil:
    """A chunk's own moments, joined to the rest by Chan's formula."""
    cdef f64v zero = splat_f64(0), one = splat_f64(1), infinity = splat_f64(INFINITY)
    cdef f64v scale = scale_of(m), origin = m.low * scale, size = zero, mean = zero, squares = zero
    cdef f64v v
    cdef Index i
    for i in range(rows.count):
        v = load(<f64v*>(rows.data + i * rows.stride), k, features) * scale - origin
        size = size + choose(vabs(v) < infinity, one, zero)
        mean = mean + choose(vabs(v) < infinity, v, zero)
    mean = mean / vmax(size, one)
    for i in range(rows.count):
        v = load(<f64v*>(rows.data + i * rows.stride), k, features) * scale - origin - mean
        squares = squares + choose(vabs(v) < infinity, v * v, zero)
    cdef f64v share = size / vmax(m.size + size, one), step = mean - m.mean
    m.squares = m.squares + (squares + step * step * m.size * share)
    m.size, m.mean = m.size + size, m.mean + step * share


cdef int take_in(cnp.ndarray block, Moments* moments, bint ranges) except -1:
    cdef Rows rows = rows_of(block), chunk = rows
    cdef Index features = cnp.PyArray_DIM(block, 1), width = lanes(&moments.low), i, v
    with nogil:
        for i in range(round_up(rows.count, CHUNK) // CHUNK):
            chunk.data = rows.data + i * CHUNK * rows.stride
            chunk.count = min(<Index>CHUNK, rows.count - i * CHUNK)
            for v in range(round_up(features, width) // width):
                if ranges:
                    widen_range(chunk, v * width, features, moments + v)
                else:
                    merge_moments(chunk, v * width, features, moments + v)
    return 0


def column_moments(blocks, Index features):
    """The fields of `spread.Columns`, from two passes over what `blocks()` gives."""
    cdef Index width = lanes(<f64v*>NULL), vectors = round_up(features, width) // width, v, field
    cdef cnp.ndarray state = vector_of_type(vectors * sizeof(Moments), cnp.NPY_UINT8)
    cdef cnp.ndarray out = matrix_of_type(6, features, cnp.NPY_FLOAT64)
    cdef Moments* m = <Moments*>cnp.PyArray_DATA(state)
    cdef f64v zero = splat_f64(0), scale, origin, mean
    cdef f64v* first = <f64v*>cnp.PyArray_DATA(out)
    cdef f64v[6] fields
    for v in range(vectors):
        m[v] = Moments(splat_f64(NAN), splat_f64(NAN), zero, zero, zero)
    for ranges in True, False:
        for block in blocks():
            take_in(in_rows(block, cnp.NPY_FLOAT64), m, ranges)
    for v in range(vectors):
        scale = scale_of(m + v)
        origin = m[v].low * scale
        mean = origin + m[v].mean
        fields = [
            m[v].size, m[v].low, m[v].high, mean / scale, ((origin - mean) + m[v].mean) / scale,
            vsqrt(m[v].squares / vmax(m[v].size, splat_f64(1))) / scale,
        ]
        for field in range(6):
            store(at(first, field * features), v * width, features, fields[field])
    return out
