from assay.core.arrays import Array, Floats, Integers

def credit(
    start: Integers,
    image: Integers,
    alarm: Array,
    hit: Integers,
    matched: Integers,
    weight: Floats,
    cluster: Integers,
    elsewhere: Floats,
    threshold: int,
    running: Floats,
    found: Floats,
) -> None: ...
