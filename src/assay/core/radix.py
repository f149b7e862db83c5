"""Sorts by radix, since NumPy's AVX-512 sort is five times slower on AMD's Zen 4."""

import numpy as np

from assay.core.arrays import Array
from assay.core.radix_kernel import radix_sort

# NumPy's call costs less on short arrays, and it needs no spare copy of a huge one.
_FEWEST, _MOST = 1500, 1 << 26


def sort(values: Array) -> None:
    """Sorts contiguous float32, float64 or uint64 in place. NaN comes last."""
    if _FEWEST <= len(values) <= _MOST:
        keys = values.view(np.uint32 if values.itemsize == 4 else np.uint64)
        radix_sort(keys, np.empty_like(keys), values.dtype.kind == "f")
    else:
        values.sort()
