"""An image as its file stores it, and the limit on its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from assay.core.arrays import Array
from assay.core.errors import InputError

MAX_PIXELS = 1 << 31


@dataclass(frozen=True, slots=True)
class Raster:
    values: Array
    """[row, column], or [row, column, channel] for grey and alpha, RGB and RGBA. Never rescaled."""
    white: int | None = None
    """The stored value of full brightness (1, 3, 15, 255 or 65535); None where the format has none."""
    palette: Array | None = None
    """[256, 3] colours, where the values are indices."""
    lossy: bool = False

    def colours(self) -> Array:
        """The picture as it is shown, less alpha: [row, column] if all grey, else [row, column, 3]."""
        if self.palette is None:
            return self.without_alpha()
        used = self.palette[: int(self.values.max()) + 1]
        shown: Array = (used[:, 0] if (used == used[:, :1]).all() else used).take(self.values, axis=0)
        return Raster(shown, 255).without_alpha()

    def without_alpha(self) -> Array:
        """The stored values, less alpha, and with three equal channels as one. Indices stay indices."""
        if self.values.ndim == 2 or self.white is None:
            return self.values
        first, *others = np.moveaxis(self.values, 2, 0)
        if len(others) > 1 and not all(np.array_equal(first, other) for other in others[:2]):
            return self.values[..., :3]
        # A mask painted on a transparent layer is one flat colour, and its shape is in the alpha.
        if len(others) != 2 and first.min() == first.max() and others[-1].min() != others[-1].max():
            first = others[-1]
        return np.ascontiguousarray(first)


def check_size(shape: Sequence[int], source: object) -> None:
    if not 0 < math.prod(shape) <= MAX_PIXELS:
        raise InputError(
            f"{source} measures {' x '.join(map(str, shape))}, and an image may have 1 to "
            f"{MAX_PIXELS:,} pixels; cut a larger one into tiles"
        )
