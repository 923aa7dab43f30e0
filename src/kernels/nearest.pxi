# The k best of each row. Candidates gather in a reservoir, which is cut back to k whenever it
# fills: that costs a constant for each, however large k is. The order of arrival changes nothing.


cdef inline bint precedes(Entry a, Entry b) noexcept nogil:
    return (a.key < b.key) | ((a.key == b.key) & (a.index < b.index))


cdef void arrange(Entry* entries, Index count, Index k, bint sort) noexcept nogil:
    """Bring the k least to the front, with the k-th in its place; or with all in theirs."""
    cdef Entry pivot, entry
    cdef Index i, less
    while k > 0 and count > 1:
        # A pivot that no order of the data can foresee, and a partition without branches.
        i = <Index>((<uint64_t>(entries[0].index + count) * GOLDEN >> 32) * <uint64_t>count >> 32)
        pivot, entries[i] = entries[i], entries[count - 1]
        less = 0
        for i in range(count - 1):
            entry = entries[i]
            entries[i] = entries[less]
            entries[less] = entry
            less += precedes(entry, pivot)
        entries[count - 1] = entries[less]
        entries[less] = pivot
        if less >= k:
            count = less
            continue
        if sort:
            arrange(entries, less, less, True)
        entries, count, k = entries + less + 1, count - less - 1, k - less - 1


@cython.final
cdef class Nearest(Selection):
    cdef Index k, capacity
    cdef cnp.ndarray reservoirs, bound_array, size_array
    cdef Entry* entries
    cdef int64_t* sizes

    def __cinit__(self, Index rows, bint similarity, own, Index k, dtype):
        self.k, self.capacity = k, 2 * k
        self.reservoirs = np.empty((rows, self.capacity, 2), np.int64)
        self.bound_array, self.size_array = np.full(rows, INFINITY), np.zeros(rows, np.int64)
        self.entries = <Entry*>cnp.PyArray_DATA(self.reservoirs)
        self.bounds = <double*>cnp.PyArray_DATA(self.bound_array)
        self.sizes = <int64_t*>cnp.PyArray_DATA(self.size_array)

    cdef bint wants_ties(self, Index row, Index column) noexcept nogil:
        return self.bounds[row] == INFINITY or (
            column < self.entries[row * self.capacity + self.k - 1].index
        )

    cdef int keep(self, Index row, Index column, double key) noexcept nogil:
        cdef Entry* reservoir = self.entries + row * self.capacity
        reservoir[self.sizes[row]] = Entry(key, column)
        self.sizes[row] += 1
        if self.sizes[row] == self.capacity:
            arrange(reservoir, self.capacity, self.k, False)
            self.sizes[row], self.bounds[row] = self.k, reservoir[self.k - 1].key
        return 0

    def collect(self, Index first, values, int64_t[:, ::1] indices not None):
        """Write the rows from `first` on, best first. Columns that gave NaN come last."""
        cdef double[:, ::1] keys = np.empty((indices.shape[0], self.k))
        cdef Entry* best
        cdef Index r, t, size
        with nogil:
            for r in range(indices.shape[0]):
                best, size = self.entries + (first + r) * self.capacity, self.sizes[first + r]
                arrange(best, size, min(size, self.k), True)
                for t in range(min(size, self.k)):
                    keys[r, t], indices[r, t] = self.sign * best[t].key, best[t].index
                if size < self.k:
                    add_undefined(best, size, self.k, first + r + self.own, &indices[r, 0])
                    for t in range(size, self.k):
                        keys[r, t] = NAN
        values[...] = keys


cdef void add_undefined(Entry* found, Index size, Index k, Index own, int64_t* out) noexcept nogil:
    """Every column with a value is among the found, so the first of the others complete the k."""
    cdef Index t, column = 0, filled = size
    for t in range(size):
        found[t].key = 0
    arrange(found, size, size, True)
    t = 0
    while filled < k:
        if t < size and found[t].index == column:
            t += 1
        elif column != own:
            out[filled] = column
            filled += 1
        column += 1
