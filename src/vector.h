/* Vector primitives: the only place that knows an instruction set.
 *
 * f64v, f32v and i32v are one register of doubles, floats and 32-bit words. They may be loaded
 * from any element boundary, and C's arithmetic and comparison operators work lane by lane.
 * Without vector extensions (or with FASTMETRIC_PLAIN_C) a vector is a single number.
 *
 * On every branch, min(a, b) is `a < b ? a : b` and max(a, b) is `a > b ? a : b`: when either
 * is NaN the second operand wins. The kernels rely on it.
 */
#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__) && !defined(FASTMETRIC_PLAIN_C)
#define PRIMITIVE static inline __attribute__((always_inline))

/* A register tile is up to 6 rows by TILE_VECTORS vectors: what the register file holds. */
#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define TILE_VECTORS 4
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define TILE_VECTORS 2
#define X86(name) _mm256_##name
#elif defined(__SSE2__)
#include <emmintrin.h>
#define VECTOR_BYTES 16
#define TILE_VECTORS 2
#define X86(name) _mm_##name
#elif defined(__aarch64__)
#include <arm_neon.h>
#define VECTOR_BYTES 16
#define TILE_VECTORS 4
#else
#define VECTOR_BYTES 16
#define TILE_VECTORS 2
#endif

#define VECTOR(element) __attribute__((vector_size(VECTOR_BYTES), aligned(element), may_alias))
typedef double f64v VECTOR(8);
typedef float f32v VECTOR(4);
typedef int32_t i32v VECTOR(4);
typedef uint32_t u32v VECTOR(4);
typedef uint64_t u64v VECTOR(8);
typedef long long word_bits VECTOR(4); /* what the x86 integer intrinsics take */
typedef int32_t half_i32v __attribute__((vector_size(VECTOR_BYTES / 2), aligned(4), may_alias));

#define AS(type, bits_type, v) ((type)(v))
#define CONVERT(type, v) __builtin_convertvector(v, type)
#define SPLAT(type, x) ((x) - (type){0})
#define CHOOSE(mask, yes, no) __extension__({                                                  \
    __auto_type mask_ = (mask);                                                                \
    (__typeof__(yes))((mask_ & (__typeof__(mask_))(yes)) | (~mask_ & (__typeof__(mask_))(no))); })
#define LANES_WHERE(mask) (sizeof((mask)[0]) == 8 ? signs_f64((f64v)(mask)) : signs_f32((f32v)(mask)))
#define PREFETCH(address) __builtin_prefetch(address)
#define lowest_bit(bits) __builtin_ctz(bits)

/* Lane numbers that interleave two vectors of 2, 4, 8 or 16 lanes, starting at lane i. */
#define ZIP2(i, n) i, i + n
#define ZIP4(i, n) ZIP2(i, n), ZIP2(i + 1, n)
#define ZIP8(i, n) ZIP4(i, n), ZIP4(i + 2, n)
#define ZIP16(i, n) ZIP8(i, n), ZIP8(i + 4, n)
#ifdef __clang__
#define SHUFFLE(a, b, numbers, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, numbers, ...) __builtin_shuffle(a, b, (numbers){__VA_ARGS__})
#endif

/* One round of a transposition. AVX2 has no one instruction that interleaves whole vectors, so
 * its first round pairs their halves, and the later ones interleave within the halves. */
#if VECTOR_BYTES == 64
#define zip_f64(a, b, half, round) SHUFFLE(a, b, u64v, ZIP8(4 * half, 8))
#define zip_f32(a, b, half, round) SHUFFLE(a, b, u32v, ZIP16(8 * half, 16))
#elif VECTOR_BYTES == 32
#define HALVES(a, b, half) \
    (__typeof__(a))_mm256_permute2f128_pd((f64v)(a), (f64v)(b), 0x20 + 0x11 * half)
#define zip_f64(a, b, half, round) \
    (round ? SHUFFLE(a, b, u64v, ZIP2(half, 4), ZIP2(2 + half, 4)) : HALVES(a, b, half))
#define zip_f32(a, b, half, round) \
    (round ? SHUFFLE(a, b, u32v, ZIP4(2 * half, 8), ZIP4(4 + 2 * half, 8)) : HALVES(a, b, half))
