"""Intervals that need no resampling. Each holds only for equal, independent units."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from assay.metrics.counts import Counts, ratio
from assay.metrics.metric import Metric
from assay.metrics.rates import F1, IOU, Rate
from assay.stats.distributions import FEW_OF_A_CLASS, normal_quantile
from assay.stats.options import Options
from assay.stats.shapes import Ends, shaped, wilson

_DIRICHLET_DRAWS = 4000


class ClosedForm(Protocol):
    """Its numbers have the shape of the reading's value. It is built for resamples too, so it only stores."""

    @property
    def method(self) -> str: ...

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends: ...


@dataclass(frozen=True)
class Proportion:
    """The figure is a share of this many trials."""

    trials: Any
    method: str = "Wilson"

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends:
        return wilson(value, self.trials, normal_quantile(options.level))


@dataclass(frozen=True)
class ThroughIoU:
    """F1 is 2J / (1 + J), and J is a share of the units that are not true negatives."""

    counts: Counts
    method: str = "Wilson on IoU"

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends:
        low, high = Proportion(IOU.support(self.counts)).ends(IOU, IOU(self.counts), options)
        return 2 * low / (1 + low), 2 * high / (1 + high)


@dataclass(frozen=True)
class Posterior:
    """Quantiles of any rate over draws of the four cells, with half a unit added to each."""

    rate: Rate
    counts: Counts
    method: str = "Dirichlet"

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends:
        random = np.random.default_rng(options.seed)
        tails = [(1 - options.level) / 2, (1 + options.level) / 2]
        tables, inverse = np.unique(np.stack(self.counts, -1).reshape(-1, 4), axis=0, return_inverse=True)
        ends = np.empty((len(tables), 2))
        for row, cells in enumerate(tables):
            draws = Counts(*random.standard_gamma(cells[:, None] + 0.5, (4, _DIRICHLET_DRAWS)))
            ends[row] = np.quantile(self.rate(draws), tails)
        low, high = ends[inverse.reshape(-1)].T
        return low.reshape(np.shape(value)), high.reshape(np.shape(value))


@dataclass(frozen=True)
class Spread:
    """The figure's variance is known, from this many units."""

    variance: Any
    units: Any
    method: str

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends:
        return shaped(metric, value, np.nan_to_num(self.variance), self.units, options.level)


@dataclass(frozen=True)
class Mean:
    """The figure is a mean of this many units, whose squares add up to `squares`."""

    squares: Any
    units: Any
    method: str = "Student"

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends:
        mean_square = ratio(self.squares, self.units)
        spread = mean_square - value * value
        variance = ratio(np.where(spread > 1e-13 * mean_square, spread, 0), self.units - 1)
        return Spread(variance, self.units, self.method).ends(metric, value, options)


@dataclass(frozen=True)
class DeLong:
    """AUC: DeLong's variance on the logit scale, joined with Newcombe's score interval where that is weak."""

    variance: Any
    positives: Any
    negatives: Any
    method: str = "logit DeLong"

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends:
        z = normal_quantile(options.level)
        rarer = np.minimum(self.positives, self.negatives)
        odds, factor = value / (1 - value), np.exp(z * np.sqrt(self.variance) / (value * (1 - value)))
        low, high = 1 - 1 / (1 + odds / factor), 1 - 1 / (1 + odds * factor)
        # Few misranked units tell little about the variance, however many units there are.
        weak = (rarer < FEW_OF_A_CLASS) | (rarer * np.minimum(value, 1 - value) < 1) | ~(self.variance > 0)
        if not np.any(weak):
            return low, high
        least, most = self._newcombe(value, z)
        return np.where(weak, np.fmin(low, least), low), np.where(weak, np.fmax(high, most), high)

    def _newcombe(self, value: Any, z: float) -> Ends:
        half_size = (self.positives + self.negatives) / 2
        scale = z * z / self.positives / self.negatives
        inside = np.stack([value, value])
        outside = np.stack([np.zeros_like(value), np.ones_like(value)])
        for _ in range(36):
            auc = (inside + outside) / 2
            shape = 1 + (half_size - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
            holds = (value - auc) ** 2 <= scale * auc * (1 - auc) * shape
            inside, outside = np.where(holds, auc, inside), np.where(holds, outside, auc)
        return outside[0], outside[1]


def closed_form_of(rate: Rate, counts: Counts) -> ClosedForm:
    if rate.is_proportion:
        return Proportion(rate.support(counts))
    return ThroughIoU(counts) if rate.fraction is F1.fraction else Posterior(rate, counts)
