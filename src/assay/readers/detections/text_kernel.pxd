from libc.string cimport memcpy

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static inline int assay_lowest_bit(unsigned long long w) { unsigned long i; _BitScanForward64(&i, w); return i; }
    #else
    #define assay_lowest_bit __builtin_ctzll
    #endif
    """
    int lowest_bit "assay_lowest_bit" (unsigned long long) noexcept nogil


cdef class Text:
    cdef const unsigned char[::1] text
    cdef readonly Py_ssize_t length, fault
    cdef bint lenient, is_whole
    cdef double value
    cdef long long whole

    cdef Py_ssize_t fail(self, Py_ssize_t at) noexcept nogil
    cdef Py_ssize_t number(self, Py_ssize_t at) noexcept nogil


cdef inline unsigned long long word(Text source, Py_ssize_t at) noexcept nogil:
    """The next eight bytes, the first one lowest."""
    cdef unsigned long long eight
    memcpy(&eight, &source.text[at + 7] - 7, 8)
    return eight