#else
#define zip_f64(a, b, half, round) SHUFFLE(a, b, u64v, ZIP2(half, 2))
#define zip_f32(a, b, half, round) SHUFFLE(a, b, u32v, ZIP4(2 * half, 4))
#endif

/* Bit k of the result is the sign of lane k. */
#if defined(__AVX512F__)
PRIMITIVE unsigned signs_f64(f64v v) { return _mm512_movepi64_mask((word_bits)v); }
PRIMITIVE unsigned signs_f32(f32v v) { return _mm512_movepi32_mask((word_bits)v); }
#elif defined(X86)
PRIMITIVE unsigned signs_f64(f64v v) { return X86(movemask_pd)(v); }
PRIMITIVE unsigned signs_f32(f32v v) { return X86(movemask_ps)(v); }
#else
PRIMITIVE unsigned signs_f64(f64v v) { u64v s = (u64v)v >> 63 << (u64v){0, 1}; return s[0] + s[1]; }
PRIMITIVE unsigned signs_f32(f32v v) {
    u32v s = (u32v)v >> 31 << (u32v){0, 1, 2, 3};
    return s[0] + s[1] + s[2] + s[3];
}
#endif

#else /* plain C */
#define PRIMITIVE static inline
#define VECTOR_BYTES 0
#define TILE_VECTORS 2
typedef double f64v;
typedef float f32v;
typedef int32_t i32v, half_i32v;
typedef uint32_t u32v;
typedef uint64_t u64v;
#define AS(type, source_type, v) (((union { source_type from; type to; }){v}).to)
#define CONVERT(type, v) ((type)(v))
#define SPLAT(type, x) (x)
#define CHOOSE(mask, yes, no) ((mask) ? (yes) : (no))
#define LANES_WHERE(mask) ((unsigned)(mask))
#define PREFETCH(address) ((void)0)
#define lowest_bit(bits) 0
#define zip_f64(a, b, half, round) (a)
#define zip_f32(a, b, half, round) (a)
#endif

/* Cython overloads a name only over distinct C names. */
#define choose_f64 CHOOSE
#define choose_f32 CHOOSE
#define zip_i32 zip_f32

PRIMITIVE f64v splat_f64(double x) { return SPLAT(f64v, x); }
PRIMITIVE f32v splat_f32(float x) { return SPLAT(f32v, x); }
PRIMITIVE i32v splat_i32(int32_t x) { return SPLAT(i32v, x); }
PRIMITIVE f64v abs_f64(f64v v) { return AS(f64v, u64v, AS(u64v, f64v, v) & (UINT64_MAX >> 1)); }
PRIMITIVE f32v abs_f32(f32v v) { return AS(f32v, u32v, AS(u32v, f32v, v) & (UINT32_MAX >> 1)); }

/* The greatest power of two that is at most |v|: 0 for a subnormal, and infinity for NaN. */
PRIMITIVE f64v binade_f64(f64v v) { return AS(f64v, u64v, AS(u64v, f64v, v) & 0x7ff0000000000000u); }
PRIMITIVE f32v binade_f32(f32v v) { return AS(f32v, u32v, AS(u32v, f32v, v) & 0x7f800000u); }

/* As many 32-bit integers as the result has lanes. */
PRIMITIVE f64v counts_f64(const void *p) { return CONVERT(f64v, *(const half_i32v *)p); }
PRIMITIVE f32v counts_f32(const void *p) { return CONVERT(f32v, *(const i32v *)p); }

