# Between a condensed vector and its square matrix. Values are moved as integers of their size.

ctypedef fused Item:
    int64_t
    int32_t
    int16_t
    int8_t


cdef void expand_rows(
    Item* condensed, Item* square, Index side, Index first, Index last
) noexcept nogil:
    cdef Index top = first, bottom, left, i, j
    while top < last:
        # Below the diagonal the source is read across its rows, so go in squares that fit L1.
        bottom = min(top + 64, last)
        for left in range(0, bottom, 32):
            for i in range(top, bottom):
                for j in range(left, min(left + 32, i)):
                    square[i * side + j] = condensed[condensed_row(side, j) + i]
        for i in range(top, bottom):
            square[i * side + i] = 0
            memcpy(
                square + i * side + i + 1, condensed + (condensed_row(side, i) + i + 1),
                (side - i - 1) * sizeof(Item),
            )
        top = bottom


def expand(cnp.ndarray condensed not None, cnp.ndarray square not None, Index first, Index last):
    """Fill some rows of the square. Both are contiguous, with items of 1, 2, 4 or 8 bytes."""
    cdef Index side = cnp.PyArray_DIM(square, 0), size = cnp.PyArray_ITEMSIZE(square)
    cdef void* source = cnp.PyArray_DATA(condensed)
    cdef void* target = cnp.PyArray_DATA(square)
    with nogil:
        if size == 8:
            expand_rows(<int64_t*>source, <int64_t*>target, side, first, last)
        elif size == 4:
            expand_rows(<int32_t*>source, <int32_t*>target, side, first, last)
        elif size == 2:
            expand_rows(<int16_t*>source, <int16_t*>target, side, first, last)
        else:
            expand_rows(<int8_t*>source, <int8_t*>target, side, first, last)


def condense(cnp.ndarray square not None, cnp.ndarray condensed not None, Index first, Index last):
    """Copy the part of some rows above the diagonal. Both are contiguous."""
    cdef Index side = cnp.PyArray_DIM(square, 0), size = cnp.PyArray_ITEMSIZE(square), i
    cdef char* source = cnp.PyArray_BYTES(square)
    cdef char* target = cnp.PyArray_BYTES(condensed)
    with nogil:
        for i in range(first, last):
            memcpy(
                target + (condensed_row(side, i) + i + 1) * size,
                source + (i * side + i + 1) * size, (side - i - 1) * size,
            )
