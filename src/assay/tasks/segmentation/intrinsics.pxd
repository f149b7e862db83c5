cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static int assay_lowest_bit(unsigned long bits) { unsigned long at; _BitScanForward(&at, bits); return at; }
    #define assay_bit_count __popcnt
    #define assay_prefetch(address)
    #define assay_inlined_void void
    #else
    #define assay_lowest_bit __builtin_ctz
    #define assay_bit_count __builtin_popcount
    #define assay_prefetch __builtin_prefetch
    #define assay_inlined_void __attribute__((always_inline)) void
    #endif
    """
    ctypedef void inlined_void "assay_inlined_void"
    int lowest_bit "assay_lowest_bit"(unsigned int bits) noexcept nogil
    int bit_count "assay_bit_count"(unsigned int bits) noexcept nogil
    void prefetch "assay_prefetch"(const void* address) noexcept nogil
