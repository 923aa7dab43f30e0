# The k best of each row; the order of arrival changes nothing. For a small k they are kept sorted.
# Otherwise candidates gather in a reservoir, which is cut back to k whenever it fills: that costs
# a constant for each, however large k is.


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
    cdef Index k
    cdef cnp.ndarray reservoirs

    def __cinit__(self, Index rows, bint similarity, own, Index k, dtype):
        cdef Index room = k if k <= SMALL_K else 2 * k, row
        self.k, self.mask, self.enough = k, -1, k if k <= SMALL_K else 0
        self.reservoirs = np.empty((rows, room, sizeof(Entry)), np.uint8)
        self.make_piles(rows, INFINITY)
        for row in range(rows):
            self.piles[row].entries = <Entry*>cnp.PyArray_DATA(self.reservoirs) + row * room

    cdef bint wants_ties(self, Pile* pile, Index column) noexcept nogil:
        if pile.size < self.k or pile.bound == INFINITY:
            return True
        return column < pile.entries[self.k - 1].index

    cdef int keep(self, Pile* pile, Index row, Index column, double key) noexcept nogil:
        cdef Entry new = Entry(key, column)
        cdef Entry* entries = pile.entries
        cdef Index k = self.k, place = min(pile.size, k - 1)
        if k > SMALL_K:
            entries[pile.size] = new
            pile.size += 1
            if pile.size == 2 * k:
                arrange(entries, 2 * k, k, False)
                pile.size, pile.bound = k, entries[k - 1].key
        elif pile.size < k or precedes(new, entries[place]):
            while place and precedes(new, entries[place - 1]):
                entries[place] = entries[place - 1]
                place -= 1
            entries[place], pile.size = new, min(pile.size + 1, k)
            if pile.size == k:
                pile.bound = entries[k - 1].key
        return 0

    def collect(self, Index first, values, int64_t[:, ::1] indices not None):
        """Write the rows from `first` on, best first. Columns that gave NaN come last."""
        cdef double[:, ::1] keys = np.empty((indices.shape[0], self.k))
        cdef Entry* best
        cdef Index r, t, size
        with nogil:
            for r in range(indices.shape[0]):
                best, size = self.piles[first + r].entries, self.piles[first + r].size
                if self.k > SMALL_K:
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
