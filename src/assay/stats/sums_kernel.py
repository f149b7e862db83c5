"""Adds records into columns under many resamples at once."""

import cython
from cython.cimports.assay.core.wide import wide_void


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_counts(
    total: cython.p_double, count: cython.p_const_uchar, value: cython.double, lanes: cython.Py_ssize_t
) -> wide_void:
    lane: cython.Py_ssize_t
    for lane in range(lanes):
        total[lane] += value * count[lane]


def add_resampled(
    totals: cython.double[:, ::1],
    counts: cython.const[cython.uchar][:, ::1],
    cluster: cython.const[cython.int][::1],
    column: cython.const[cython.int][::1],
    value: cython.const[cython.double][::1],
) -> None:
    record: cython.Py_ssize_t
    with cython.nogil:
        for record in range(value.shape[0]):
            _add_counts(
                cython.address(totals[column[record], 0]),
                cython.address(counts[cluster[record], 0]),
                value[record],
                counts.shape[1],
            )


Number = cython.fused_type(cython.uchar, cython.float, cython.double)


def add_rows(
    sums: cython.double[:, ::1],
    cluster: cython.const[cython.int][::1],
    weight: cython.const[cython.double][::1],
    values: cython.const[Number][:, ::1],
) -> None:
    """An empty `cluster` means the first for every row, and an empty `weight` means 1."""
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    with cython.nogil:
        for row in range(values.shape[0]):
            target: cython.Py_ssize_t = cluster[row] if cluster.shape[0] else 0
            scale: cython.double = weight[row] if weight.shape[0] else 1
            # A row of no weight is left out, even if it holds an infinity.
            if scale != 0:
                for column in range(values.shape[1]):
                    sums[target, column] += scale * values[row, column]