#if VECTOR_BYTES >= 32
PRIMITIVE i32v min_i32(i32v a, i32v b) { return (i32v)X86(min_epi32)((word_bits)a, (word_bits)b); }
PRIMITIVE i32v max_i32(i32v a, i32v b) { return (i32v)X86(max_epi32)((word_bits)a, (word_bits)b); }
#else
PRIMITIVE i32v min_i32(i32v a, i32v b) { return CHOOSE(a < b, a, b); }
PRIMITIVE i32v max_i32(i32v a, i32v b) { return CHOOSE(a > b, a, b); }
#endif
#ifdef X86
PRIMITIVE f64v min_f64(f64v a, f64v b) { return X86(min_pd)(a, b); }
PRIMITIVE f32v min_f32(f32v a, f32v b) { return X86(min_ps)(a, b); }
PRIMITIVE f64v max_f64(f64v a, f64v b) { return X86(max_pd)(a, b); }
PRIMITIVE f32v max_f32(f32v a, f32v b) { return X86(max_ps)(a, b); }
PRIMITIVE f64v sqrt_f64(f64v v) { return X86(sqrt_pd)(v); }
PRIMITIVE f32v sqrt_f32(f32v v) { return X86(sqrt_ps)(v); }
#else
PRIMITIVE f64v min_f64(f64v a, f64v b) { return CHOOSE(a < b, a, b); }
PRIMITIVE f32v min_f32(f32v a, f32v b) { return CHOOSE(a < b, a, b); }
PRIMITIVE f64v max_f64(f64v a, f64v b) { return CHOOSE(a > b, a, b); }
PRIMITIVE f32v max_f32(f32v a, f32v b) { return CHOOSE(a > b, a, b); }
#if VECTOR_BYTES
PRIMITIVE f64v sqrt_f64(f64v v) { return (f64v){sqrt(v[0]), sqrt(v[1])}; }
PRIMITIVE f32v sqrt_f32(f32v v) { return (f32v){sqrtf(v[0]), sqrtf(v[1]), sqrtf(v[2]), sqrtf(v[3])}; }
#else
#define sqrt_f64 sqrt
#define sqrt_f32 sqrtf
#endif
#endif

/* a * b + c, fused where the tier has the instruction. The compiler never fuses by itself. */
#if VECTOR_BYTES && defined(__FMA__)
PRIMITIVE f64v fma_f64(f64v a, f64v b, f64v c) { return X86(fmadd_pd)(a, b, c); }
PRIMITIVE f32v fma_f32(f32v a, f32v b, f32v c) { return X86(fmadd_ps)(a, b, c); }
#elif VECTOR_BYTES && defined(__aarch64__)
PRIMITIVE f64v fma_f64(f64v a, f64v b, f64v c) { return vfmaq_f64(c, a, b); }
PRIMITIVE f32v fma_f32(f32v a, f32v b, f32v c) { return vfmaq_f32(c, a, b); }
#else
PRIMITIVE f64v fma_f64(f64v a, f64v b, f64v c) { return a * b + c; }
PRIMITIVE f32v fma_f32(f32v a, f32v b, f32v c) { return a * b + c; }
#endif

/* An instruction on a sum's own register. Left to choose, GCC copies a tile's sums on every feature. */
#define IN_PLACE(name, sum, a, b) __asm__(#name " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#if VECTOR_BYTES && defined(__FMA__)
PRIMITIVE f64v add_product_f64(f64v sum, f64v a, f64v b) { IN_PLACE(vfmadd231pd, sum, a, b); return sum; }
PRIMITIVE f32v add_product_f32(f32v sum, f32v a, f32v b) { IN_PLACE(vfmadd231ps, sum, a, b); return sum; }
#else
#define add_product_f64(sum, a, b) fma_f64(a, b, sum)
#define add_product_f32(sum, a, b) fma_f32(a, b, sum)
#endif

