"""Each class's AP under many resamples at once. A resample is one lane of a vector.

A class is walked forwards for its totals, and then backwards, so that the best precision to come is known.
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
def _tally(pending: cython.p_ushort, count: Counts, lanes: cython.Py_ssize_t) -> wide_void:
    lane: cython.Py_ssize_t
    for lane in range(lanes):
        pending[lane] += count[lane]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _settle(total: Lanes, pending: cython.p_ushort, w: cython.double, lanes: cython.Py_ssize_t) -> wide_void:
    lane: cython.Py_ssize_t
    for lane in range(lanes):
        total[lane] += w * pending[lane]
        pending[lane] = 0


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


def walk(
    start: cython.const[cython.longlong][::1],
    image: cython.const[cython.int][::1],
    alarm: cython.const[cython.uchar][::1],
    hit: cython.const[Word][::1],
    matched: cython.const[Word][::1],
    weight: cython.const[cython.double][::1],
    cluster: cython.const[cython.int][::1],
    counts: cython.const[cython.uchar][:, ::1],
    whole: cython.bint,
    pending: cython.ushort[::1],
    shared: cython.double[:, :, ::1],
    state: cython.double[:, :, :, ::1],
) -> None:
    """Walks some classes. The last three arguments come zeroed, but for the recall steps of a hit.

    A class has two rows of `shared`: the detections that are false alarms unless matched, and those
    recall steps. It has four of `state` for each threshold: hits, what matching adds to the first row, the
    best precision to come, and the area so far.
    """
    lanes: cython.Py_ssize_t = counts.shape[1]
    size: cython.Py_ssize_t
    k: cython.Py_ssize_t
    turn: cython.Py_ssize_t
    index: cython.Py_ssize_t
    t: cython.Py_ssize_t
    waiting: cython.Py_ssize_t
    change: cython.int
    w: cython.double
    pending_weight: cython.double = 0
    count: Counts
    alarms: Lanes
    with cython.nogil:
        for k in range(state.shape[0]):
            size, waiting, alarms = start[k + 1] - start[k], 0, cython.address(shared[k, 0, 0])
            pending[:] = 0
            for turn in range(2 * size):
                index = start[k] + (turn if turn < size else 2 * size - 1 - turn)
                w = weight[image[index]] if turn < size else -weight[image[index]]
                count = cython.address(counts[cluster[image[index]], 0])
                # A run of false alarms of one weight is added up in 16 bits, which is much faster.
                if waiting and (w != pending_weight or waiting == 256 or (hit[index] and turn >= size)):
                    _settle(alarms, cython.address(pending[0]), pending_weight, lanes)
                    waiting = 0
                for t in range(state.shape[1] if matched[index] else 0):
                    if hit[index] >> t & 1 and turn < size:
                        _add(cython.address(state[k, t, 0, 0]), count, w, lanes)
                    elif hit[index] >> t & 1:
                        _step_back(cython.address(state[k, t, 0, 0]), alarms, count, -w, whole, lanes)
                    change = (hit[index] >> t & 1) - (matched[index] >> t & alarm[index])
                    if change:
                        _add(cython.address(state[k, t, 1, 0]), count, w * change, lanes)
                if alarm[index]:
                    _tally(cython.address(pending[0]), count, lanes)
                    waiting, pending_weight = waiting + 1, w
