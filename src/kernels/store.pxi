# The sinks that keep every value.


@cython.final
cdef class Store(Sink):
    """Writes into a matrix with contiguous rows."""

    cdef cnp.ndarray out
    cdef char* data
    cdef Index stride, size
    cdef bint floating

    def __cinit__(self, cnp.ndarray out not None):
        self.out = out
        self.data = cnp.PyArray_BYTES(out)
        self.stride = cnp.PyArray_STRIDE(out, 0)
        self.size = cnp.PyArray_ITEMSIZE(out)
        self.floating = cnp.PyArray_ISFLOAT(out)

    cdef char* place(self, Block* block) noexcept nogil:
        return self.data + block.first_row * self.stride + block.first_column * self.size

    cdef void lend(self, Block* block) noexcept nogil:
        if self.size == kind_size(block.kind) and self.floating == (block.kind != I32):
            block.values, block.stride = self.place(block), self.stride

    cdef int add(self, Block* block) noexcept nogil:
        if block.values != self.place(block):
            cast_block(block, self.place(block), self.stride, self.floating, self.size)
        return 0


cdef inline Index condensed_row(Index side, Index i) noexcept nogil:
    """Entry (i, j) above the diagonal is at condensed_row(side, i) + j."""
    return i * side - i * (i + 1) // 2 - i - 1


@cython.final
cdef class Condensed(Sink):
    """Writes the part above the diagonal of `side` columns, row after row, into a vector."""

    cdef Store store
    cdef Index side

    def __cinit__(self, cnp.ndarray out not None, Index side):
        self.store, self.side = Store(out), side

    cdef int add(self, Block* block) noexcept nogil:
        cdef Block run
        cdef Index r, i, place
        for r in range(block.rows):
            i = block.first_row + r
            run = from_column(one_row(block[0], r), i + 1)
            if run.columns:
                place = condensed_row(self.side, i) + run.first_column
                run.first_row, run.first_column = 0, place
                self.store.add(&run)
        return 0
