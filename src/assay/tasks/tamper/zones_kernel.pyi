from assay.core.arrays import Integers

def dilate_upright(grown: Integers, region: Integers, reach: Integers, row: Integers) -> None:
    """Adds to `grown` the pixels within `reach[d]` columns of a pixel of `region` that is `d` rows away.

    `reach` never rises. `row` is scratch space.
    """

def dilate_diagonally(region: Integers, radius: int) -> None:
    """Grows `region` in place along the main diagonal."""
