"""One class's AP and recall under many resamples at once. A resample is one lane of a vector.

The class is walked forwards for its totals, and then backwards, so that the best precision to come is known.
"""

import cython
from cython.cimports.assay.core.wide import wide_void

Word = cython.typedef(cython.ulonglong)
Lanes = cython.typedef(cython.p_double)
Counts = cython.typedef(cython.p_const_uchar)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add(total: Lanes, count: Counts, w: cython.double, lanes: cython.Py_ssize_t) -> wide_void:
    lane: cython.Py_ssize_t
    for lane in range(lanes):
        total[lane] += w * count[lane]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _step_back(
    state: Lanes, shared: Lanes, count: Counts, w: cython.double, whole: cython.bint, lanes: cython.Py_ssize_t
) -> wide_void:
    """Takes one hit away, and credits the recall that it had added with the best precision from there on.

    Recall is measured in steps, and only `whole` ones count where AP is read at fixed points.
    """
    lane: cython.Py_ssize_t
    tp: Lanes = state
    extra: Lanes = state + lanes
    envelope: Lanes = state + 2 * lanes
    area: Lanes = state + 3 * lanes
    alarms: Lanes = shared
    steps_per_hit: Lanes = shared + lanes
    for lane in range(lanes):
        # In a resample without this hit, the precision here is no higher than at the hit before it.
        envelope[lane] = max((tp[lane] - 1e-9) / max(alarms[lane] + extra[lane], 1e-6), envelope[lane])
    for lane in range(lanes):
        after: cython.double = tp[lane] * steps_per_hit[lane] + 1e-9
        tp[lane] -= w * count[lane]
        before: cython.double = tp[lane] * steps_per_hit[lane] + 1e-9
        crossed: cython.int = cython.cast(cython.int, after) - cython.cast(cython.int, before)
        area[lane] += envelope[lane] * (crossed if whole else after - before)


def resample(
    start: cython.const[cython.longlong][::1],
    image: cython.const[cython.int][::1],
    alarm: cython.const[cython.uchar][::1],
    hit: cython.const[Word][::1],
    matched: cython.const[Word][::1],
    weight: cython.const[cython.double][::1],
    cluster: cython.const[cython.int][::1],
    counts: cython.const[cython.uchar][:, ::1],
    wanted: cython.const[cython.double][:, ::1],
    steps: cython.int,
    shared: cython.double[:, ::1],
    state: cython.double[:, :, ::1],
    ap: cython.double[:, :, ::1],
) -> None:
    """Fills `ap`, [class, threshold, lane]. Every column has an entry for each position.

    `shared` has two rows: the detections that would be false alarms if unmatched, and the recall steps of a
    hit. `state` has four for each threshold: hits, what matching adds to those detections, the best
    precision to come, and the area so far.
    """
    lanes: cython.Py_ssize_t = counts.shape[1]
    k: cython.Py_ssize_t
    t: cython.Py_ssize_t
    lane: cython.Py_ssize_t
    index: cython.Py_ssize_t
    w: cython.double
    change: cython.int
    count: Counts
    alarms: Lanes = cython.address(shared[0, 0])
    with cython.nogil:
        for k in range(ap.shape[0]):
            for lane in range(lanes):
                shared[0, lane] = 0
                shared[1, lane] = max(steps, 1) / wanted[k, lane] if wanted[k, lane] > 0 else 0
            state[:, :, :] = 0
            for index in range(start[k], start[k + 1]):
                w, count = weight[image[index]], cython.address(counts[cluster[image[index]], 0])
                if alarm[index]:
                    _add(alarms, count, w, lanes)
                for t in range(ap.shape[1] if matched[index] else 0):
                    if hit[index] >> t & 1:
                        _add(cython.address(state[t, 0, 0]), count, w, lanes)
                    change = (hit[index] >> t & 1) - (matched[index] >> t & alarm[index])
                    if change:
                        _add(cython.address(state[t, 1, 0]), count, w * change, lanes)
            for index in range(start[k + 1] - 1, start[k] - 1, -1):
                w, count = weight[image[index]], cython.address(counts[cluster[image[index]], 0])
                for t in range(ap.shape[1] if matched[index] else 0):
                    if hit[index] >> t & 1:
                        _step_back(cython.address(state[t, 0, 0]), alarms, count, w, steps > 0, lanes)
                    change = (hit[index] >> t & 1) - (matched[index] >> t & alarm[index])
                    if change:
                        _add(cython.address(state[t, 1, 0]), count, -w * change, lanes)
                if alarm[index]:
                    _add(alarms, count, -w, lanes)
            for t in range(ap.shape[1]):
                for lane in range(lanes):
                    ap[k, t, lane] = (state[t, 3, lane] + state[t, 2, lane] * (steps > 0)) / (steps + 1)
