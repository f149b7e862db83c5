from assay.core.arrays import Integers

def split_colours(selected: Integers, others: Integers, pixels: Integers, wanted: Integers) -> None:
    """Sets each pixel that is not white in `selected` if its 0xRRGGBB is wanted, else in `others`.

    Both start as zeros.
    """
