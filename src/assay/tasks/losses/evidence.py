"""Each loss as evidence: a ratio of two sums over units, perhaps under a root or an exponential."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from assay.core.arrays import Floats, Integers
from assay.metrics.counts import ratio
from assay.metrics.metric import NON_NEGATIVE, Metric
from assay.stats.additive import Additive, Totals
from assay.stats.closed_forms import Spread
from assay.stats.evidence import Clusters, Reading, Resampler
from assay.stats.options import Options
from assay.stats.shapes import Ends
from assay.stats.sums import Rows


@dataclass(frozen=True)
class MeanLoss:
    metric: Metric
    finish: Callable[[Any], Any]
    loss: Floats
    share: Floats
    method: str = "Student"

    def _formula(self, totals: Totals) -> list[Reading]:
        value = self.finish(ratio(totals["loss"], totals["share"]))
        reason = "every row is ignored or empty"
        return [
            Reading(
                self.metric.name, self.metric, value, support=totals["share"], reason=reason, closed_form=self
            )
        ]

    def _additive(self) -> Additive:
        return Additive({"loss": Rows(self.loss), "share": Rows(self.share)}, self._formula)

    def take(self, units: Integers) -> "MeanLoss":
        return replace(self, loss=self.loss[units], share=self.share[units])

    def read(self, weight: Floats | None) -> Sequence[Reading]:
        return self._additive().read(weight)

    def resampler(self, clusters: Clusters) -> Resampler:
        return self._additive().resampler(clusters)

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends:
        """The delta method's interval for the ratio, carried through `finish`."""
        total = self.share.sum()
        mean, units = self.loss.sum() / total, total**2 / np.square(self.share).sum()
        variance = np.square(self.loss - mean * self.share).sum() / total**2 * units / (units - 1)
        scale = metric if self.finish is np.positive else replace(metric, range=NON_NEGATIVE)
        low, high = Spread(variance, units, self.method).ends(scale, mean, options)
        return self.finish(low), self.finish(high)
