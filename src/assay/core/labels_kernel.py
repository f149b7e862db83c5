"""One pass over a column of labels: to number its distinct values, or to flag its ones."""

import cython
from cython.cimports.assay.core.wide import wide_void

word = cython.fused_type(cython.uchar, cython.ushort, cython.uint, cython.ulonglong)
number = cython.fused_type(cython.longlong, cython.int, cython.schar, cython.double, cython.float)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _number_rows(
    rows: cython.pointer[cython.const[word]],
    count: cython.Py_ssize_t,
    width: cython.Py_ssize_t,
    slots: cython.p_int,
    bits: cython.int,
    firsts: cython.p_int,
    codes: cython.p_int,
) -> cython.int:
    row: cython.Py_ssize_t
    at: cython.Py_ssize_t
    first: cython.Py_ssize_t
    slot: cython.ulonglong
    differs: word
    golden: cython.ulonglong = 0x9E3779B97F4A7C15
    last_slot: cython.ulonglong = (1 << bits) - 1
    distinct: cython.int = 0
    for row in range(count):
        slot = 0
        for at in range(width):
            slot = ((slot << 7) | (slot >> 57)) + rows[row * width + at] * golden
        slot = ((slot ^ (slot >> 32)) * golden) >> (64 - bits)
        while slots[slot]:
            first = firsts[slots[slot] - 1]
            differs = 0
            for at in range(width):
                differs |= rows[row * width + at] ^ rows[first * width + at]
            if not differs:
                break
            slot = (slot + 1) & last_slot
        if not slots[slot]:
            firsts[distinct] = cython.cast(cython.int, row)
            distinct += 1
            slots[slot] = distinct
        codes[row] = slots[slot] - 1
    return distinct


def number_rows(
    rows: cython.const[word][:, ::1],
    slots: cython.int[::1],
    bits: cython.int,
    firsts: cython.int[::1],
    codes: cython.int[::1],
) -> cython.int:
    """Numbers rows in the order first met, and counts them. `slots` is a table of 2^bits zeros."""
    start: cython.pointer[cython.const[word]] = cython.address(rows[0, 0])
    table: cython.p_int = cython.address(slots[0])
    met: cython.p_int = cython.address(firsts[0])
    out: cython.p_int = cython.address(codes[0])
    distinct: cython.int
    with cython.nogil:
        # A constant width lets the compiler drop the inner loops.
        if rows.shape[1] == 1:
            distinct = _number_rows[word](start, rows.shape[0], 1, table, bits, met, out)
        else:
            distinct = _number_rows[word](start, rows.shape[0], rows.shape[1], table, bits, met, out)
    return distinct


def renumber(codes: cython.int[::1], new: cython.const[cython.int][::1]) -> None:
    row: cython.Py_ssize_t
    with cython.nogil:
        for row in range(codes.shape[0]):
            codes[row] = new[codes[row]]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _flag_ones(
    values: cython.pointer[cython.const[number]],
    flags: cython.p_uchar,
    count: cython.Py_ssize_t,
    strays: cython.p_int,
) -> wide_void:
    row: cython.Py_ssize_t
    one: cython.uchar
    value: number
    beside_zero: cython.uchar = 0
    beside_minus_one: cython.uchar = 0
    for row in range(count):
        value = values[row]
        one = value == 1
        flags[row] = one
        beside_zero |= (one ^ 1) & (value != 0)
        beside_minus_one |= (one ^ 1) & (value != -1)
    strays[0] = beside_zero + 2 * beside_minus_one


def flag_ones(values: cython.const[number][::1], flags: cython.uchar[::1]) -> cython.int:
    """Bit 0 of the outcome says that a value is outside {0, 1}, and bit 1 that one is outside {-1, 1}."""
    strays: cython.int = 0
    with cython.nogil:
        _flag_ones[number](
            cython.address(values[0]), cython.address(flags[0]), values.shape[0], cython.address(strays)
        )
    return strays
