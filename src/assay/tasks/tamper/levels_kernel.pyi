from assay.core.arrays import Integers

def count_levels(histogram: Integers, level: Integers, untouched: Integers, tampered: Integers) -> None:
    """Adds each pixel of the two packed regions to `histogram[0]` or `histogram[1]`, at its level.

    The map has fewer than 2**32 pixels, and no bit is set beyond its width.
    """
