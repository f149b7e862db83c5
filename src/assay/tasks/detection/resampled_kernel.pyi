from assay.core.arrays import Array, Floats, Integers

def walk(
    start: Integers,
    image: Integers,
    alarm: Array,
    hit: Integers,
    matched: Integers,
    weight: Floats,
    cluster: Integers,
    counts: Array,
    whole: bool,
    pending: Integers,
    shared: Floats,
    state: Floats,
) -> None: ...
