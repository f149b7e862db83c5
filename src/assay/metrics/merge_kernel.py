"""Merges the ascending scores of the positives and the negatives into the points of a curve."""

import cython

real = cython.fused_type(cython.float, cython.double)
index = cython.typedef(cython.Py_ssize_t)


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
