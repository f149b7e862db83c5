"""Boxes in another format, and the IoU of every pair from two lists of them."""

import cython
from cython.cimports.assay.core.wide import wide_void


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
        # A side is max(a, b) - b rather than max(a - b, 0), which compilers turn into a branch.
        x: cython.double = max(left, x1)
        y: cython.double = max(top, y1)
        shared: cython.double = (max(min(right, x2), x) - x) * (max(min(bottom, y2), y) - y)
        union: cython.double = (right - left) * (bottom - top) + (x2 - x1) * (y2 - y1) - shared
        iou[index] = shared / (union + (union == 0))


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
