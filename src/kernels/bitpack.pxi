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


def pack_bits(const uint8_t[:, ::1] rows not None, uint8_t mask, uint32_t[:, :] words not None):
    """Fill rows of words with a bit for each byte: whether it shares a bit with the mask."""
    cdef Index length = rows.shape[1], whole = length // 32, rest = length % 32, i, k
    cdef uint64_t masks = mask * EACH_BYTE
    cdef const uint8_t* tail
    cdef uint8_t spare[32]
    memset(spare, 0, sizeof(spare))
    memset(spare, 1, rest)
    cdef uint32_t wanted = packed_word(spare, EACH_BYTE, 4)  # of a last word, which reads on
    with nogil:
        for i in range(rows.shape[0]):
            for k in range(whole):
                words[i, k] = packed_word(&rows[i, 32 * k], masks, 4)
            if rest:
                tail = &rows[i, 32 * whole]
                if (rows.shape[0] - 1 - i) * length < 32:  # reading on would leave the array
                    tail = <uint8_t*>memcpy(spare, tail, rest)
                words[i, whole] = wanted & (
                    packed_word(tail, masks, 1) if rest <= 8 else packed_word(tail, masks, 4)
                )
