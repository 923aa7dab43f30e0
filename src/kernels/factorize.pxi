# Numbers the distinct items of a vector in order of appearance, with a hash table and no sort.
# Items are compared as bytes: the caller merges those that are equal in value, such as 0 and -0.

cdef struct Slot:
    uint64_t key  # the item itself if it has up to 8 bytes, else its hash
    Index code    # one more than the item's number; 0 in an empty slot

cdef uint64_t GOLDEN = 0x9e3779b97f4a7c15u  # 2^64 over the golden ratio, which spreads keys evenly


cdef inline uint64_t key_of(char* item, Index size) noexcept nogil:
    cdef uint64_t key = 0
    cdef uint32_t word
    cdef Index k
    if size == 1 or size == 2 or size == 4 or size == 8:
        memcpy(&key, item, size)
        return key
    for k in range(size // 4):
        memcpy(&word, item + 4 * k, 4)
        key = (key ^ (key >> 29) ^ word) * GOLDEN
    for k in range(size - size % 4, size):
        key = (key ^ (key >> 29) ^ <uint8_t>item[k]) * GOLDEN
    return key


cdef inline Index home(uint64_t key, int bits) noexcept nogil:
    return <Index>((key ^ (key >> 32)) * GOLDEN >> (64 - bits))


cdef Slot* grown(Slot* old, int bits) noexcept nogil:
    """A table of 2^bits slots in place of one with a quarter as many; NULL if memory is short."""
    cdef Index slots = <Index>1 << bits, i, place
    cdef Slot* table = <Slot*>PyMem_RawCalloc(slots, sizeof(Slot))
    for i in range(slots // 4 if old != NULL and table != NULL else 0):
        if old[i].code:
            place = home(old[i].key, bits)
            while table[place].code:
                place = (place + 1) & (slots - 1)
            table[place] = old[i]
    PyMem_RawFree(old)
    return table


cdef inline Index number_items(
    char* items, Index size, Index count, int32_t* codes, int32_t* firsts
) noexcept nogil:
    cdef bint hashed = not (size == 1 or size == 2 or size == 4 or size == 8)
    cdef int bits = 10
    cdef Slot* table = grown(NULL, bits)
    cdef Index found = 0, i, place
    cdef uint64_t key
    for i in range(count):
        if table == NULL:
            break
        key = key_of(items + i * size, size)
        place = home(key, bits)
        while table[place].code and (
            table[place].key != key
            or hashed
            and memcmp(items + i * size, items + firsts[table[place].code - 1] * size, size)
        ):
            place = (place + 1) & ((<Index>1 << bits) - 1)
        if table[place].code:
            codes[i] = <int32_t>(table[place].code - 1)
            continue
        codes[i], firsts[found] = <int32_t>found, <int32_t>i
        found += 1
        table[place] = Slot(key, found)
        if found >> (bits - 2):
            bits += 2
            table = grown(table, bits)
    PyMem_RawFree(table)
    return -1 if table == NULL else found


def factorize(cnp.ndarray items not None):
    """The distinct items and each item's int32 code, for under 2^31 contiguous plain items."""
    cdef Index count = cnp.PyArray_SIZE(items), size = cnp.PyArray_ITEMSIZE(items), found
    cdef cnp.ndarray codes = vector_of_type(count, cnp.NPY_INT32)
    cdef cnp.ndarray firsts = vector_of_type(count, cnp.NPY_INT32)
    cdef char* data = cnp.PyArray_BYTES(items)
    cdef int32_t* numbers = <int32_t*>cnp.PyArray_DATA(codes)
    cdef int32_t* places = <int32_t*>cnp.PyArray_DATA(firsts)
    with nogil:
        if size == 8:
            found = number_items(data, 8, count, numbers, places)
        elif size == 4:
            found = number_items(data, 4, count, numbers, places)
        elif size == 1:
            found = number_items(data, 1, count, numbers, places)
        else:
            found = number_items(data, size, count, numbers, places)
    if found < 0:
        raise MemoryError("no memory for the table of distinct labels")
    return items.take(firsts[:found]), codes


def renumber(codes, order):
    """Each code's place in the order of the codes, and how many have each place."""
    cdef cnp.ndarray given = plain(codes, cnp.NPY_INT32, 1), ranked = plain(order, cnp.NPY_INTP, 1)
    cdef Index count = cnp.PyArray_SIZE(given), kinds = cnp.PyArray_SIZE(ranked), i
    cdef cnp.ndarray table = vector_of_type(kinds, cnp.NPY_INT32)
    cdef cnp.ndarray out = vector_of_type(count, cnp.NPY_INT32)
    cdef cnp.ndarray sizes = vector_of_type(kinds, cnp.NPY_INT64)
    cdef int32_t* places = <int32_t*>cnp.PyArray_DATA(table)
    cdef int32_t* old = <int32_t*>cnp.PyArray_DATA(given)
    cdef int32_t* new = <int32_t*>cnp.PyArray_DATA(out)
    cdef int64_t* counts = <int64_t*>cnp.PyArray_DATA(sizes)
    for i in range(kinds):
        places[(<Index*>cnp.PyArray_DATA(ranked))[i]], counts[i] = i, 0
    with nogil:
        for i in range(count):
            new[i] = places[old[i]]
            counts[new[i]] += 1
    return out, sizes
