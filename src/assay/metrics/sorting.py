"""Sorts the scores of the positives and of the negatives, on all cores and without an index sort."""

from collections.abc import Callable

import numpy as np

from assay.core.arrays import Array, Flags, Integers
from assay.core.threads import parallel, spans, thread_count
from assay.metrics import sorting_kernel

SERIAL_ROWS = 1 << 16
"""Up to here, handing work to threads costs more than it saves."""


def sorted_scores(flags: Flags, score: Array) -> tuple[Array, Array]:
    """The positives' and the negatives' scores, ascending. NaN comes last."""
    out = np.empty(len(score), score.dtype)
    return _split_and_sort(
        flags, out, lambda rows, *at: sorting_kernel.split(flags[rows], score[rows], out, *at)
    )


def sorted_rows(flags: Flags, score: Array) -> list[tuple[Array, Integers]]:
    """For the positives and then the negatives: the scores, ascending, and the row of each."""
    keys = np.empty(len(score), np.uint64)
    row_mask = (1 << len(score).bit_length()) - 1

    def write(rows: slice, positive_at: int, negative_at: int) -> None:
        sorting_kernel.split_keys(
            flags[rows], score[rows], keys, positive_at, negative_at, rows.start, row_mask
        )

    return [_unpack(half, score, np.uint64(row_mask)) for half in _split_and_sort(flags, keys, write)]


def gather(values: Array, rows: Integers) -> Array:
    """`values[rows]`, on all cores."""
    values = np.ascontiguousarray(values)
    out = np.empty(len(rows), values.dtype)
    parallel(lambda part: values.take(rows[part], out=out[part], mode="clip"), spans(len(rows)))
    return out


def _split_and_sort(
    flags: Flags, out: Array, write: Callable[[slice, int, int], None]
) -> tuple[Array, Array]:
    if len(out) <= SERIAL_ROWS:
        count = int(np.count_nonzero(flags))
        write(slice(0, None), 0, count)
        positives, negatives = out[:count], out[count:]
        positives.sort()
        negatives.sort()
        return positives, negatives
    parts = spans(len(out))
    *before, count = np.cumsum([0, *(np.count_nonzero(flags[part]) for part in parts)]).tolist()
    jobs = [(part, seen, count + part.start - seen) for part, seen in zip(parts, before, strict=True)]
    parallel(lambda job: write(*job), jobs)
    halves = out[:count], out[count:]
    _sort_evenly(
        [half for half, done in zip(halves, parallel(_put_in_order, halves), strict=True) if not done]
    )
    return halves


def _put_in_order(values: Array) -> bool:
    """Whether `values` came ascending, or descending and are now reversed. Ranked lists often do."""
    for view in (values, values[::-1]):
        if all((part[:-1] <= part[1:]).all() for part in (view[:: len(view) // 64 + 1], view)):
            values[:] = view
            return True
    return False


def _sort_evenly(pieces: list[Array]) -> None:
    """Sorts each piece in place. A piece that would keep one thread busy alone is partitioned first."""
    share = max(SERIAL_ROWS, sum(map(len, pieces)) // thread_count())

    def divide(piece: Array) -> list[Array]:
        if len(piece) < 1.2 * share:
            return [piece]
        cut = max(1, len(piece) // share // 2) * share
        piece.partition(cut)
        return [piece[:cut], piece[cut:]]

    while max(map(len, pieces), default=0) >= 1.2 * share:
        pieces = [part for parts in parallel(divide, pieces) for part in parts]
    parallel(np.ndarray.sort, sorted(pieces, key=len, reverse=True))


def _unpack(keys: Array, score: Array, row_mask: np.uint64) -> tuple[Array, Integers]:
    rows = (keys & row_mask).view(np.int64)
    values = gather(score, rows)
    # The row displaced the last bits of a float64, so scores that differ only there need a second look.
    clashes = np.unique(keys[1:][values[1:] < values[:-1]] | row_mask)
    if len(clashes):
        starts = keys.searchsorted(clashes ^ row_mask)
        lengths = keys.searchsorted(clashes, "right") - starts
        places = np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
        mended = places[values[places].argsort(kind="stable")]
        rows[places], values[places] = rows[mended], values[mended]
    return values, rows
