from assay.core.arrays import Array, Floats, Integers

def trace_rings(numbers: Floats, span: Integers, size: Integers, is_runs: Array, flips: Integers) -> int:
    """Writes `ring << 40 | pixel`, in no order and an even number for each ring."""

def trace_dense(masks: Array, flips: Integers) -> int:
    """Writes `mask << 40 | pixel`, in no order and an even number for each mask."""
