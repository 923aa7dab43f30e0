# Counting pairs of labels. Every label is checked against its range as it is read, so no value,
# even one that another thread is changing, can index outside a table.

ctypedef fused Label:
    uint64_t
    uint32_t
    uint16_t
    uint8_t

cdef enum:
    BATCH = 128  # labels whose cells are worked out together, in vector code


cdef inline bint extend_cells(
    Label* labels, Index count, uint64_t low, uint64_t span, uint64_t* cells
) noexcept nogil:
    """cell = cell * span + (label - low). Wrapping makes this right for signed labels too."""
    cdef uint64_t code, greatest = 0
    cdef Index i
    for i in range(BATCH * sizeof(Label) // 64):
        prefetch(<char*>labels + LOOK_AHEAD // 2 + 64 * i)
    for i in range(count):
        code = <Label>(labels[i] - low)
        greatest = max(greatest, code)
        cells[i] = cells[i] * span + code
    return greatest < span


cdef bint extend_by(
    char* labels, Index size, Index count, uint64_t low, uint64_t span, uint64_t* cells
) noexcept nogil:
    if size == 8:
        return extend_cells(<uint64_t*>labels, count, low, span, cells)
    if size == 4:
        return extend_cells(<uint32_t*>labels, count, low, span, cells)
    if size == 2:
        return extend_cells(<uint16_t*>labels, count, low, span, cells)
    return extend_cells(<uint8_t*>labels, count, low, span, cells)


def count_pairs(
    cnp.ndarray x not None, x_low, cnp.ndarray y not None, y_low, int64_t[:, ::1] table not None
):
    """Count each (x - x_low, y - y_low) in the table, or return False if one lies outside it.

    x and y are contiguous native integers of one length.
    """
    cdef uint64_t cells[BATCH]
    cdef uint64_t x_first = x_low % 2**64, y_first = y_low % 2**64
    cdef Index x_size = cnp.PyArray_ITEMSIZE(x), y_size = cnp.PyArray_ITEMSIZE(y)
    cdef Index left = cnp.PyArray_SIZE(x), count, i
    cdef char* xs = cnp.PyArray_BYTES(x)
    cdef char* ys = cnp.PyArray_BYTES(y)
    cdef int64_t* counts = &table[0, 0]
    with nogil:
        while left:
            count = min(left, <Index>BATCH)
            memset(cells, 0, sizeof(cells))
            if not (
                extend_by(xs, x_size, count, x_first, table.shape[0], cells)
                and extend_by(ys, y_size, count, y_first, table.shape[1], cells)
            ):
                break
            for i in range(count):
                counts[cells[i]] += 1
            xs, ys, left = xs + count * x_size, ys + count * y_size, left - count
    return left == 0


def count_row_pairs(
    const int32_t[:, ::1] x not None, const int32_t[:, ::1] y not None,
    int32_t[:, :, :, :] tables not None,
):
    """Fill the contiguous table of every pair of rows. The codes are private, and in range."""
    cdef Index side = tables.shape[2], i, j, k
    cdef int32_t* table
    with nogil:
        for i in range(x.shape[0]):
            for j in range(y.shape[0]):
                table = &tables[i, j, 0, 0]
                memset(table, 0, side * side * sizeof(int32_t))
                for k in range(x.shape[1]):
                    table[x[i, k] * side + y[j, k]] += 1


@cython.final
cdef class Tables(Sink):
    """Takes counts between rows (i, a) and (j, b), and writes them to tables[i, j, a, b]."""

    cdef int32_t[:, :, :, ::1] tables

    def __cinit__(self, tables not None):
        self.tables = tables

    cdef int add(self, Block* block) noexcept nogil:
        cdef Index side = self.tables.shape[2], r, i, b, c
        cdef int32_t* source
        cdef int32_t* target
        for r in range(block.rows):
            i, source = block.first_row + r, <int32_t*>(block.values + r * block.stride)
            b = block.first_column % side
            target = &self.tables[i // side, block.first_column // side, i % side, 0]
            for c in range(block.columns):
                target[b] = source[c]
                b += 1
                if b == side:
                    b, target = 0, target + side * side
        return 0
