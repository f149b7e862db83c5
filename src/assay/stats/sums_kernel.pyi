from assay.core.arrays import Array, Floats, Integers

def add_resampled(
    totals: Floats, counts: Array, cluster: Integers, column: Integers, value: Floats
) -> None: ...
