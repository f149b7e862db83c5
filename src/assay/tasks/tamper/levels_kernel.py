"""Histograms of an 8-bit map inside and outside the tampered region."""

import cython
from cython.cimports.libc.string import memcpy, memset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _tally_word(tally: cython.p_uint, level: cython.p_const_uchar) -> cython.void:
    """Counts 64 pixels of one kind."""
    eight = cython.declare(cython.ulonglong[8])
    memcpy(eight, level, 64)
    flat: cython.ulonglong = level[0] * cython.cast(cython.ulonglong, 0x0101010101010101)
    differs: cython.ulonglong = 0
    group: cython.int
    lane: cython.int
    for group in range(8):
        differs |= eight[group] ^ flat
    if not differs:
        tally[level[0]] += 64
        return
    for group in range(8):
        for lane in range(8):
            tally[lane * 264 + level[group * 8 + lane]] += 1


def count_levels(
    histogram: cython.longlong[:, ::1],
    level: cython.const[cython.uchar][:, ::1],
    untouched: cython.const[cython.ulonglong][:, ::1],
    tampered: cython.const[cython.ulonglong][:, ::1],
) -> None:
    # Neighbours are often equal, and adding to one counter twice running stalls the processor. So each of
    # eight neighbours has its own lane of counters: 264 long, not 256, to spread them over the cache.
    tally = cython.declare(cython.uint[4224])  # 2 kinds, 8 lanes
    y: cython.Py_ssize_t
    word: cython.Py_ssize_t
    kind: cython.int
    bit: cython.int
    members: cython.ulonglong
    pixels: cython.p_const_uchar
    with cython.nogil:
        memset(tally, 0, cython.sizeof(tally))
        for y in range(level.shape[0]):
            for word in range(tampered.shape[1]):
                pixels = cython.address(level[y, word * 64])
                for kind in range(2):
                    members = tampered[y, word] if kind else untouched[y, word]
                    if not ~members:
                        _tally_word(cython.address(tally[kind * 8 * 264]), pixels)
                        continue
                    bit = 0
                    while members:
                        tally[(kind * 8 + (bit & 7)) * 264 + pixels[bit]] += members & 1
                        members >>= 1
                        bit += 1
        for kind in range(2):
            for word in range(8):
                for bit in range(256):
                    histogram[kind, bit] += tally[(kind * 8 + word) * 264 + bit]
