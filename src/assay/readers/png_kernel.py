"""Undoes PNG's row filters in place. Label maps leave mostly zeros, which go eight at a time."""

import cython
from cython.cimports.assay.core.wide import wide_void
from cython.cimports.libc.string import memcpy, memmove, memset

Size = cython.typedef(cython.Py_ssize_t)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _eight_zeros(start: cython.p_uchar) -> cython.bint:
    word: cython.ulonglong = 0
    memcpy(cython.address(word), start, 8)
    return word == 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_above(row: cython.p_uchar, above: cython.p_uchar, length: Size) -> wide_void:
    at: Size
    for at in range(length):
        row[at] += above[at]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_left(row: cython.p_uchar, length: Size, step: Size) -> cython.void:
    at: Size = 0
    lane: Size
    zeros: Size
    left: cython.uchar = 0
    if step == 1:
        while at + 8 <= length:
            if _eight_zeros(row + at):
                memset(row + at, left, 8)
            else:
                for lane in range(8):
                    left += row[at + lane]
                    row[at + lane] = left
            at += 8
    else:
        at, zeros = step, 0
        while at + 8 <= length:
            zeros = zeros + 1 if _eight_zeros(row + at) else 0
            # 24 bytes are a whole number of pixels of any kind, and zeros repeat the pixel.
            if zeros > 3:
                memcpy(row + at, row + at - 24, 8)
            else:
                for lane in range(at, at + 8):
                    row[lane] += row[lane - step]
            at += 8
    for lane in range(max(at, step), length):
        row[lane] += row[lane - step]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_average(row: cython.p_uchar, above: cython.p_uchar, length: Size, step: Size) -> cython.void:
    lane: Size
    for lane in range(step):
        left: cython.uint = 0
        at: Size = lane
        while at < length:
            left = (row[at] + ((left + above[at]) >> 1)) & 255
            row[at] = left
            at += step


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paeth_span(
    row: cython.p_uchar, above: cython.p_uchar, start: Size, stop: Size, step: Size
) -> cython.bint:
    """Returns whether the last pixel came out equal to the one above it."""
    differs: cython.int = 0
    lane: Size
    for lane in range(step):
        at: Size = start + lane
        left: cython.int = row[at - step]
        corner: cython.int = above[at - step]
        while at < stop:
            # The neighbour nearest to left + up - corner, found with two comparisons and no branch.
            up: cython.int = above[at]
            pivot: cython.int = 3 * corner - up - left
            low: cython.int = min(left, up)
            high: cython.int = left ^ up ^ low
            nearest: cython.int = low if high <= pivot else corner
            nearest = high if pivot <= low else nearest
            left = (row[at] + nearest) & 255
            row[at] = left
            corner = up
            at += step
        differs |= left ^ corner
    return differs == 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_paeth(row: cython.p_uchar, above: cython.p_uchar, length: Size, step: Size) -> cython.void:
    _add_above(row, above, step)
    at: Size = step
    while at < length:
        stop: Size = at + 8
        while stop + 8 <= length and not _eight_zeros(row + stop):
            stop += 8
        stop = min(stop, length)
        # Once a pixel equals the one above it, zeros go on repeating the row above.
        if _paeth_span(row, above, at, stop, step):
            while stop + 8 <= length and _eight_zeros(row + stop):
                memcpy(row + stop, above + stop, 8)
                stop += 8
        at = stop


def unfilter(data: cython.uchar[::1], blank: cython.uchar[::1], height: Size, step: Size) -> bool:
    """Takes images of `height` rows end to end, and leaves their rows packed at the start of `data`.

    `blank` is a row of zeros, and `step` is a pixel's bytes.
    """
    length: Size = blank.shape[0]
    above: cython.p_uchar = cython.NULL
    left: Size = 0
    line: Size
    known: cython.bint = True
    with cython.nogil:
        for line in range(data.shape[0] // (length + 1)):
            if left == 0:
                above, left = cython.address(blank[0]), height
            left -= 1
            method: cython.int = data[line * (length + 1)]
            row: cython.p_uchar = cython.address(data[line * length])
            memmove(row, row + line + 1, length)
            if method == 1:
                _add_left(row, length, step)
            elif method == 2:
                _add_above(row, above, length)
            elif method == 3:
                _add_average(row, above, length, step)
            elif method == 4:
                _add_paeth(row, above, length, step)
            elif method != 0:
                known = False
            above = row
    return known


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _pack(samples: cython.p_const_uchar, out: cython.p_int, pixels: Size, step: Size) -> wide_void:
    word: cython.int = 0
    at: Size
    for at in range(pixels - 1):
        memcpy(cython.address(word), samples + at * step, 4)
        out[at] = word & 0xFFFFFF
    memcpy(cython.address(word), samples + (pixels - 1) * step, 3)
    out[pixels - 1] = word & 0xFFFFFF


def pack(colours: cython.const[cython.uchar][:, ::1], out: cython.int[::1]) -> None:
    """Red + 256 green + 65536 blue, from colours[pixel, channel]."""
    with cython.nogil:
        _pack(cython.address(colours[0, 0]), cython.address(out[0]), out.shape[0], colours.shape[1])
