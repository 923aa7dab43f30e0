# Rows become lanes. Y is packed into panels, each of as many rows as a tile has columns:
#
#     panel[k * TILE_VECTORS + v] = feature k of its rows v * lanes ... v * lanes + lanes - 1

cpdef enum:
    SHORT_ROW = 24    # up to this width, rows are prepared and paired with a lane for each
    ACROSS_ROOM = 48  # the vectors that such rows fill once prepared, in whole squares


cdef inline Lanes* vector_of(Lanes* panels, Index panel_stride, Index v) noexcept nogil:
    """Feature 0 of the v-th vector of rows. The stride is in features."""
    return panels + (v - v % TILE_VECTORS) * panel_stride + v % TILE_VECTORS


cdef inline void load_square(
    char* rows, Index stride, Index count, Index length, Lanes* square
) noexcept nogil:
    """square[k] = feature k of the rows. Spare lanes repeat the last row."""
    cdef Index r
    for r in range(lanes(square)):
        square[r] = load(<Lanes*>(rows + min(r, count - 1) * stride), 0, length)
    transpose_square(square)


cdef inline void pack_square(
    char* rows, Index stride, Index count, Index k, Index length, Lanes* panel, Index spacing,
    Index ahead,
) noexcept nogil:
    cdef Lanes square[MOST_LANES]
    cdef Index r
    # Rows to come are read in address order, which keeps memory streaming.
    prefetch_run(rows + ahead + k * sizeof(Lanes), lanes(panel) * sizeof(Lanes))
    load_square(rows + k * item_size(panel), stride, count, length, square)
    for r in range(lanes(panel)):
        panel[(k + r) * spacing] = square[r]


cdef inline void pack_vector(
    char* rows, Index stride, Index count, Index length, Lanes* panel, Index spacing, Index ahead
) noexcept nogil:
    cdef Index width = lanes(panel), k = 0
    if stride == item_size(panel) and length == 1 and count >= width:  # one column is a vector
        panel[0] = (<Lanes*>rows)[0]
        return
    # Where further rows follow, a last square may read on: what it finds fills unused features.
    cdef bint reads_on = (count - width) * stride >= <Index>sizeof(Lanes)
    cdef Index whole = length if reads_on else length - width + 1
    while k < whole and count >= width:
        pack_square(rows, stride, width, k, width, panel, spacing, ahead)
        k += width
    while k < length:
        pack_square(rows, stride, count, k, length - k, panel, spacing, ahead)
        k += width


cdef void pack(
    char* rows, Index stride, Index count, Index length, Lanes* panels, Index panel_stride,
    Index ahead,
) noexcept nogil:
    """Fill panels, whose length is rounded up to whole squares. Spare lanes repeat the last row."""
    cdef Index width = lanes(panels), v
    for v in range((count + width - 1) // width):
        pack_vector(
            rows + v * width * stride, stride, count - v * width, length,
            vector_of(panels, panel_stride, v), TILE_VECTORS, ahead,
        )


cdef void gather(Rows* rows, Index first, Index length, Lanes* out) noexcept nogil:
    """out[k] = feature k of the short rows from `first` on. Spare lanes repeat the last row."""
    pack_vector(
        rows.data + first * rows.stride, rows.stride, rows.count - first, length, out, 1, LOOK_AHEAD
    )


cdef inline void scatter(Lanes* features, Index count, Index length, Lanes* out) noexcept nogil:
    """The reverse of `gather`, into `count` contiguous rows."""
    cdef Lanes square[MOST_LANES]
    cdef Index k = 0, r
    if length == 1:
        store(out, 0, count, features[0])
        return
    while k < length:
        for r in range(lanes(out)):
            square[r] = features[min(k + r, length - 1)]
        transpose_square(square)
        for r in range(lanes(out)):
            if r < count:
                store(at(out, r * length), k, length, square[r])
        k += lanes(out)
