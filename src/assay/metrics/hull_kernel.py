"""The corners of a ROC curve's convex hull."""

import cython


def find_corners(
    tp: cython.const[cython.double][:, ::1],
    fp: cython.const[cython.double][:, ::1],
    corners: cython.longlong[:, ::1],
    count: cython.longlong[::1],
) -> None:
    """For each lane of points in order of rising threshold, writes the corners' places and their count."""
    lane: cython.Py_ssize_t
    point: cython.Py_ssize_t
    kept: cython.Py_ssize_t
    with cython.nogil:
        for lane in range(tp.shape[0]):
            kept = 0
            for point in range(tp.shape[1]):
                while kept >= 2:
                    a: cython.Py_ssize_t = corners[lane, kept - 2]
                    b: cython.Py_ssize_t = corners[lane, kept - 1]
                    # The share of positives must rise from each block of scores to the next.
                    if (tp[lane, a] - tp[lane, b]) * (fp[lane, b] - fp[lane, point]) < (
                        tp[lane, b] - tp[lane, point]
                    ) * (fp[lane, a] - fp[lane, b]):
                        break
                    kept -= 1
                corners[lane, kept] = point
                kept += 1
            count[lane] = kept
