"""Finds the truths that each detection overlaps."""

import cython
from cython.cimports.libc.math import exp


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _first_at_least(
    label: cython.p_const_int, low: cython.Py_ssize_t, high: cython.Py_ssize_t, wanted: cython.int
) -> cython.Py_ssize_t:
    half: cython.Py_ssize_t
    length: cython.Py_ssize_t = high - low
    if length == 0:
        return low
    while length > 1:
        half = length >> 1
        low += half * (label[low + half - 1] < wanted)
        length -= half
    return low + (label[low] < wanted)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _iou(
    found: cython.p_const_double, truth: cython.p_const_double, crowd: cython.bint, extra: cython.double
) -> cython.double:
    width: cython.double = min(found[0] + found[2], truth[0] + truth[2]) - max(found[0], truth[0]) + extra
    height: cython.double = min(found[1] + found[3], truth[1] + truth[3]) - max(found[1], truth[1]) + extra
    if min(width, height) <= 0:
        return 0
    shared: cython.double = width * height
    own: cython.double = (found[2] + extra) * (found[3] + extra)
    return shared / (own if crowd else own + (truth[2] + extra) * (truth[3] + extra) - shared)


def box_pairs(
    rows: cython.const[cython.int][::1],
    image: cython.const[cython.int][::1],
    label: cython.const[cython.int][::1],
    box: cython.const[cython.double][:, ::1],
    truth_start: cython.const[cython.longlong][::1],
    truth_label: cython.const[cython.int][::1],
    truth_box: cython.const[cython.double][:, ::1],
    crowd: cython.const[cython.uchar][::1],
    extra: cython.double,
    floor: cython.double,
    pair: cython.int[:, ::1],
    overlap: cython.double[::1],
) -> tuple:
    """Lists pairs of one image and label with IoU >= `floor`, while there is room.

    The truths are sorted by image and label. Returns how many rows were done, and how many pairs listed.
    """
    done: cython.Py_ssize_t = 0
    count: cython.Py_ssize_t = 0
    row: cython.Py_ssize_t
    truth: cython.Py_ssize_t
    last: cython.Py_ssize_t
    iou: cython.double
    labels: cython.p_const_int = cython.address(truth_label[0])
    with cython.nogil:
        while done < rows.shape[0]:
            row = rows[done]
            last = truth_start[image[row] + 1]
            truth = _first_at_least(labels, truth_start[image[row]], last, label[row])
            if count + last - truth > overlap.shape[0]:
                break
            while truth < last and truth_label[truth] == label[row]:
                iou = _iou(
                    cython.address(box[row, 0]), cython.address(truth_box[truth, 0]), crowd[truth], extra
                )
                if iou >= floor:
                    pair[0, count] = row
                    pair[1, count] = truth
                    overlap[count] = iou
                    count += 1
                truth += 1
            done += 1
    return done, count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _outside(value: cython.double, corner: cython.double, side: cython.double) -> cython.double:
    """How far a coordinate is from a box three times the truth's size."""
    return max(0.0, corner - side - value) + max(0.0, value - (corner + side * 2))


def keypoint_similarity(
    found_row: cython.const[cython.int][::1],
    truth_row: cython.const[cython.int][::1],
    found: cython.const[cython.double][:, :, ::1],
    truth: cython.const[cython.double][:, :, ::1],
    flagged: cython.const[cython.longlong][::1],
    truth_box: cython.const[cython.double][:, ::1],
    scale: cython.const[cython.double][::1],
    variance: cython.const[cython.double][::1],
    similarity: cython.double[::1],
) -> None:
    """COCO's OKS of each listed pair."""
    pair: cython.Py_ssize_t
    point: cython.Py_ssize_t
    f: cython.Py_ssize_t
    t: cython.Py_ssize_t
    dx: cython.double
    dy: cython.double
    squared: cython.double
    total: cython.double
    with cython.nogil:
        for pair in range(similarity.shape[0]):
            f, t, total = found_row[pair], truth_row[pair], 0
            for point in range(variance.shape[0]):
                if flagged[t] == 0:
                    dx = _outside(found[f, point, 0], truth_box[t, 0], truth_box[t, 2])
                    dy = _outside(found[f, point, 1], truth_box[t, 1], truth_box[t, 3])
                elif truth[t, point, 2] > 0:
                    dx = found[f, point, 0] - truth[t, point, 0]
                    dy = found[f, point, 1] - truth[t, point, 1]
                else:
                    continue
                squared = dx * dx + dy * dy
                # Terms under exp(-50) vanish in any sum that can reach a threshold.
                if squared < 100 * variance[point] * scale[t]:
                    total += exp(-(squared / variance[point] / scale[t] / 2))
            similarity[pair] = total / (flagged[t] if flagged[t] else variance.shape[0])
