"""Boxes in another format, the IoU of every pair from two lists of them, and the losses of paired boxes."""

import cython
from cython.cimports.assay.core.wide import wide_void
from cython.cimports.libc.math import M_PI, atan2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _shared_side(
    low: cython.double, high: cython.double, start: cython.double, end: cython.double
) -> cython.double:
    # max(a, b) - b rather than max(a - b, 0), which compilers turn into a branch.
    later: cython.double = max(low, start)
    return max(min(high, end), later) - later


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _share(part: cython.double, whole: cython.double) -> cython.double:
    return part / (whole + (whole == 0))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _row(
    box: cython.p_const_double, others: cython.p_const_double, count: cython.Py_ssize_t, iou: cython.p_double
) -> wide_void:
    index: cython.Py_ssize_t
    left: cython.double = box[0]
    top: cython.double = box[1]
    right: cython.double = box[2]
    bottom: cython.double = box[3]
    for index in range(count):
        x1: cython.double = others[index]
        y1: cython.double = others[count + index]
        x2: cython.double = others[2 * count + index]
        y2: cython.double = others[3 * count + index]
        shared: cython.double = _shared_side(left, right, x1, x2) * _shared_side(top, bottom, y1, y2)
        union: cython.double = (right - left) * (bottom - top) + (x2 - x1) * (y2 - y1) - shared
        iou[index] = _share(shared, union)


def fill_iou(
    boxes: cython.const[cython.double][:, ::1],
    columns: cython.const[cython.double][:, ::1],
    iou: cython.double[:, ::1],
) -> None:
    """`boxes` is [n, 4] and `columns` is [4, m], both xyxy, with m above 0."""
    row: cython.Py_ssize_t
    with cython.nogil:
        for row in range(boxes.shape[0]):
            _row(
                cython.address(boxes[row, 0]),
                cython.address(columns[0, 0]),
                columns.shape[1],
                cython.address(iou[row, 0]),
            )


def enclose(points: cython.const[cython.double][:, :, ::1], box: cython.double[:, ::1]) -> None:
    row: cython.Py_ssize_t
    point: cython.Py_ssize_t
    with cython.nogil:
        for row in range(points.shape[0]):
            left: cython.double = points[row, 0, 0]
            top: cython.double = points[row, 0, 1]
            right: cython.double = left
            bottom: cython.double = top
            for point in range(1, points.shape[1]):
                left, right = min(left, points[row, point, 0]), max(right, points[row, point, 0])
                top, bottom = min(top, points[row, point, 1]), max(bottom, points[row, point, 1])
            box[row, 0], box[row, 1], box[row, 2], box[row, 3] = left, top, right - left, bottom - top


def fill_losses(
    a: cython.const[cython.double][:, ::1],
    b: cython.const[cython.double][:, ::1],
    kind: cython.int,
    loss: cython.double[::1],
) -> None:
    """One minus the IoU (kind 0), GIoU (1), DIoU (2) or CIoU (3) of xyxy boxes, paired by row."""
    row: cython.Py_ssize_t
    with cython.nogil:
        for row in range(a.shape[0]):
            p: cython.p_const_double = cython.address(a[row, 0])
            q: cython.p_const_double = cython.address(b[row, 0])
            shared: cython.double = _shared_side(p[0], p[2], q[0], q[2]) * _shared_side(
                p[1], p[3], q[1], q[3]
            )
            union: cython.double = (p[2] - p[0]) * (p[3] - p[1]) + (q[2] - q[0]) * (q[3] - q[1]) - shared
            width: cython.double = max(p[2], q[2]) - min(p[0], q[0])
            height: cython.double = max(p[3], q[3]) - min(p[1], q[1])
            miss: cython.double = 1 - _share(shared, union)
            loss[row] = miss
            if kind == 1:
                loss[row] += _share(width * height - union, width * height)
            if kind >= 2:
                across: cython.double = (p[0] + p[2] - q[0] - q[2]) / 2
                down: cython.double = (p[1] + p[3] - q[1] - q[3]) / 2
                loss[row] += _share(across * across + down * down, width * width + height * height)
            if kind == 3:
                turn: cython.double = atan2(p[2] - p[0], p[3] - p[1]) - atan2(q[2] - q[0], q[3] - q[1])
                aspect: cython.double = 4 * turn * turn / (M_PI * M_PI)
                loss[row] += aspect * _share(aspect, miss + aspect)


def reformat(
    boxes: cython.const[cython.double][:, ::1],
    source: cython.int,
    target: cython.int,
    out: cython.double[:, ::1],
) -> bool:
    """Formats are 0 for xyxy, 1 for xywh and 2 for cxcywh. Tells whether every box is sound."""
    row: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    sound: cython.bint = True
    with cython.nogil:
        for row in range(boxes.shape[0]):
            for axis in range(2):
                first: cython.double = boxes[row, axis]
                second: cython.double = boxes[row, axis + 2]
                side: cython.double = second - first if source == 0 else second
                corner: cython.double = first - side / 2 if source == 2 else first
                sound &= (side >= 0) & (abs(corner) + side < 1e150)
                if source != target:
                    first = corner + side / 2 if target == 2 else corner
                    second = corner + side if target == 0 else side
                out[row, axis], out[row, axis + 2] = first, second
    return sound
