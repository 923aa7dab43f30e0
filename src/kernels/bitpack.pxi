# Bytes to bits, eight at a time, in np.packbits' order.

cdef uint64_t EACH_BYTE = 0x0101010101010101u


cdef inline uint32_t gathered_bits(uint64_t eight) noexcept nogil:
    """A bit for each byte that is not 0. The multiplication moves byte i's to place 63 - i."""
    cdef uint64_t low = 0x7f * EACH_BYTE
    eight = (((eight & low) + low) | eight) >> 7 & EACH_BYTE
    return <uint32_t>(eight * 0x8040201008040201u >> 56)


cdef inline uint32_t packed_word(const uint8_t* row, uint64_t mask, int eights) noexcept nogil:
    cdef uint32_t word = 0
    cdef uint64_t eight
    cdef Index k
    for k in range(eights):
        memcpy(&eight, row + 8 * k, 8)
        word |= gathered_bits(eight & mask) << 8 * k
    return word


cpdef pack_bits(cnp.ndarray flags, uint8_t mask, cnp.ndarray words):
    """Fill rows of words with a bit for each byte: whether it shares a bit with the mask."""
    flags = plain(flags, cnp.PyArray_TYPE(flags), 2)
    cdef Rows out = rows_of(words)
    cdef Index step = cnp.PyArray_STRIDE(words, 1), length = cnp.PyArray_DIM(flags, 1)
    cdef Index whole = length // 32, rest = length % 32, i, k
    cdef uint64_t masks = mask * EACH_BYTE
    cdef uint8_t* row = <uint8_t*>cnp.PyArray_DATA(flags)
    cdef uint8_t* tail
    cdef uint8_t spare[32]
    memset(spare, 0, sizeof(spare))
    memset(spare, 1, rest)
    cdef uint32_t wanted = packed_word(spare, EACH_BYTE, 4)  # of a last word, which reads on
    with nogil:
        for i in range(out.count):
            for k in range(whole):
                (<uint32_t*>(out.data + k * step))[0] = packed_word(row + 32 * k, masks, 4)
            if rest:
                tail = row + 32 * whole
                if (out.count - 1 - i) * length < 32:  # reading on would leave the array
                    tail = <uint8_t*>memcpy(spare, tail, rest)
                (<uint32_t*>(out.data + whole * step))[0] = wanted & (
                    packed_word(tail, masks, 1) if rest <= 8 else packed_word(tail, masks, 4)
                )
            row, out.data = row + length, out.data + out.stride
