"""Deals scores out by class and by range, so that sorting each pile by value does all the ordering."""

# A C array is declared without a value, which the linter takes for an undefined name.
# ruff: noqa: F821

import cython
from cython.cimports.assay.core.wide import wide_void
from cython.cimports.libc.string import memcpy

real = cython.fused_type(cython.float, cython.double)
Size = cython.typedef(cython.Py_ssize_t)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _position(score: cython.float) -> cython.uint:
    """A whole number that never falls as the score rises, and is highest for NaN."""
    bits: cython.uint = 0
    memcpy(cython.address(bits), cython.address(score), 4)
    sign: cython.uint = cython.cast(cython.uint, 1) << 31
    bits = sign - 1 if score != score else bits
    bits ^= (0 - (bits >> 31)) | sign
    return bits


def positions(score: cython.const[real][:], out: cython.longlong[::1]) -> None:
    row: Size
    for row in range(score.shape[0]):
        out[row] = _position(score[row])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _cells(
    score: cython.p_float, cells: cython.p_uint, lowest: cython.uint, shift: cython.int, last: cython.uint
) -> wide_void:
    at: Size
    for at in range(256):
        cells[at] = min((max(_position(score[at]), lowest) - lowest) >> shift, last)


def choose_piles(
    flags: cython.const[cython.uchar][:],
    score: cython.const[real][:],
    piles: cython.uchar[::1],
    sizes: Size[::1],
    ranges: cython.const[cython.uchar][::1],
    lowest: cython.uint,
    shift: cython.int,
) -> None:
    """A row's pile is the range at its position, plus 128 for a negative. `sizes` counts them."""
    block: cython.float[256] = [0] * 256
    cells: cython.uint[256]
    start: Size
    at: Size
    with cython.nogil:
        for start in range(0, score.shape[0], 256):
            size: Size = min(256, score.shape[0] - start)
            for at in range(size):
                block[at] = score[start + at]
            _cells(block, cells, lowest, shift, ranges.shape[0] - 1)
            for at in range(size):
                pile: cython.uchar = ranges[cells[at]] | (flags[start + at] == 0) << 7
                piles[start + at] = pile
                sizes[pile] += 1


def deal(
    piles: cython.const[cython.uchar][:], score: cython.const[real][:], out: real[::1], places: Size[::1]
) -> None:
    """`places` says where each pile goes on in `out`, and moves along."""
    row: Size
    with cython.nogil:
        for row in range(score.shape[0]):
            place: Size = places[piles[row]]
            places[piles[row]] = place + 1
            out[place] = score[row]


def deal_keys(
    piles: cython.const[cython.uchar][:],
    score: cython.const[real][:],
    out: cython.ulonglong[::1],
    places: Size[::1],
    first_row: Size,
    row_mask: cython.ulonglong,
) -> None:
    """As `deal`, but writes integers that order as the scores do, with the row in their low bits."""
    row: Size
    bits: cython.ulonglong = 0
    sign: cython.ulonglong = cython.cast(cython.ulonglong, 1) << 63
    with cython.nogil:
        for row in range(score.shape[0]):
            value: cython.double = score[row]
            memcpy(cython.address(bits), cython.address(value), 8)
            bits = sign - 1 if value != value else bits
            bits ^= (0 - (bits >> 63)) | sign
            place: Size = places[piles[row]]
            places[piles[row]] = place + 1
            out[place] = (bits & ~row_mask) | (first_row + row)
