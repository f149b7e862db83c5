"""Finds where scores stand among the distinct scores of the positives."""

import cython

real = cython.fused_type(cython.float, cython.double)


def place(
    scores: cython.const[real][::1],
    flags: cython.const[cython.uchar][::1],
    levels: cython.const[real][::1],
    cells: cython.int[::1],
) -> None:
    """Slot 2i + 1 is `levels[i]`, and slot 2i lies just below it. A cell is twice the slot, plus the flag."""
    found = cython.declare(cython.Py_ssize_t[16])
    start: cython.Py_ssize_t = 0
    lanes: cython.Py_ssize_t
    lane: cython.Py_ssize_t
    left: cython.Py_ssize_t
    half: cython.Py_ssize_t
    score: real
    level: real
    with cython.nogil:
        while start < scores.shape[0]:
            # Several searches run in step and without branches, so that their loads overlap.
            lanes = min(16, scores.shape[0] - start)
            for lane in range(lanes):
                found[lane] = 0
            left = levels.shape[0]
            while left > 1:
                half = left >> 1
                for lane in range(lanes):
                    found[lane] += half * (levels[found[lane] + half] <= scores[start + lane])
                left -= half
            for lane in range(lanes):
                score, level = scores[start + lane], levels[found[lane]]
                half = 2 * found[lane] + (score >= level) + (score > level)
                cells[start + lane] = cython.cast(cython.int, 2 * half + flags[start + lane])
            start += lanes
