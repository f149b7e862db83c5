from assay.core.arrays import Array, Floats, Integers

def box_pairs(
    rows: Integers,
    image: Integers,
    label: Integers,
    box: Floats,
    truth_start: Integers,
    truth_label: Integers,
    truth_box: Floats,
    crowd: Array,
    extra: float,
    floor: float,
    pair: Integers,
    overlap: Floats,
) -> tuple[int, int]: ...
def keypoint_similarity(
    found_row: Integers,
    truth_row: Integers,
    found: Floats,
    truth: Floats,
    flagged: Integers,
    truth_box: Floats,
    scale: Floats,
    variance: Floats,
    similarity: Floats,
) -> None: ...
