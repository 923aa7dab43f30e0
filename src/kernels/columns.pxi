# Statistics of each column's finite values. Lanes are columns, and rows go by in chunks.


def widen_ranges(const double[:, ::1] rows not None, double[:, ::1] ranges not None):
    """Lower ranges[0] and raise ranges[1] to take in the rows. NaN stands for no value yet."""
    cdef Index features = rows.shape[1], first = 0, i, k
    cdef f64v v, low, high, infinity = splat_f64(INFINITY)
    with nogil:
        while first < rows.shape[0]:
            k = 0
            while k < features:
                low = load(<f64v*>&ranges[0, 0], k, features)
                high = load(<f64v*>&ranges[1, 0], k, features)
                for i in range(first, min(first + CHUNK, rows.shape[0])):
                    v = load(<f64v*>&rows[i, 0], k, features)
                    low = choose(vabs(v) < infinity, vmin(low, v), low)
                    high = choose(vabs(v) < infinity, vmax(high, v), high)
                store(<f64v*>&ranges[0, 0], k, features, low)
                store(<f64v*>&ranges[1, 0], k, features, high)
                k += lanes(&v)
            first += CHUNK


cdef inline void merge_moments(
    f64v* rows, Index count, Index features, Index k, f64v scale, f64v origin, f64v* moments
) noexcept nogil:
    """A chunk's own moments, joined to the rest by Chan's formula."""
    cdef f64v zero = splat_f64(0), one = splat_f64(1), infinity = splat_f64(INFINITY)
    cdef f64v size = zero, mean = zero, squares = zero, v
    cdef Index i
    for i in range(count):
        v = load(at(rows, i * features), k, features) * scale - origin
        size = choose(vabs(v) < infinity, size + one, size)
        mean = choose(vabs(v) < infinity, mean + v, mean)
    mean = mean / vmax(size, one)
    for i in range(count):
        v = load(at(rows, i * features), k, features) * scale - origin - mean
        squares = choose(vabs(v) < infinity, vfma(v, v, squares), squares)
    cdef f64v before = load(moments, k, features), shift = load(at(moments, features), k, features)
    cdef f64v share = size / vmax(before + size, one), step = mean - shift
    squares = squares + step * step * before * share
    squares = squares + load(at(moments, 2 * features), k, features)
    store(moments, k, features, before + size)
    store(at(moments, features), k, features, shift + step * share)
    store(at(moments, 2 * features), k, features, squares)


def add_moments(
    const double[:, ::1] rows not None, const double[::1] scales not None,
    const double[::1] origins not None, double[:, ::1] moments not None,
):
    """Update the count, the mean and the squared deviations of ``rows * scales - origins``."""
    cdef Index features = rows.shape[1], first = 0, k
    with nogil:
        while first < rows.shape[0]:
            k = 0
            while k < features:
                merge_moments(
                    <f64v*>&rows[first, 0], min(<Index>CHUNK, rows.shape[0] - first), features, k,
                    load(<f64v*>&scales[0], k, features), load(<f64v*>&origins[0], k, features),
                    <f64v*>&moments[0, 0],
                )
                k += lanes(<f64v*>NULL)
            first += CHUNK
