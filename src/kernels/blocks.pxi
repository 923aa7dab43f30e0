# Blocks of finished values, and the sinks that take them.

cdef struct Block:
    char* values  # each row may be read up to the end of its last vector
    Kind kind
    Index stride  # in bytes
    Index rows, columns
    Index first_row, first_column  # the place in the whole matrix


cdef class Sink:
    """Takes blocks of finished values, and knows nothing of the metric."""

    cdef bint selects  # it is a Selection

    cdef void lend(self, Block* block) noexcept nogil:
        """May point a block that is about to be filled at its final place, to save a copy."""

    cdef int add(self, Block* block) noexcept nogil:
        """Return -1 to end the run."""
        return 0


ctypedef fused Value:
    double
    float
    int32_t


cdef inline void cast_rows(
    Value* values, Index stride, Stored* out, Index out_stride, Index rows, Index columns
) noexcept nogil:
    cdef Index spacing = out_stride // <Index>sizeof(Stored), i
    if columns == 1:
        cast_patch(values, stride, 0, rows, 1, out, spacing)
        return
    for i in range(rows):
        if i + 1 < rows:
            prefetch_run(<char*>(out + spacing), columns * sizeof(Stored) // 64 * 64)
        cast_patch(<Value*>(<char*>values + i * stride), 0, sizeof(Value), 1, columns, out, 0)
        out += spacing


cdef void cast_from(
    Value* values, Block* block, char* out, Index out_stride, bint floating, Index size
) noexcept nogil:
    cdef Index stride = block.stride, rows = block.rows, columns = block.columns
    if floating and size == 8:
        cast_rows(values, stride, <double*>out, out_stride, rows, columns)
    elif floating:
        cast_rows(values, stride, <float*>out, out_stride, rows, columns)
    elif size == 4:
        cast_rows(values, stride, <int32_t*>out, out_stride, rows, columns)
    elif Value is int32_t:
        if size == 8:
            cast_rows(values, stride, <int64_t*>out, out_stride, rows, columns)
        elif size == 2:
            cast_rows(values, stride, <int16_t*>out, out_stride, rows, columns)
        else:
            cast_rows(values, stride, <int8_t*>out, out_stride, rows, columns)


cdef void cast_block(
    Block* block, char* out, Index out_stride, bint floating, Index size
) noexcept nogil:
    """Write a block as numbers of `size` bytes. Counts fit, so signed and unsigned are alike."""
    if block.kind == F64:
        cast_from(<double*>block.values, block, out, out_stride, floating, size)
    elif block.kind == F32:
        cast_from(<float*>block.values, block, out, out_stride, floating, size)
    else:
        cast_from(<int32_t*>block.values, block, out, out_stride, floating, size)


cdef inline Block from_column(Block block, Index column) noexcept nogil:
    """The part of a block at and after a column of the whole matrix."""
    cdef Index skipped = max(0, min(column - block.first_column, block.columns))
    block.values += skipped * kind_size(block.kind)
    block.first_column += skipped
    block.columns -= skipped
    return block


cdef inline Block one_row(Block block, Index i) noexcept nogil:
    block.values += i * block.stride
    block.first_row += i
    block.rows = 1
    return block


cdef Block transposed(Block* block, Lanes* out) noexcept nogil:
    cdef Index width = lanes(out), stride = round_up(block.rows, width) // width, i, j, r
    cdef Lanes square[MOST_LANES]
    cdef char* values = block.values
    cdef Index last = block.rows - 1, source_stride = block.stride
    for j in range((block.columns + width - 1) // width):
        for i in range(stride):
            for r in range(width):
                square[r] = (<Lanes*>(values + min(i * width + r, last) * source_stride))[j]
            transpose_square(square)
            for r in range(width):
                out[(j * width + r) * stride + i] = square[r]
    return Block(
        <char*>out, block.kind, stride * sizeof(Lanes), block.columns, block.rows,
        block.first_column, block.first_row,
    )


cdef inline Block transpose(Block* block, void* out) noexcept nogil:
    if block.kind == F64:
        return transposed(block, <f64v*>out)
    return transposed(block, <i32v*>out)
