"""Finds the pixels at which a polygon, a list of runs or a dense mask turns on or off.

Each function writes `flips` only as far as there is room, and returns how many there are.
"""

import cython
from cython import Py_ssize_t, double, longlong, uchar, ulonglong
from cython.cimports.libc.string import memcpy


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _along(start: longlong, slope: double, step: longlong) -> longlong:
    return cython.cast(longlong, start + slope * step + 0.5)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _last_step_before(x: longlong, slope: double, steps: longlong, line: longlong) -> longlong:
    """The step after which a steep edge passes between `line` and `line + 1`."""
    step: longlong = min(max(cython.cast(longlong, (line + 0.5 - x) / slope), 0), steps - 1)
    falling: cython.bint = slope < 0
    while step > 0 and (_along(x, slope, step) > line) != falling:
        step -= 1
    while step < steps - 1 and (_along(x, slope, step + 1) > line) == falling:
        step += 1
    return step


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _edge(
    x0: longlong,
    y0: longlong,
    x1: longlong,
    y1: longlong,
    height: longlong,
    width: longlong,
    tag: longlong,
    flips: longlong[::1],
    count: Py_ssize_t,
) -> Py_ssize_t:
    """COCO draws an edge on a fivefold grid and flips where it crosses the middle of a column.

    Only those crossings are computed here, so an edge far outside the image costs nothing.
    """
    first: longlong = (max(min(x0, x1), 0) + 2) // 5
    stop: longlong = min((max(x0, x1, 0) + 2) // 5, width)
    if first >= stop:
        return count
    if count + stop - first > flips.shape[0]:
        return count + stop - first
    flat: cython.bint = abs(x1 - x0) >= abs(y1 - y0)
    if x0 > x1 if flat else y0 > y1:
        x0, y0, x1, y1 = x1, y1, x0, y0
    slope: double = (
        cython.cast(double, y1 - y0) / (x1 - x0) if flat else cython.cast(double, x1 - x0) / (y1 - y0)
    )
    column: longlong
    y: longlong
    for column in range(first, stop):
        if flat:
            y = _along(y0, slope, 5 * column + 2 - x0 + (slope < 0))
        else:
            y = y0 + _last_step_before(x0, slope, y1 - y0, 5 * column + 2)
        flips[count] = tag + column * height + min((max(y, 0) + 2) // 5, height)
        count += 1
    return count


def trace_rings(
    numbers: cython.const[double][::1],
    span: cython.const[longlong][:, ::1],
    size: cython.const[cython.int][:, ::1],
    is_runs: cython.const[uchar][::1],
    flips: longlong[::1],
) -> int:
    count: Py_ssize_t = 0
    ring: Py_ssize_t
    at: Py_ssize_t
    previous: Py_ssize_t
    tag: longlong
    with cython.nogil:
        for ring in range(span.shape[0]):
            tag = cython.cast(longlong, ring) << 40
            if is_runs[ring]:
                for at in range(span[ring, 0], span[ring, 1] - (span[ring, 1] - span[ring, 0]) % 2):
                    tag += cython.cast(longlong, numbers[at])
                    if count < flips.shape[0]:
                        flips[count] = tag
                    count += 1
                continue
            previous = span[ring, 1] - 2
            for at in range(span[ring, 0], span[ring, 1], 2):
                count = _edge(
                    cython.cast(longlong, 5 * numbers[previous] + 0.5),
                    cython.cast(longlong, 5 * numbers[previous + 1] + 0.5),
                    cython.cast(longlong, 5 * numbers[at] + 0.5),
                    cython.cast(longlong, 5 * numbers[at + 1] + 0.5),
                    size[ring, 0],
                    size[ring, 1],
                    tag,
                    flips,
                    count,
                )
                previous = at
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _differ(a: cython.p_const_uchar, b: cython.p_const_uchar) -> cython.bint:
    """Whether two stretches of 32 pixels differ."""
    words = cython.declare(ulonglong[4])
    others = cython.declare(ulonglong[4])
    memcpy(words, a, 32)
    memcpy(others, b, 32)
    return (words[0] ^ others[0]) | (words[1] ^ others[1]) | (words[2] ^ others[2]) | (
        words[3] ^ others[3]
    ) != 0


def trace_dense(masks: cython.const[uchar][:, :, ::1], flips: longlong[::1]) -> int:
    height: Py_ssize_t = masks.shape[1]
    width: Py_ssize_t = masks.shape[2]
    count: Py_ssize_t = 0
    mask: Py_ssize_t
    y: Py_ssize_t
    x: Py_ssize_t
    left: Py_ssize_t
    tag: longlong
    with cython.nogil:
        for mask in range(masks.shape[0]):
            tag = cython.cast(longlong, mask) << 40
            # The top of a column follows the bottom of the one before, and all is off around the image.
            for x in range(width + 1):
                if (x < width and masks[mask, 0, x] != 0) != (x > 0 and masks[mask, height - 1, x - 1] != 0):
                    if count < flips.shape[0]:
                        flips[count] = tag + x * height
                    count += 1
            for y in range(1, height):
                for left in range(0, width, 32):
                    if left + 32 <= width and not _differ(
                        cython.address(masks[mask, y, left]), cython.address(masks[mask, y - 1, left])
                    ):
                        continue
                    for x in range(left, min(left + 32, width)):
                        if count < flips.shape[0]:
                            flips[count] = tag + x * height + y
                        count += (masks[mask, y, x] != 0) != (masks[mask, y - 1, x] != 0)
    return count
