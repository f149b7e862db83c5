"""A radix sort of floats and unsigned integers, by their bits."""

# A C array is declared without a value, which the linter takes for an undefined name.
# ruff: noqa: F821

import cython
from cython.cimports.assay.core.wide import wide_void
from cython.cimports.libc.string import memcpy, memset

Size = cython.typedef(cython.Py_ssize_t)
Key = cython.fused_type(cython.uint, cython.ulonglong)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bit_length(number: cython.ulonglong) -> cython.int:
    bits: cython.int = 0
    while number:
        bits, number = bits + 1, number >> 1
    return bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _insert_each(keys: cython.pointer[Key], size: Size) -> cython.void:
    last: Size
    for last in range(1, size):
        key: Key = keys[last]
        at: Size = last
        while at and keys[at - 1] > key:
            keys[at] = keys[at - 1]
            at -= 1
        keys[at] = key


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put_in_order(keys: cython.pointer[Key], size: Size) -> cython.bint:
    """Whether the keys came ascending, or descending and are now reversed. Ranked lists often do."""
    at: Size = 1
    if keys[0] <= keys[size - 1]:
        while at < size and keys[at - 1] <= keys[at]:
            at += 1
        return at == size
    while at < size and keys[at - 1] >= keys[at]:
        at += 1
    if at < size:
        return False
    for at in range(size // 2):
        keys[at], keys[size - 1 - at] = keys[size - 1 - at], keys[at]
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _bounds(keys: cython.pointer[Key], size: Size, bounds: cython.pointer[Key]) -> wide_void:
    low: Key = keys[0]
    high: Key = keys[0]
    at: Size
    for at in range(size):
        low, high = min(low, keys[at]), max(high, keys[at])
    bounds[0], bounds[1] = low, high


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _by_digits(
    keys: cython.pointer[Key],
    spare: cython.pointer[Key],
    size: Size,
    low: Key,
    shift: cython.int,
    bits: cython.int,
) -> cython.void:
    """Orders the keys by the `bits` of `key - low` above `shift`, the lowest digit first."""
    places: cython.uint[2048]
    counts: cython.uint[2048]
    passes: cython.int = (bits - 1) // min(11, _bit_length(size) - 1) + 1
    width: cython.int = (bits - 1) // passes + 1
    mask: Key = (1 << width) - 1
    at: Size
    memset(counts, 0, 4 << width)
    for at in range(size):
        counts[(keys[at] - low) >> shift & mask] += 1
    if passes & 1:
        memcpy(spare, keys, size * cython.sizeof(low))
        keys, spare = spare, keys
    while passes:
        passes -= 1
        total: cython.uint = 0
        for at in range(1 << width):
            places[at], total, counts[at] = total, total + counts[at], 0
        for at in range(size):
            key: Key = keys[at]
            digits: Key = (key - low) >> shift
            place: cython.uint = places[digits & mask]
            spare[place], places[digits & mask] = key, place + 1
            if passes:
                counts[digits >> width & mask] += 1
        keys, spare, shift = spare, keys, shift + width


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sort(keys: cython.pointer[Key], spare: cython.pointer[Key], size: Size) -> cython.void:
    """Sorts by enough leading bits to part nearly all keys, and then each run left in disorder."""
    bounds: Key[2]
    if size <= 32:
        _insert_each[Key](keys, size)
        return
    if _put_in_order[Key](keys, size):
        return
    _bounds[Key](keys, size, bounds)
    low: Key = bounds[0]
    bits: cython.int = _bit_length(bounds[1] - low)
    # Floats crowd into a few exponents, so parting them takes some bits more than the size has.
    shift: cython.int = max(bits - _bit_length(size) - 14, 0)
    _by_digits[Key](keys, spare, size, low, shift, bits - shift)
    at: Size = 1
    while shift and at < size:
        if keys[at] < keys[at - 1]:
            start: Size = at - 1
            lead: Key = (keys[at] - low) >> shift
            while start and (keys[start - 1] - low) >> shift == lead:
                start -= 1
            while at < size and (keys[at] - low) >> shift == lead:
                at += 1
            _sort[Key](keys + start, spare, at - start)
        at += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _recode(keys: cython.pointer[Key], size: Size, sign: Key, infinity: Key, back: cython.bint) -> wide_void:
    """From the bits of floats to integers in the same order, with every NaN last; or back."""
    at: Size
    top: cython.int = 8 * cython.sizeof(sign) - 1
    if back:
        for at in range(size):
            keys[at] ^= ((keys[at] >> top) - 1) | sign
    else:
        for at in range(size):
            key: Key = keys[at] & ~sign if keys[at] & ~sign > infinity else keys[at]
            keys[at] = key ^ ((0 - (key >> top)) | sign)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sort_floats(
    keys: cython.pointer[Key], spare: cython.pointer[Key], size: Size, fraction: cython.int
) -> cython.void:
    """`fraction` is the number of bits below the exponent."""
    sign: Key = 1
    sign <<= 8 * cython.sizeof(sign) - 1
    infinity: Key = (sign - 1) >> fraction << fraction
    _recode[Key](keys, size, sign, infinity, False)
    _sort[Key](keys, spare, size)
    _recode[Key](keys, size, sign, infinity, True)


def sort_floats(values, spare, size, width):
    if width == 4:
        _sort_floats[cython.uint](
            cython.cast(cython.p_uint, values), cython.cast(cython.p_uint, spare), size, 23
        )
    else:
        _sort_floats[cython.ulonglong](
            cython.cast(cython.p_ulonglong, values), cython.cast(cython.p_ulonglong, spare), size, 52
        )


def radix_sort(keys: Key[::1], spare: Key[::1], are_floats: cython.bint) -> None:
    """Sorts in place."""
    with cython.nogil:
        if are_floats:
            sort_floats(
                cython.address(keys[0]), cython.address(spare[0]), keys.shape[0], cython.sizeof(keys[0])
            )
        else:
            _sort[Key](cython.address(keys[0]), cython.address(spare[0]), keys.shape[0])
