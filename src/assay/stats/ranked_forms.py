"""Intervals for points on a ROC curve. Each holds only for equal, independent units.

Both classes are sampled, so a point is unsure along both axes. The curve's slope relates the two.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from assay.metrics.counts import Counts
from assay.metrics.metric import Metric
from assay.metrics.operating_points import tar_at_far
from assay.metrics.rates import FAR, FRR
from assay.metrics.sweep import Sweep
from assay.stats.distributions import normal_quantile
from assay.stats.options import Options
from assay.stats.shapes import Ends, wilson


@dataclass(frozen=True)
class Crossing:
    """The EER as a share of so many trials that its variance is that of FAR and FRR, mixed by the slope."""

    sweep: Sweep
    method: str = "Wilson on both error rates"

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends:
        genuine, impostors = self.sweep.totals
        z = normal_quantile(options.level)
        reach = 2 * float(wilson(value, min(genuine, impostors), z)[1] - value)
        lenient = self.sweep.around(lambda counts: FAR(counts) - FRR(counts) > reach)[1].at(0)
        strict = self.sweep.around(lambda counts: FAR(counts) - FRR(counts) > -reach)[1].at(1)
        far_span, frr_span = FAR(lenient) - FAR(strict), FRR(strict) - FRR(lenient)
        # Few errors tell little about the slope, so one of each kind is added.
        far_span, frr_span = far_span + 1 / genuine, frr_span + 1 / impostors
        on_far = frr_span / (far_span + frr_span)
        return wilson(value, 1 / (on_far**2 / impostors + (1 - on_far) ** 2 / genuine), z)


@dataclass(frozen=True)
class AtFar:
    """The true accept rate at a threshold that was read off the impostors' scores."""

    sweep: Sweep
    far: float
    method: str = "Wilson on both error rates"

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends:
        genuine, impostors = self.sweep.totals

        def tar_at(far: Any) -> Any:
            # With few false accepts, the true threshold may lie above every score seen.
            return tar_at_far(self.sweep, far) if far >= 0 else 0.0

        return roc_band(self.far, value, tar_at, genuine, impostors, normal_quantile(options.level))


@dataclass(frozen=True)
class BothErrors:
    """FRR and FAR, each times its weight. Their Wilson margins add in quadrature."""

    counts: Counts
    weights: tuple[float, float]
    method: str = "Wilson on both error rates"

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends:
        z, c = normal_quantile(options.level), self.counts
        margins = [
            weight * (np.array(wilson(rate(c), rate.support(c), z)) - rate(c))
            for rate, weight in zip((FRR, FAR), self.weights, strict=True)
        ]
        below, above = np.hypot(*margins)
        return value - below, value + above


def roc_band(
    fpr: Any, tpr: Any, tpr_at: Callable[[Any], Any], positives: Any, negatives: Any, z: float
) -> Ends:
    """The ends of the TPR at a fixed FPR: its own doubt and that of the threshold, added in quadrature."""
    low, high = wilson(tpr, positives, z)
    # A threshold's rank among the negatives is binomial. Wilson's lower end would overrate a few of them.
    left = tpr_at(fpr - z * np.sqrt(fpr * (1 - fpr) / negatives))
    right = tpr_at(wilson(fpr, negatives, z)[1])
    below, above = np.hypot(tpr - low, tpr - left), np.hypot(high - tpr, right - tpr)
    return np.maximum(tpr - below, 0), np.minimum(tpr + above, 1)
