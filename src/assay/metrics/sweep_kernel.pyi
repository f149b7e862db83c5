from assay.core.arrays import Array

def add_up(
    positives: Array,
    negatives: Array,
    first: int,
    last: int,
    passed: int,
    end: int,
    tp_above: float,
    fp_above: float,
    sums: Array,
    tp_tails: Array | None = None,
    fp_tails: Array | None = None,
) -> None: ...
def merge(
    positives: Array, negatives: Array, scores: Array, positives_below: Array, negatives_below: Array
) -> int: ...
