from assay.core.arrays import Array, Floats, Integers

def resample(
    start: Integers,
    image: Integers,
    alarm: Array,
    hit: Integers,
    matched: Integers,
    weight: Floats,
    cluster: Integers,
    counts: Array,
    wanted: Floats,
    steps: int,
    shared: Floats,
    state: Floats,
    ap: Floats,
) -> None: ...
