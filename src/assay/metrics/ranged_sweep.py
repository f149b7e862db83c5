"""A sweep whose scores lie elsewhere, in ranges. It holds an outline, and fetches what else it needs."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from assay.core.arrays import Array, Flags, Integers
from assay.metrics.counts import Counts
from assay.metrics.curve_points import pick, turning_pair
from assay.metrics.operating_points import convex_hull
from assay.metrics.rank_sums import RankSums
from assay.metrics.score_ranges import Runs
from assay.metrics.sweep import Sweep

_LANDMARKS = 256

Visit = Callable[[Sequence[tuple[int, Callable[[Any], Any]]]], list[Any]]
"""Calls each function on the `Runs` of its range, wherever that lies."""


class Outline(NamedTuple):
    """One range: its sums, and some of its scores with the rows [class, level] from each up to the next."""

    sums: RankSums
    levels: Array
    rows: Integers


def _outline(sweep: Sweep, above: Sequence[float], hull: bool) -> Outline:
    """The levels take in the lowest score and the highest, and with `hull` the convex hull's corners."""
    levels = sweep.landmarks(_LANDMARKS)
    if hull and len(levels):
        corners = convex_hull(sweep)
        places = [corners.fn, corners.tn]
        if sweep.tails is not None:
            places = [
                (tail[0] - tail).searchsorted(rows) for tail, rows in zip(sweep.tails, places, strict=True)
            ]
        scores = [half[place[place < len(half)]] for half, place in zip(sweep.halves, places, strict=True)]
        levels = np.unique(np.concatenate([levels, *scores]))
    counts = sweep.counts_at(levels)
    return Outline(sweep.sums_below(*above), levels, -np.diff([counts.tp, counts.fp], append=0))


def _outlines(above: Integers, hull: bool, runs: Sequence[Array]) -> list[Outline]:
    return [_outline(Runs(*runs).sweep(index), rows, hull) for index, rows in enumerate(above.tolist())]


def _stretch(index: int, low: float, high: float, runs: Sequence[Array]) -> tuple[Array, Counts]:
    sweep = Runs(*runs).sweep(index)
    return sweep.curve(sweep.between(low, high))


class RangedSweep(Sweep):
    """Its sums and `around` are of all the scores. Its curve has only the outline's points, each exact."""

    def __init__(self, outlines: Sequence[Outline], index: int, visit: Visit) -> None:
        """`index` is this sweep's place among those that share the ranges."""
        levels = np.concatenate([outline.levels for outline in outlines])
        super().__init__(levels, levels, list(np.concatenate([outline.rows for outline in outlines], axis=1)))
        self._sums = self._points = reduce(RankSums.then, [outline.sums for outline in outlines])
        self._outlines, self._index, self._visit = outlines, index, visit
        self._stretches: dict[float, tuple[Array, Counts]] = {}

    @property
    def sizes(self) -> tuple[int, int]:
        return int(self.totals[0]), int(self.totals[1])

    def around(self, too_low: Callable[[Counts], Flags]) -> tuple[Array, Counts]:
        ends, counts = super().around(too_low)
        low, high = ends.tolist()
        for place, outline in enumerate(self._outlines):
            # Between two ranges there is no score, so the outline's own answer then stands.
            if len(outline.levels) and outline.levels[0] <= low < high <= outline.levels[-1]:
                if low not in self._stretches:
                    self._stretches[low] = self._fetch(place, low, high)
                thresholds, counts = self._stretches[low]
                pair = turning_pair(too_low(counts))
                return thresholds[pair], pick(counts, pair)
        return ends, counts

    def _fetch(self, place: int, low: float, high: float) -> tuple[Array, Counts]:
        [(thresholds, own)] = self._visit([(place, partial(_stretch, self._index, low, high))])
        # The range counted only its own rows, and the outline knows all the counts at the first point.
        first = self.counts_at(low)
        return thresholds, Counts(
            *(count - count[0] + start for count, start in zip(own, first, strict=True))
        )


def ranged_sweeps(sizes: Integers, visit: Visit, *, hull: bool) -> list[RangedSweep]:
    """From the rows [range, sweep, class]. With `hull`, the sweeps' convex hulls are exact too."""
    above = sizes.sum(0) - sizes.cumsum(0)
    outlines = visit([(place, partial(_outlines, rows, hull)) for place, rows in enumerate(above)])
    return [RangedSweep(own, index, visit) for index, own in enumerate(zip(*outlines, strict=True))]
