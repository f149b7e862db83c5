"""Lays scores out, positives first, so that NumPy's vectorised value sort does all the ordering."""

import cython
from cython.cimports.libc.string import memcpy

real = cython.fused_type(cython.float, cython.double)


def split(
    flags: cython.const[cython.uchar][:],
    score: cython.const[real][:],
    out: real[::1],
    positive_at: cython.Py_ssize_t,
    negative_at: cython.Py_ssize_t,
) -> None:
    row: cython.Py_ssize_t
    flag: cython.Py_ssize_t
    with cython.nogil:
        for row in range(score.shape[0]):
            # Arithmetic picks the place, since a branch on the label is mispredicted half the time.
            flag = flags[row] != 0
            out[negative_at + ((positive_at - negative_at) & -flag)] = score[row]
            positive_at += flag
            negative_at += 1 - flag


def split_keys(
    flags: cython.const[cython.uchar][:],
    score: cython.const[real][:],
    out: cython.ulonglong[::1],
    positive_at: cython.Py_ssize_t,
    negative_at: cython.Py_ssize_t,
    first_row: cython.Py_ssize_t,
    row_mask: cython.ulonglong,
) -> None:
    """As `split`, but writes integers that order as the scores do, with the row in their low bits."""
    row: cython.Py_ssize_t
    flag: cython.Py_ssize_t
    value: cython.double
    bits: cython.ulonglong = 0
    sign: cython.ulonglong = cython.cast(cython.ulonglong, 1) << 63
    with cython.nogil:
        for row in range(score.shape[0]):
            value = score[row]
            memcpy(cython.address(bits), cython.address(value), 8)
            bits ^= (0 - (bits >> 63)) | sign
            flag = flags[row] != 0
            out[negative_at + ((positive_at - negative_at) & -flag)] = (bits & ~row_mask) | (first_row + row)
            positive_at += flag
            negative_at += 1 - flag
