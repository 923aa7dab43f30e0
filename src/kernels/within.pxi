# The pairs within a threshold, in the order that they are found.

cdef enum:
    PILES = 64  # bands of 64 rows take turns at them, so that threads seldom meet
    GROWTH = 1024


@cython.final
cdef class Within(Selection):
    """With `upper`, only pairs above the diagonal count. Soon after `most` pairs the run ends."""

    cdef bint upper, failed
    cdef Index columns, most
    cdef Index capacities[PILES]

    def __cinit__(self, rows, similarity, own, double threshold, columns, upper, most, dtype):
        self.columns, self.upper, self.most = columns, upper, most
        self.shift, self.mask = 6, PILES - 1
        self.make_piles(PILES, self.sign * threshold)

    def __dealloc__(self):
        for i in range(PILES if self.piles != NULL else 0):
            PyMem_RawFree(self.piles[i].entries)

    cdef Index size(self) noexcept nogil:
        cdef Index total = 0, i
        for i in range(PILES):
            total += self.piles[i].size
        return total

    @property
    def overflowed(self):
        return self.failed or self.size() > self.most

    cdef int keep(self, Pile* pile, Index row, Index column, double key) noexcept nogil:
        cdef Index* capacity = &self.capacities[pile - self.piles]
        cdef Index wanted = pile.size + pile.size // 4 + GROWTH
        cdef void* larger = NULL
        if self.upper and column < row:
            return 0
        if pile.size == capacity[0]:
            if self.size() < self.most:
                larger = PyMem_RawRealloc(pile.entries, wanted * sizeof(Entry))
            if larger == NULL:
                self.failed = True
                return -1
            pile.entries, capacity[0] = <Entry*>larger, wanted
        pile.entries[pile.size] = Entry(self.sign * key, row * self.columns + column)
        pile.size += 1
        return 0

    def collect(self):
        """The place of each pair in the flattened matrix, and its value."""
        cdef int64_t[::1] places = np.empty(self.size(), np.int64)
        cdef double[::1] values = np.empty(self.size())
        cdef Index done = 0, i, t
        with nogil:
            for i in range(PILES):
                for t in range(self.piles[i].size):
                    places[done] = self.piles[i].entries[t].index
                    values[done] = self.piles[i].entries[t].key
                    done += 1
        return np.asarray(places), np.asarray(values)
