"""From an estimate and its variance to an interval that suits the metric's range."""

import math
from typing import Any

import numpy as np

from assay.metrics.metric import Metric
from assay.stats.distributions import normal_quantile, student_quantile

Ends = tuple[Any, Any]
NO_SPREAD = 1e-24
"""A variance this small beside the squared value is only rounding."""
_WIDEST_LOGIT = 2.5


def wilson(share: Any, trials: Any, z: Any) -> Ends:
    pull = z * z / trials
    half = np.sqrt(pull * share * (1 - share) + pull * pull / 4)
    return (share + pull / 2 - half) / (1 + pull), (share + pull / 2 + half) / (1 + pull)


def shaped(
    metric: Metric, centre: Any, variance: Any, units: Any, level: float, variance_units: Any = None
) -> Ends:
    """Student's interval, skewed away from the ends of the range.

    A figure with only a floor gets a log scale. An unbounded figure that did not vary gets NaN, since
    nothing tells its scale.
    """
    floor, ceiling = metric.range
    t = student_quantile(level, units if variance_units is None else variance_units)
    if math.isfinite(span := ceiling - floor):
        share = np.clip((centre - floor) / span, 0, 1)
        low, high = _share_ends(share, variance / span**2, t, wilson(share, units, normal_quantile(level)))
        return floor + span * low, floor + span * high
    half = t * np.sqrt(np.where(variance > NO_SPREAD * centre * centre, variance, np.nan))
    if math.isfinite(floor):
        # Past a factor of e, the log scale would only blow the interval up.
        above = np.maximum(centre - floor, half)
        growth = half / above
        return centre + above * np.expm1(-growth), centre + above * np.expm1(growth)
    return centre - half, centre + half


def _share_ends(share: Any, variance: Any, t: Any, unvaried: Ends) -> Ends:
    """Wilson's interval for the trials that would give this variance, joined with the logit interval.

    The logit scale suits figures such as AP, whose spread shrinks faster near an end than a share's does.
    """
    binomial, half = share * (1 - share), t * np.sqrt(variance)
    low, high = wilson(share, binomial / variance, t)
    odds = np.exp(np.minimum(half / binomial, _WIDEST_LOGIT))
    low = np.minimum(low, share / (share + (1 - share) * odds))
    high = np.maximum(high, share / (share + (1 - share) / odds))
    varied = (variance > NO_SPREAD) & (binomial > 0)
    return (
        np.where(varied, low, np.minimum(unvaried[0], share - half)),
        np.where(varied, high, np.maximum(unvaried[1], share + half)),
    )