/* Read or write the first `words` 32-bit words of a vector, and no byte beyond them. */
#if VECTOR_BYTES == 64
#define LOAD_FIRST(type, p, words) ((type)_mm512_maskz_loadu_epi32((1u << (words)) - 1, p))
#define STORE_FIRST(p, words, v) _mm512_mask_storeu_epi32(p, (1u << (words)) - 1, (word_bits)v)
#elif VECTOR_BYTES == 32
#define FIRST(words) ((word_bits)((i32v){0, 1, 2, 3, 4, 5, 6, 7} < (int)(words)))
#define LOAD_FIRST(type, p, words) ((type)_mm256_maskload_epi32((const int *)(p), FIRST(words)))
#define STORE_FIRST(p, words, v) store_in_pieces((int32_t *)(p), words, (word_bits)v)
/* AMD's masked store takes tens of cycles. */
PRIMITIVE void store_in_pieces(int32_t *p, int words, word_bits v) {
    __m128i rest = _mm256_castsi256_si128(v);
    if (words & 4) _mm_storeu_si128((__m128i *)p, rest), p += 4, rest = _mm256_extracti128_si256(v, 1);
    if (words & 2) memcpy(p, &rest, 8), p += 2, rest = _mm_srli_si128(rest, 8);
    if (words & 1) memcpy(p, &rest, 4);
}
#else
#define LOAD_FIRST(type, p, words) (*(type *)memcpy((type[1]){0}, p, 4 * (words)))
#define STORE_FIRST(p, words, v) memcpy(p, &v, 4 * (words))
#endif
PRIMITIVE f64v load_first_f64(const f64v *p, int n) { return LOAD_FIRST(f64v, p, 2 * n); }
PRIMITIVE f32v load_first_f32(const f32v *p, int n) { return LOAD_FIRST(f32v, p, n); }
PRIMITIVE i32v load_first_i32(const i32v *p, int n) { return LOAD_FIRST(i32v, p, n); }
PRIMITIVE void store_first_f64(f64v *p, int n, f64v v) { STORE_FIRST(p, 2 * n, v); }
PRIMITIVE void store_first_f32(f32v *p, int n, f32v v) { STORE_FIRST(p, n, v); }
PRIMITIVE void store_first_i32(i32v *p, int n, i32v v) { STORE_FIRST(p, n, v); }

/* For a positive normal x, x = mantissa * 2^exponent with the mantissa in [sqrt 1/2, sqrt 2). */
#define ROOT_HALF 0x3fe6a09e667f3bcdu
PRIMITIVE u64v offset_bits(f64v x) { return AS(u64v, f64v, x) + (0x3ff0000000000000u - ROOT_HALF); }
PRIMITIVE f64v exponent_f64(f64v x) {
    return AS(f64v, u64v, offset_bits(x) >> 52 | 0x4330000000000000u) - (0x1p52 + 1023);
}
PRIMITIVE f64v mantissa_f64(f64v x) {
    return AS(f64v, u64v, (offset_bits(x) & 0x000fffffffffffffu) + ROOT_HALF);
}

/* table[exponent + 1023] for any x without a sign bit. NaN reads entry 2047 or 2048. */
PRIMITIVE f64v by_exponent(const double *table, f64v x) {
    u64v places = offset_bits(x) >> 52;
#if VECTOR_BYTES == 64
    return _mm512_i64gather_pd((word_bits)places, table, 8);
#elif VECTOR_BYTES == 32
    return _mm256_i64gather_pd(table, (word_bits)places, 8);
#elif VECTOR_BYTES
    return (f64v){table[places[0]], table[places[1]]};
#else
    return table[places];
#endif
}

/* x * 2^n for a whole n, at most twice the type's greatest exponent in size. */
#if VECTOR_BYTES == 64
PRIMITIVE f64v scale_f64(f64v x, f64v n) { return _mm512_scalef_pd(x, n); }
PRIMITIVE f32v scale_f32(f32v x, f32v n) { return _mm512_scalef_ps(x, n); }
#else
/* Adding 1.5 * 2^52 leaves a whole number in the low bits; 2^n is applied in two halves. */
PRIMITIVE f64v scale_f64(f64v x, f64v n) {
    const double shift = 0x1.8p52 + 1023;
    f64v half = n * 0.5 + shift, rest = n - (half - shift) + shift;
    return x * AS(f64v, u64v, AS(u64v, f64v, half) << 52) * AS(f64v, u64v, AS(u64v, f64v, rest) << 52);
}
PRIMITIVE f32v scale_f32(f32v x, f32v n) {
    const float shift = 0x1.8p23f + 127;
    f32v half = n * 0.5f + shift, rest = n - (half - shift) + shift;
    return x * AS(f32v, u32v, AS(u32v, f32v, half) << 23) * AS(f32v, u32v, AS(u32v, f32v, rest) << 23);
}
#endif

/* Counting bits: add_bits(tally, v) up to BIT_CHUNK times, then bit_total(tally) gives each
 * word's count. Without a word popcount the tally holds a count per byte, 8 at most per call.
 * With COUNTS_NIBBLES, add_nibbles does the same for less than half the cost, on bytes below 16. */
