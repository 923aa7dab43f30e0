# Loops that do nothing but keep one kind of execution unit busy.

from libc.stdint cimport int32_t

include "../src/kernels/vectors.pxi"


def multiply_adds(Index rounds, double seed):
    """Gives the float64 operations done, and a number that depends on them all."""
    cdef f64v acc[12]
    cdef f64v factor = splat_f64(seed), total = splat_f64(0)
    cdef Index i, _
    with nogil:
        for i in range(12):
            acc[i] = splat_f64(seed + i)
        for _ in range(rounds):
            for i in range(12):
                acc[i] = vfma(acc[i], factor, factor)
        for i in range(12):
            total = total + acc[i]
    return 24 * rounds * lanes(acc), get(&total, 0)


def popcounts(Index rounds, int seed):
    """Gives the bits compared and counted, as in a Hamming distance on rows that are cut up."""
    cdef i32v acc[8]
    cdef i32v words[8]
    cdef i32v other = splat_i32(seed), total = splat_i32(0)
    cdef Index i, _
    with nogil:
        for i in range(8):
            acc[i] = words[i] = splat_i32(seed * <int>i)
        for _ in range(rounds):
            other = other + words[1]
            for i in range(8):
                acc[i] = add_nibbles(acc[i], words[i] ^ other)
        for i in range(8):
            total = total + acc[i]
    return 8 * (16 if COUNTS_NIBBLES else 32) * rounds * lanes(acc), get(&total, 0)
