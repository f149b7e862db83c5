"""A sort that is fast on any processor. On AMD's Zen 4, NumPy's AVX-512 sort is five times slower."""

import numpy as np

from assay.core.arrays import Array
from assay.core.radix_kernel import radix_sort

# NumPy wins on short arrays, and needs no spare copy of a huge one.
_FEWEST, _MOST = 1500, 1 << 26
_INFINITY = {np.dtype("f4"): 0xFF << 23, np.dtype("f8"): 0x7FF << 52, np.dtype("u8"): 0}


def sort(values: Array) -> None:
    """Sorts a contiguous array in place. NaN comes last."""
    if _FEWEST <= len(values) <= _MOST and values.dtype in _INFINITY:
        keys = values.view(np.uint32 if values.itemsize == 4 else np.uint64)
        radix_sort(keys, np.empty_like(keys), _INFINITY[values.dtype])
    else:
        values.sort()
