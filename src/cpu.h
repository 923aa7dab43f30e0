/* The widest x86 tier that both the CPU and the operating system support: 0 for the baseline,
 * 1 for AVX2, 2 for AVX-512, 3 for AVX-512 with popcount and VNNI. Built with baseline flags. */
#if defined(__x86_64__) || defined(_M_X64)
#ifdef _MSC_VER
#include <intrin.h>
#define read_cpuid(leaf, r) __cpuidex((int *)r, leaf, 0)
#define saved_registers() ((unsigned)_xgetbv(0))
#else
#include <cpuid.h>
#define read_cpuid(leaf, r) __cpuid_count(leaf, 0, r[0], r[1], r[2], r[3])
static unsigned saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

static int has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static int widest_tier(void) {
    enum { EAX, EBX, ECX };
    unsigned leaves[4], basic[4], extended[4];
    read_cpuid(0, leaves);
    if (leaves[EAX] < 7) return 0;
    read_cpuid(1, basic);
    read_cpuid(7, extended);
    /* SSE3, SSSE3, FMA, SSE4.1, SSE4.2, POPCNT, XSAVE, OSXSAVE, AVX */
    if (!has_all(basic[ECX], 1u | 1u << 9 | 1u << 12 | 3u << 19 | 1u << 23 | 7u << 26)) return 0;
    /* The OS saves XMM and YMM; AVX2 */
    if (!has_all(saved_registers(), 0x06) || !has_all(extended[EBX], 1u << 5)) return 0;
    /* The OS saves masks and ZMM; AVX-512 F, DQ, BW, VL */
    if (!has_all(saved_registers(), 0xe0) || !has_all(extended[EBX], 3u << 16 | 3u << 30)) return 1;
    /* VNNI, VPOPCNTDQ */
    return has_all(extended[ECX], 1u << 11 | 1u << 14) ? 3 : 2;
}
#else
static int widest_tier(void) { return 0; }
#endif
