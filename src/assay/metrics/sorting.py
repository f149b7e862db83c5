"""Sorts the scores of the positives and of the negatives, on all cores and without an index sort."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from assay.core.arrays import Array, Flags, Integers
from assay.core.radix import sort
from assay.core.threads import parallel, spans
from assay.metrics import sorting_kernel

SERIAL_ROWS = 1 << 16
"""Up to here, handing work to threads costs more than it saves."""
_MOST_RANGES = 128
_SAMPLE, _CELL_BITS = 1 << 12, 15


def sorted_scores(flags: Flags, score: Array) -> tuple[Array, Array]:
    """The positives' and the negatives' scores, ascending. NaN comes last."""
    out = np.empty(len(score), score.dtype)

    def deal(piles: Array, rows: slice, places: Array) -> None:
        sorting_kernel.deal(piles, score[rows], out, places)

    return _deal_and_sort(flags, score, out, deal)


def sorted_rows(flags: Flags, score: Array) -> list[tuple[Array, Integers]]:
    """For the positives and then the negatives: the scores, ascending, and the row of each."""
    keys = np.empty(len(score), np.uint64)
    row_mask = (1 << len(score).bit_length()) - 1

    def deal(piles: Array, rows: slice, places: Array) -> None:
        sorting_kernel.deal_keys(piles, score[rows], keys, places, rows.start, row_mask)

    return [_unpack(half, score, np.uint64(row_mask)) for half in _deal_and_sort(flags, score, keys, deal)]


def gather(values: Array, rows: Integers) -> Array:
    """`values[rows]`, on all cores."""
    values = np.ascontiguousarray(values)
    out = np.empty(len(rows), values.dtype)
    parallel(lambda part: values.take(rows[part], out=out[part], mode="clip"), spans(len(rows)))
    return out


def _deal_and_sort(
    flags: Flags, score: Array, out: Array, deal: Callable[[Array, slice, Array], None]
) -> tuple[Array, Array]:
    """Many rows are dealt into piles that each fit a core's cache, and that share the work evenly."""
    if len(out) <= SERIAL_ROWS:
        count = int(np.count_nonzero(flags))
        deal(~flags, slice(0, None), np.array([0, count], np.intp))
        halves = out[:count], out[count:]
        for half in halves:
            sort(half)
        return halves
    parts, ranges = spans(len(out)), _ranges(score)
    piles, sizes = np.empty(len(out), np.uint8), np.zeros((len(parts), 2 * _MOST_RANGES), np.intp)

    def choose(part: slice, counts: Array) -> None:
        sorting_kernel.choose_piles(flags[part], score[part], piles[part], counts, *ranges)

    parallel(lambda job: choose(*job), zip(parts, sizes, strict=True))
    edges = np.append(0, sizes.sum(0).cumsum())
    places = edges[:-1] + sizes.cumsum(0) - sizes
    parallel(lambda job: deal(piles[job[0]], *job), zip(parts, places, strict=True))
    parallel(sort, [out[start:stop] for start, stop in pairwise(edges.tolist()) if stop > start])
    return out[: edges[_MOST_RANGES]], out[edges[_MOST_RANGES] :]


def _ranges(score: Array) -> tuple[Array, int, int]:
    """Ranges with about as many scores each, as a table: a position's cell is (it - lowest) >> shift."""
    sample = score[:: -(-len(score) // _SAMPLE)]
    positions = np.empty(len(sample), np.int64)
    sorting_kernel.positions(sample, positions)
    positions.sort()
    count = min(len(score) // SERIAL_ROWS + 1, _MOST_RANGES)
    cuts = positions[np.arange(1, count) * len(positions) // count]
    lowest = int(cuts[0]) - 1
    shift = max((int(cuts[-1]) - lowest).bit_length() - _CELL_BITS, 0)
    cells = -((lowest - cuts) >> shift)
    return np.bincount(cells).cumsum().astype(np.uint8), lowest, shift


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
