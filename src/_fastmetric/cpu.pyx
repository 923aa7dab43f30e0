"""Which tiers this CPU can run. Importing any other would be an illegal instruction."""

cdef extern from "cpu.h":
    int widest_tier()
    const char* FASTMETRIC_VERSION

version = FASTMETRIC_VERSION.decode()
tiers = ("baseline", "avx2", "avx512", "avx512vnni")[:widest_tier() + 1]
