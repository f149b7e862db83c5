"""Counts the pixels of each (truth, prediction) pair of labels."""

import cython
from cython.cimports.assay.core.wide import wide_void
from cython.cimports.libc.stdint import int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy, memset

Size = cython.typedef(cython.Py_ssize_t)
SMALL = cython.declare(Size, 8192)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word(start: cython.p_const_uchar) -> uint64_t:
    word: uint64_t = 0
    memcpy(cython.address(word), start, 8)
    return word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _label(labels: cython.p_const_uchar, width: Size, at: Size) -> int64_t:
    if width == 1:
        return labels[at]
    if width == 2:
        return cython.cast(cython.pointer[uint16_t], labels)[at]
    if width == 4:
        return cython.cast(cython.p_int, labels)[at]
    return cython.cast(cython.pointer[int64_t], labels)[at]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _narrow(
    labels: cython.p_const_uchar,
    width: Size,
    length: Size,
    out: cython.p_uchar,
    bits: cython.pointer[uint64_t],
) -> wide_void:
    """Copies the low bytes, and ORs all labels into `bits`, which shows whether anything was lost."""
    at: Size
    seen16: uint16_t = 0
    seen32: uint32_t = 0
    seen64: uint64_t = 0
    if width == 2:
        for at in range(length):
            seen16 |= cython.cast(cython.pointer[uint16_t], labels)[at]
            out[at] = cython.cast(uint8_t, cython.cast(cython.pointer[uint16_t], labels)[at])
    elif width == 4:
        for at in range(length):
            seen32 |= cython.cast(cython.pointer[uint32_t], labels)[at]
            out[at] = cython.cast(uint8_t, cython.cast(cython.pointer[uint32_t], labels)[at])
    else:
        for at in range(length):
            seen64 |= cython.cast(cython.pointer[uint64_t], labels)[at]
            out[at] = cython.cast(uint8_t, cython.cast(cython.pointer[uint64_t], labels)[at])
    bits[0] |= seen16 | seen32 | seen64


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_bytes(
    truth: cython.p_const_uchar, pred: cython.p_const_uchar, length: Size, table: cython.pointer[uint32_t]
) -> wide_void:
    """Lists the groups of eight pixels in which a label changes. What lies between them is one run."""
    changes = cython.declare(uint64_t[256])
    busy = cython.declare(uint8_t[256])
    cell = cython.declare(uint16_t[2048])
    groups: Size = (length - 1) // 8
    group: Size
    at: Size
    listed: Size = 0
    done: Size = 0
    for group in range(groups):
        at = 8 * group
        changes[group] = (_word(truth + at) ^ _word(truth + at + 1)) | (
            _word(pred + at) ^ _word(pred + at + 1)
        )
    for group in range(groups):
        busy[listed] = cython.cast(uint8_t, group)
        listed += changes[group] != 0
    if 2 * listed < groups:
        for group in range(listed):
            start: Size = 8 * busy[group]
            table[truth[start] << 8 | pred[start]] += cython.cast(uint32_t, start - done)
            for at in range(8):
                table[truth[start + at] << 8 | pred[start + at]] += 1
            done = start + 8
        table[truth[done] << 8 | pred[done]] += cython.cast(uint32_t, 8 * groups - done)
        done = 8 * groups
    for at in range(done, length):
        cell[at] = truth[at] << 8 | pred[at]
    for at in range(done, length):
        table[cell[at]] += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write(cell: cython.pointer[int64_t], truth: int64_t, pred: int64_t, pixels: int64_t) -> cython.void:
    cell[0] = truth
    cell[1] = pred
    cell[2] = pixels


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_tile(
    truth: cython.p_const_uchar,
    truth_width: Size,
    pred: cython.p_const_uchar,
    pred_width: Size,
    length: Size,
    table: cython.pointer[uint32_t],
    cells: cython.pointer[int64_t],
) -> Size:
    """Adds pairs of bytes to `table`, and lists runs of other pairs in `cells`. Returns how many runs."""
    truth_bytes = cython.declare(cython.uchar[2048])
    pred_bytes = cython.declare(cython.uchar[2048])
    bits: uint64_t = 0
    if truth_width > 1:
        _narrow(truth, truth_width, length, truth_bytes, cython.address(bits))
    if pred_width > 1:
        _narrow(pred, pred_width, length, pred_bytes, cython.address(bits))
    if bits < 256:
        if truth_width > 1:
            truth = truth_bytes
        if pred_width > 1:
            pred = pred_bytes
        _count_bytes(truth, pred, length, table)
        return 0
    runs: Size = 0
    at: Size = 0
    while at < length:
        row: int64_t = _label(truth, truth_width, at)
        column: int64_t = _label(pred, pred_width, at)
        start: Size = at
        at += 1
        while (
            at < length and _label(truth, truth_width, at) == row and _label(pred, pred_width, at) == column
        ):
            at += 1
        if 0 <= (row | column) < 256:
            table[row << 8 | column] += cython.cast(uint32_t, at - start)
        else:
            _write(cells + 3 * runs, row, column, at - start)
            runs += 1
    return runs


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _drain(table: cython.pointer[uint32_t], rows: cython.p_uchar, cells: cython.pointer[int64_t]) -> Size:
    """Moves the counts in the flagged rows of `table` to `cells`. Returns how many."""
    filled: Size = 0
    row: Size
    block: Size
    at: Size
    for row in range(256):
        for block in range(16 * row, 16 * (row + rows[row])):
            used: uint32_t = 0
            for at in range(16):
                used |= table[16 * block + at]
            for at in range(16 * block, 16 * (block + (used != 0))):
                _write(cells + 3 * filled, row, at & 255, table[at])
                filled += table[at] != 0
                table[at] = 0
    return filled


def count(
    truth: cython.const[cython.uchar][:, ::1],
    pred: cython.const[cython.uchar][:, ::1],
    pixels: Size,
    table: uint32_t[::1],
    cells: int64_t[:, ::1],
    sizes: int64_t[::1],
) -> bool:
    """Fills `cells` with (truth, prediction, count), and `sizes` with each case's number of them.

    A case is a row: the bytes of uint8, uint16, int32 or int64 labels. `table` is 65,536 zeros, and
    `cells` has a row to spare. Returns whether a pair may be listed twice for a case.
    """
    truth_width: Size = truth.shape[1] // pixels
    pred_width: Size = pred.shape[1] // pixels
    rows = cython.declare(cython.uchar[256])
    filled: Size = 0
    repeats: cython.bint = False
    unit: Size
    at: Size
    with cython.nogil:
        for unit in range(sizes.shape[0]):
            first: Size = filled
            for at in range(0, pixels, 2048):
                filled += _count_tile(
                    cython.address(truth[unit, at * truth_width]),
                    truth_width,
                    cython.address(pred[unit, at * pred_width]),
                    pred_width,
                    min(2048, pixels - at),
                    cython.address(table[0]),
                    cython.address(cells[filled, 0]),
                )
            repeats |= filled > first
            # For a small image, a second look at it is quicker than a look at the whole table.
            memset(rows, pixels > SMALL, 256)
            for at in range(0 if pixels > SMALL else pixels):
                rows[_label(cython.address(truth[unit, 0]), truth_width, at) & 255] = 1
            filled += _drain(cython.address(table[0]), rows, cython.address(cells[filled, 0]))
            sizes[unit] = filled - first
    return repeats
