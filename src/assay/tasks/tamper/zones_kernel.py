"""Dilation of regions that are stored one bit a pixel, 64 pixels to a word."""

import cython
from cython.cimports.assay.core.wide import wide_void


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add(target: cython.p_ulonglong, row: cython.p_const_ulonglong, words: cython.Py_ssize_t) -> wide_void:
    word: cython.Py_ssize_t
    for word in range(words):
        target[word] |= row[word]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _widen(row: cython.p_ulonglong, words: cython.Py_ssize_t, by: cython.int) -> cython.void:
    word: cython.Py_ssize_t
    before: cython.ulonglong = 0
    for word in range(words):
        here: cython.ulonglong = row[word]
        after: cython.ulonglong = row[word + 1] if word + 1 < words else 0
        row[word] = here | (here << by) | (here >> by) | (before >> (64 - by)) | (after << (64 - by))
        before = here


def dilate_upright(
    grown: cython.ulonglong[:, ::1],
    region: cython.const[cython.ulonglong][:, ::1],
    reach: cython.const[cython.int][::1],
    row: cython.ulonglong[::1],
) -> None:
    height: cython.Py_ssize_t = region.shape[0]
    words: cython.Py_ssize_t = region.shape[1]
    y: cython.Py_ssize_t
    word: cython.Py_ssize_t
    away: cython.Py_ssize_t
    widened: cython.int
    by: cython.int
    occupied: cython.ulonglong
    with cython.nogil:
        for y in range(height):
            occupied = 0
            for word in range(words):
                row[word] = region[y, word]
                occupied |= row[word]
            if not occupied:
                continue
            widened = 0
            for away in range(reach.shape[0] - 1, -1, -1):
                while widened < reach[away]:
                    # Copies this far apart still touch, even where the border cut one short.
                    by = min(reach[away] - widened, widened + 1, 63)
                    _widen(cython.address(row[0]), words, by)
                    widened += by
                if y >= away:
                    _add(cython.address(grown[y - away, 0]), cython.address(row[0]), words)
                if y + away < height:
                    _add(cython.address(grown[y + away, 0]), cython.address(row[0]), words)


def dilate_diagonally(region: cython.ulonglong[:, ::1], radius: cython.int) -> None:
    height: cython.Py_ssize_t = region.shape[0]
    words: cython.Py_ssize_t = region.shape[1]
    y: cython.Py_ssize_t
    word: cython.Py_ssize_t
    _step: cython.int
    with cython.nogil:
        for _step in range(radius):
            for y in range(height - 1, 0, -1):
                for word in range(words):
                    region[y, word] |= region[y - 1, word] << 1
                for word in range(1, words):
                    region[y, word] |= region[y - 1, word - 1] >> 63
        for _step in range(radius):
            for y in range(height - 1):
                for word in range(words):
                    region[y, word] |= region[y + 1, word] >> 1
                for word in range(words - 1):
                    region[y, word] |= region[y + 1, word + 1] << 63
