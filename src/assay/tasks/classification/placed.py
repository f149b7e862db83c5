"""One class against the rest, with each row placed among the positives' scores.

AUC and AP cannot tell apart the negatives that lie between the same two positives. So any weights give the
exact sweep by a histogram, and each row's influence on either figure is a look-up.
"""

from typing import NamedTuple

import numpy as np

from assay.core.arrays import Array, Flags, Floats
from assay.core.threads import parallel, spans
from assay.metrics.counts import mean_of_defined, ratio
from assay.metrics.sweep import Sweep
from assay.tasks.classification import placed_kernel


class Placed(NamedTuple):
    cells: Array
    """Twice each row's slot, plus 1 for a positive."""
    slots: int

    @classmethod
    def of(cls, flags: Flags, score: Array) -> "Placed":
        """Both are contiguous."""
        levels = np.unique(score[flags]) if flags.any() else score[:1]
        cells = np.empty(len(score), np.int32)
        parallel(
            lambda rows: placed_kernel.place(score[rows], flags[rows].view(np.uint8), levels, cells[rows]),
            spans(len(score)),
        )
        return cls(cells, 2 * len(levels) + 1)

    def histogram(self, weight: Floats | None) -> "Histogram":
        negatives, positives = np.bincount(self.cells, weight, 2 * self.slots).reshape(-1, 2).T
        return Histogram(positives, negatives, Sweep.from_histograms(positives, negatives))

    def optimism(self, histogram: "Histogram", weight: Floats | None) -> float:
        """The bias of the AP, which comes of each positive counting towards its own precision."""
        rows = np.flatnonzero(self.cells & 1)
        slot, own = self.cells[rows] >> 1, 1.0 if weight is None else weight[rows]
        tp, fp = (tail[slot] for tail in histogram.sweep.tails or ())
        # Nothing stands above the very first row, so the next one speaks for it.
        sizes = histogram.positives + histogram.negatives
        second = np.flatnonzero(sizes)[-2:][0]
        is_alone = tp + fp <= own * (1 + 1e-9)
        others = np.where(
            is_alone, histogram.positives[second] / sizes[second], ratio(tp - own, tp + fp - own)
        )
        return float(mean_of_defined(ratio(tp, tp + fp) - others, own))


class Histogram(NamedTuple):
    positives: Array
    negatives: Array
    sweep: Sweep

    def influences(self, name: str) -> Floats:
        """For each cell, how fast the figure moves with the weight there. Zero where it is undefined."""
        sums = self.sweep.sums
        table = np.zeros((len(self.positives), 2))
        if np.isnan(getattr(sums, name)):
            return table.ravel()
        tp, fp = (tail[:-1] for tail in self.sweep.tails or ())
        if name == "roc_auc":
            table[:, 0] = ((tp - self.positives / 2) / sums.positives - sums.roc_auc) / sums.negatives
            table[:, 1] = (1 - (fp - self.negatives / 2) / sums.negatives - sums.roc_auc) / sums.positives
            return table.ravel()
        precision = np.nan_to_num(ratio(tp, tp + fp))
        # A row moves the precision of every positive at or below it.
        pull = np.nan_to_num(ratio(self.positives, tp + fp))
        table[:, 0] = -np.cumsum(pull * precision)
        table[:, 1] = np.cumsum(pull * (1 - precision)) + precision - sums.average_precision
        return table.ravel() / float(sums.positives)
