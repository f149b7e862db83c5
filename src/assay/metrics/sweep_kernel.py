"""Walks the ascending scores of the positives and the negatives together."""

# A C array is declared without a value, which the linter takes for an undefined name.
# ruff: noqa: F821

import cython

real = cython.fused_type(cython.float, cython.double)
index = cython.typedef(cython.Py_ssize_t)

# The distinct scores of the positives are placed a block at a time. At step s, the positives from
# first[s] on score at least that much, as do the negatives from tied[s] on; those from beyond[s] score more.
Steps = cython.struct(count=index, first=index[257], tied=index[256], beyond=index[256])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip_below(scores: cython.pointer[cython.const[real]], at: index, end: index, value: real) -> index:
    """The first place from `at` whose score is not below `value`. Counting four needs no branch."""
    if at + 4 <= end:
        if not scores[at + 3] < value:
            return at + (scores[at] < value) + (scores[at + 1] < value) + (scores[at + 2] < value)
        while at + 32 <= end and scores[at + 31] < value:
            at += 32
    while at < end and scores[at] < value:
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip_equal(scores: cython.pointer[cython.const[real]], at: index, end: index, value: real) -> index:
    while at < end and scores[at] == value:
        at += 32 if at + 32 <= end and scores[at + 31] == value else 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _from(tail: cython.p_const_double, top: cython.double, at: index) -> cython.double:
    """The weight from `at` upwards: looked up, or counted down from `top` where all weights are 1."""
    return tail[at] if tail != cython.NULL else top - at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_steps(
    steps: cython.pointer[Steps],
    passed: index,
    tp_tail: cython.p_const_double,
    fp_tail: cython.p_const_double,
    tp_top: cython.double,
    fp_top: cython.double,
    sums: cython.p_double,
) -> cython.void:
    """Adds a block to `sums`, whose layout is that of `RankSums`."""
    step: index
    add: cython.double[13]
    for step in range(13):
        add[step] = 0
    add[0], add[1], add[2] = sums[0], sums[1], sums[2]
    tp: cython.double = _from(tp_tail, tp_top, steps.first[0])
    fp_before: cython.double = _from(fp_tail, fp_top, passed)
    for step in range(steps.count):
        fp: cython.double = _from(fp_tail, fp_top, steps.tied[step])
        fp_beyond: cython.double = _from(fp_tail, fp_top, steps.beyond[step])
        tp_beyond: cython.double = _from(tp_tail, tp_top, steps.first[step + 1])
        hits: cython.double = tp - tp_beyond
        between: cython.double = fp_before - fp
        tied: cython.double = fp - fp_beyond
        per_called: cython.double = 1 / (tp + fp) if tp > 0 else 0
        precision: cython.double = tp * per_called

        lost: cython.double = fp_beyond + 0.5 * tied
        add[3] += hits * lost
        add[4] += hits * lost * lost
        add[5] += hits * precision
        beaten: cython.double = add[0] + 0.5 * hits
        add[6] += between * add[0] + tied * beaten
        add[7] += between * add[0] * add[0] + tied * beaten * beaten

        harm: cython.double = add[2] + hits * precision * per_called
        add[8] += between * add[2] + tied * harm
        add[9] += between * add[2] * add[2] + tied * harm * harm
        add[1] += hits * fp * per_called * per_called
        good: cython.double = precision + add[1]
        add[10] += hits * good
        add[11] += hits * good * good
        add[12] += between + tied
        add[0] += hits
        add[2] = harm
        tp, fp_before = tp_beyond, fp_beyond
    sums[0], sums[1], sums[2] = add[0], add[1], add[2]
    for step in range(3, 13):
        sums[step] += add[step]


def add_up(
    positives: cython.const[real][::1],
    negatives: cython.const[real][::1],
    first: index,
    last: index,
    passed: index,
    end: index,
    tp_above: cython.double,
    fp_above: cython.double,
    sums: cython.double[:, ::1],
    tp_tails: cython.const[cython.double][:, ::1] = None,
    fp_tails: cython.const[cython.double][:, ::1] = None,
) -> None:
    """Sums `positives[first:last]` and `negatives[passed:end]`, which cover one range of scores."""
    steps: Steps
    lane: index
    value: real
    at: index = passed
    weighted: cython.bint = tp_tails is not None
    fp_top: cython.double = fp_above + negatives.shape[0]
    tp_top: cython.double = tp_above + positives.shape[0]
    finished: cython.bint = False
    with cython.nogil:
        hits: cython.pointer[cython.const[real]] = cython.address(positives[0]) if last else cython.NULL
        others: cython.pointer[cython.const[real]] = cython.address(negatives[0]) if end else cython.NULL
        while not finished:
            steps.count = 0
            steps.first[0] = first
            while steps.count < 256 and not finished:
                # A last step without positives takes in the negatives above them all.
                finished = first == last
                if finished:
                    at = steps.tied[steps.count] = end
                else:
                    value = hits[first]
                    first = _skip_equal(hits, first + 1, last, value)
                    at = steps.tied[steps.count] = _skip_below(others, at, end, value)
                    at = _skip_equal(others, at, end, value)
                steps.beyond[steps.count] = at
                steps.count += 1
                steps.first[steps.count] = first
            for lane in range(sums.shape[0]):
                _add_steps(
                    cython.address(steps),
                    passed,
                    cython.address(tp_tails[lane, 0]) if weighted else cython.NULL,
                    cython.address(fp_tails[lane, 0]) if weighted else cython.NULL,
                    tp_top,
                    fp_top,
                    cython.address(sums[lane, 0]),
                )
            passed = at


def merge(
    positives: cython.const[real][::1],
    negatives: cython.const[real][::1],
    scores: real[::1],
    positives_below: cython.longlong[::1],
    negatives_below: cython.longlong[::1],
) -> index:
    """Writes each distinct score and how many of either class lie below it. Returns how many there are."""
    i: index = 0
    j: index = 0
    count: index = 0
    value: real
    positive: cython.bint
    with cython.nogil:
        while i < positives.shape[0] or j < negatives.shape[0]:
            if i < positives.shape[0] and j < negatives.shape[0]:
                positive = positives[i] < negatives[j]
                value = min(negatives[j], positives[i])
            else:
                positive = i < positives.shape[0]
                value = positives[i] if positive else negatives[j]
            if count == 0 or value != scores[count - 1]:
                scores[count], positives_below[count], negatives_below[count] = value, i, j
                count += 1
            i += positive
            j += 1 - positive
    return count
