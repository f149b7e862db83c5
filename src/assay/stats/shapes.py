"""From an estimate and its variance to an interval that suits the metric's range."""

import math
from typing import Any

import numpy as np

from assay.metrics.metric import Metric
from assay.stats.distributions import normal_quantile, student_quantile

Ends = tuple[Any, Any]
NO_SPREAD = 1e-24
"""A variance this small beside the squared value is only rounding."""


def wilson(share: Any, trials: Any, z: Any) -> Ends:
    pull = z * z / trials
    half = np.sqrt(pull * share * (1 - share) + pull * pull / 4)
    return (share + pull / 2 - half) / (1 + pull), (share + pull / 2 + half) / (1 + pull)


def shaped(metric: Metric, centre: Any, variance: Any, units: Any, level: float) -> Ends:
    """Student's interval, skewed away from the ends of the range.

    A bounded figure gets Wilson's shape, for the number of trials that would give its variance. Where nothing
    varied, as with a perfect score, that number is the units. A figure with only a floor gets a log scale.
    An unbounded figure that did not vary gets NaN, since nothing tells its scale.
    """
    floor, ceiling = metric.range
    t = student_quantile(level, units)
    if math.isfinite(ceiling - floor):
        span = ceiling - floor
        share = np.clip((centre - floor) / span, 0, 1)
        binomial = share * (1 - share) * span * span
        varied = (variance > NO_SPREAD) & (binomial > 0)
        trials = np.where(varied, binomial / variance, units)
        low, high = wilson(share, trials, np.where(varied, t, normal_quantile(level)))
        return floor + span * low, floor + span * high
    half = t * np.sqrt(np.where(variance > NO_SPREAD * centre * centre, variance, np.nan))
    if math.isfinite(floor):
        # Past a factor of e, the log scale would only blow the interval up.
        above = np.maximum(centre - floor, half)
        growth = half / above
        return centre + above * np.expm1(-growth), centre + above * np.expm1(growth)
    return centre - half, centre + half
