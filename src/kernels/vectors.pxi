# The vector types, told to Cython as numbers so that operators compile to vector code.
#
# A `V*` points at elements of V's type: `p[0]` loads a whole vector from there, and `at(p, i)`
# moves on by i elements. A comparison gives a mask, which must be passed straight to `choose` or
# `where` and combined with `&` and `|`: Cython would store it in an int.

cdef extern from "vector.h" nogil:
    ctypedef double f64v
    ctypedef float f32v
    ctypedef int i32v
    enum:
        TILE_VECTORS
        BIT_CHUNK
        COUNTS_NIBBLES
        BYTE_RANGE
        BYTE_FIELDS
        BYTE_CHUNK

    f64v vabs "abs_f64"(f64v)
    f32v vabs "abs_f32"(f32v)
    f64v binade "binade_f64"(f64v)
    f32v binade "binade_f32"(f32v)
    f64v vmin "min_f64"(f64v, f64v)
    f32v vmin "min_f32"(f32v, f32v)
    i32v vmin "min_i32"(i32v, i32v)
    f64v vmax "max_f64"(f64v, f64v)
    f32v vmax "max_f32"(f32v, f32v)
    i32v vmax "max_i32"(i32v, i32v)
    f64v vsqrt "sqrt_f64"(f64v)
    f32v vsqrt "sqrt_f32"(f32v)
    f64v vfma "fma_f64"(f64v, f64v, f64v)
    f32v vfma "fma_f32"(f32v, f32v, f32v)
    f64v add_product "add_product_f64"(f64v, f64v, f64v)
    f32v add_product "add_product_f32"(f32v, f32v, f32v)
    f64v vscale "scale_f64"(f64v, f64v)
    f32v vscale "scale_f32"(f32v, f32v)
    f64v choose "choose_f64"(bint mask, f64v yes, f64v no)
    f32v choose "choose_f32"(bint mask, f32v yes, f32v no)
    f64v vzip "zip_f64"(f64v, f64v, int half, int round)
    f32v vzip "zip_f32"(f32v, f32v, int half, int round)
    i32v vzip "zip_i32"(i32v, i32v, int half, int round)
    f64v load_first "load_first_f64"(f64v*, int)
    f32v load_first "load_first_f32"(f32v*, int)
    i32v load_first "load_first_i32"(i32v*, int)
    void store_first "store_first_f64"(f64v*, int, f64v)
    void store_first "store_first_f32"(f32v*, int, f32v)
    void store_first "store_first_i32"(i32v*, int, i32v)
    unsigned where "LANES_WHERE"(bint mask)
    int lowest_bit(unsigned)
    void prefetch "PREFETCH"(void*)
    f64v splat_f64(double)
    f32v splat_f32(float)
    i32v splat_i32(int32_t)
    f64v counts_f64(void*)
    f32v counts_f32(void*)
    f64v exponent_f64(f64v)
    f64v mantissa_f64(f64v)
    f64v by_exponent(double*, f64v)
    i32v add_bits(i32v, i32v)
    i32v add_nibbles(i32v, i32v)
    i32v bit_total(i32v)
    i32v byte_dot(i32v, i32v, i32v)
    i32v byte_total(i32v)

ctypedef fused Real:
    f64v
    f32v

ctypedef fused Lanes:
    f64v
    f32v
    i32v

ctypedef Py_ssize_t Index

cdef enum:
    MOST_LANES = 16
    LOOK_AHEAD = 8192  # bytes; what is prefetched this far ahead arrives in time

cdef int32_t LANE_BITS[MOST_LANES]
LANE_BITS = [1 << lane for lane in range(MOST_LANES)]


cdef inline Index item_size(Lanes* p) noexcept nogil:
    return 8 if Lanes is f64v else 4


cdef inline Index lanes(Lanes* p) noexcept nogil:
    return <Index>sizeof(Lanes) // item_size(p)


cdef inline Lanes* at(Lanes* p, Index i) noexcept nogil:
    return <Lanes*>(<char*>p + i * item_size(p))


cdef inline double get(Lanes* p, Index i) noexcept nogil:
    if Lanes is f64v:
        return (<double*>p)[i]
    elif Lanes is f32v:
        return (<float*>p)[i]
    else:
        return (<int32_t*>p)[i]


cdef inline void put(Real* p, Index i, double value) noexcept nogil:
    if Real is f64v:
        (<double*>p)[i] = value
    else:
        (<float*>p)[i] = <float>value


cdef inline Lanes splat(Lanes* p, Index i) noexcept nogil:
    """Element i in every lane."""
    if Lanes is f64v:
        return splat_f64((<double*>p)[i])
    elif Lanes is f32v:
        return splat_f32((<float*>p)[i])
    else:
        return splat_i32((<int32_t*>p)[i])


cdef inline Lanes like(Lanes* p, double value) noexcept nogil:
    """A vector of p's type with `value` in every lane."""
    if Lanes is f64v:
        return splat_f64(value)
    elif Lanes is f32v:
        return splat_f32(<float>value)
    else:
        return splat_i32(<int32_t>value)


cdef inline Lanes load(Lanes* p, Index i, Index end) noexcept nogil:
    """The vector that starts at element i, with zeros from element `end` on."""
    if i + lanes(p) <= end:
        return at(p, i)[0]
    return load_first(at(p, i), <int>(end - i))


cdef inline void store(Lanes* p, Index i, Index end, Lanes v) noexcept nogil:
    if i + lanes(p) <= end:
        at(p, i)[0] = v
    else:
        store_first(at(p, i), <int>(end - i), v)


cdef inline void prefetch_run(char* start, Index size) noexcept nogil:
    cdef Index line
    for line in range((size + 63) // 64):
        prefetch(start + 64 * line)


cdef inline unsigned first_lanes(Index count) noexcept nogil:
    """The bits of `where` that belong to the first `count` lanes."""
    return (1u << min(count, <Index>MOST_LANES)) - 1


cdef inline Real lanes_in(Real* p, unsigned bits) noexcept nogil:
    """The reverse of `where`: a vector that is positive in those lanes, and 0 in the others."""
    cdef i32v chosen = splat_i32(bits) & (<i32v*>LANE_BITS)[0]
    if Real is f64v:
        return counts_f64(&chosen)
    else:
        return counts_f32(&chosen)


cdef inline Index round_up(Index count, Index multiple) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple


cdef inline void transpose_square(Lanes* square) noexcept nogil:
    """Transpose as many vectors as there are lanes, by repeated perfect shuffles."""
    cdef Lanes shuffled[MOST_LANES]
    cdef Index half = lanes(square) // 2, i, doubling
    for doubling in range(4):
        if 1 << doubling < lanes(square):
            for i in range(half):
                shuffled[2 * i] = vzip(square[i], square[half + i], 0, doubling)
                shuffled[2 * i + 1] = vzip(square[i], square[half + i], 1, doubling)
            for i in range(half):
                square[2 * i] = shuffled[2 * i]
                square[2 * i + 1] = shuffled[2 * i + 1]