#if VECTOR_BYTES && defined(__AVX512VPOPCNTDQ__)
#define BIT_CHUNK 1024
PRIMITIVE i32v add_bits(i32v tally, i32v v) { return tally + (i32v)_mm512_popcnt_epi32((word_bits)v); }
PRIMITIVE i32v bit_total(i32v tally) { return tally; }
#elif VECTOR_BYTES >= 32
#define BIT_CHUNK 31
#define COUNTS_NIBBLES 1
PRIMITIVE i32v add_nibbles(i32v tally, i32v v) {
    const long long low = 0x0302020102010100, high = 0x0403030203020201; /* bits in each nibble */
#if VECTOR_BYTES == 64
    const word_bits table = {low, high, low, high, low, high, low, high};
#else
    const word_bits table = {low, high, low, high};
#endif
    IN_PLACE(vpaddb, tally, tally, X86(shuffle_epi8)(table, (word_bits)v));
    return tally;
}
PRIMITIVE i32v add_bits(i32v tally, i32v v) {
    return add_nibbles(add_nibbles(tally, v & 0x0f0f0f0f), v >> 4 & 0x0f0f0f0f);
}
PRIMITIVE i32v bit_total(i32v tally) {
    return (i32v)X86(madd_epi16)(X86(maddubs_epi16)((word_bits)tally, X86(set1_epi8)(1)), X86(set1_epi16)(1));
}
#elif VECTOR_BYTES && defined(__aarch64__)
#define BIT_CHUNK 31
PRIMITIVE i32v add_bits(i32v tally, i32v v) { return (i32v)vaddq_u8((uint8x16_t)tally, vcntq_u8((uint8x16_t)v)); }
PRIMITIVE i32v bit_total(i32v tally) { return (i32v)vpaddlq_u16(vpaddlq_u8((uint8x16_t)tally)); }
#else
/* The tally stays signed: GCC 12 vectorises a scalar sum wrongly if it is cast back and forth. */
#define BIT_CHUNK 15
PRIMITIVE i32v add_bits(i32v tally, i32v v) {
    u32v pairs = (u32v)v - ((u32v)v >> 1 & 0x55555555);
    u32v nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
    return tally + (i32v)((nibbles + (nibbles >> 4)) & 0x0f0f0f0f);
}
PRIMITIVE i32v bit_total(i32v tally) {
    u32v halves = ((u32v)tally & 0x00ff00ff) + ((u32v)tally >> 8 & 0x00ff00ff);
    return (i32v)((halves & 0xffff) + (halves >> 16));
}
#endif
#ifndef COUNTS_NIBBLES
#define COUNTS_NIBBLES 0
#define add_nibbles add_bits
#endif

/* Each word of sums gains the dot product of x's four unsigned bytes and y's four signed ones,
 * while x - 128 and y are at most BYTE_RANGE in size; 0 means that it is slow. With 2 BYTE_FIELDS,
 * each half of a word sums its own two bytes modulo 2^16, and byte_total adds the signed halves. */
#if VECTOR_BYTES && defined(__AVX512VNNI__)
#define BYTE_RANGE 127
PRIMITIVE i32v byte_dot(i32v sums, i32v x, i32v y) {
    return (i32v)_mm512_dpbusd_epi32((word_bits)sums, (word_bits)x, (word_bits)y);
}
#elif VECTOR_BYTES >= 32
#define BYTE_RANGE 79 /* two products must fit 16 bits */
#define BYTE_FIELDS 2
PRIMITIVE i32v byte_dot(i32v sums, i32v x, i32v y) {
    IN_PLACE(vpaddw, sums, sums, X86(maddubs_epi16)((word_bits)x, (word_bits)y));
    return sums;
}
PRIMITIVE i32v byte_total(i32v sums) { return (i32v)X86(madd_epi16)((word_bits)sums, X86(set1_epi16)(1)); }
#else
#define BYTE_RANGE 0
PRIMITIVE i32v byte_dot(i32v sums, i32v x, i32v y) {
    for (int shift = 0; shift < 32; shift += 8)
        sums += (x >> shift & 255) * ((i32v)((u32v)y << (24 - shift)) >> 24);
    return sums;
}
#endif
#ifndef BYTE_FIELDS
#define BYTE_FIELDS 1
#define byte_total(sums) (sums)
#endif
#define BYTE_CHUNK (BYTE_FIELDS == 2 ? 16 : 1024) /* the words in one such sum */
