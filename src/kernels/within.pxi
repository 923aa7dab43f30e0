# The pairs within a threshold, in the order that they are found.


@cython.final
cdef class Within(Selection):
    """With `upper`, only pairs above the diagonal count. Past `most` pairs the run ends."""

    cdef double bound
    cdef bint upper
    cdef Entry* entries
    cdef Index columns, capacity, most, size
    cdef readonly bint overflowed

    def __cinit__(self, rows, similarity, own, double threshold, columns, upper, most, dtype):
        self.bound, self.bounds, self.shared = self.sign * threshold, &self.bound, 1
        self.columns, self.upper, self.most = columns, upper, most

    def __dealloc__(self):
        PyMem_RawFree(self.entries)

    cdef int keep(self, Index row, Index column, double key) noexcept nogil:
        cdef void* larger = NULL
        if self.upper and column < row:
            return 0
        if self.size == self.capacity:
            if self.size < self.most:
                self.capacity = min(2 * self.size + 1024, self.most)
                larger = PyMem_RawRealloc(self.entries, self.capacity * sizeof(Entry))
            if larger == NULL:
                self.capacity, self.overflowed = self.size, True
                return -1
            self.entries = <Entry*>larger
        self.entries[self.size] = Entry(self.sign * key, row * self.columns + column)
        self.size += 1
        return 0

    def collect(self):
        """The place of each pair in the flattened matrix, and its value."""
        cdef int64_t[::1] places = np.empty(self.size, np.int64)
        cdef double[::1] values = np.empty(self.size)
        cdef Index i
        with nogil:
            for i in range(self.size):
                places[i], values[i] = self.entries[i].index, self.entries[i].key
        return np.asarray(places), np.asarray(values)
