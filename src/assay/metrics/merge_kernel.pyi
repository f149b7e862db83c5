from assay.core.arrays import Array

def merge(
    positives: Array, negatives: Array, scores: Array, positives_below: Array, negatives_below: Array
) -> int: ...
