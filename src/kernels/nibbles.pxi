# A CPU that counts bits by looking up nibbles spends a quarter of its time on cutting bytes in two.
# Where a row is in many pairs, that is done once: it becomes its low nibbles, then its high ones.

cdef enum:
    SPLITTING_PAYS = 48  # pairs for each row


cdef inline bint splitting_pays(Recipe* recipe, Index pairs) noexcept nogil:
    return (
        COUNTS_NIBBLES and pairs >= SPLITTING_PAYS
        and recipe.n_passes == 1 and counts_bits(recipe.passes[0].step)
    )


cdef Recipe on_nibbles(Recipe r) noexcept nogil:
    r.splits = True
    r.width = r.prepared_width = r.packed_stop = r.length = r.passes[0].length = 2 * r.width
    r.passes[0].step = COMMON_NIBBLES if r.passes[0].step == COMMON_BITS else DIFFERENT_NIBBLES
    return r


cdef Rows split(Rows rows, Index words, uint32_t* out) noexcept nogil:
    cdef Index i, k
    cdef uint32_t* row
    for i in range(rows.count):
        row = <uint32_t*>(rows.data + i * rows.stride)
        for k in range(words):
            out[2 * i * words + k] = row[k] & 0x0f0f0f0f
            out[(2 * i + 1) * words + k] = row[k] >> 4 & 0x0f0f0f0f
    return Rows(<char*>out, 8 * words, rows.count, rows.stats)
