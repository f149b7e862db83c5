"""From logits to logs of probabilities, without overflow."""

import numpy as np

from assay.core.arrays import Array, Floats
from assay.core.threads import parallel, spans
from assay.metrics.logits_kernel import log_sum_exp_rows, squash

_CELLS_PER_JOB = 1 << 20
_CELLS_IN_CACHE = 1 << 10


def log_sum_exp(logits: Array) -> Floats:
    """ln Σ exp of each row of a float32 or float64 matrix with at least one column.

    Minus infinity is a probability of 0. A row that is no distribution, because it holds NaN or plus
    infinity or nothing but minus infinity, gives NaN: checking the outcome checks the whole matrix.
    """
    logits = np.ascontiguousarray(logits)
    rows, width = logits.shape
    out = np.empty(rows)

    def reduce(span: slice) -> None:
        scratch = np.empty((max(1, _CELLS_IN_CACHE // width), width), logits.dtype)
        log_sum_exp_rows(logits[span], scratch, out[span])

    parallel(reduce, spans(rows, max(1, _CELLS_PER_JOB // width)))
    return out


def softplus(x: Array) -> Floats:
    """ln(1 + exp x) in float64. The log of a sigmoid is `-softplus(-x)`."""
    return _squashed(x, soft=True)


def sigmoid(x: Array) -> Floats:
    return _squashed(x, soft=False)


def _squashed(x: Array, *, soft: bool) -> Floats:
    flat = np.ravel(x if x.dtype == np.float32 else x.astype(np.float64, copy=False))
    out = np.empty(len(flat))
    parallel(lambda span: squash(flat[span], out[span], soft), spans(len(flat)))
    return out.reshape(x.shape)
