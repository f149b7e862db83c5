"""Quantiles for intervals. They avoid SciPy, whose import would take longer than most jobs."""

from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np

FEW_OF_A_CLASS = 30
"""With fewer of the rarer class, DeLong's variance is too noisy for normal quantiles."""


@lru_cache(maxsize=16)
def normal_quantile(level: float) -> float:
    """The half-width of a two-sided interval, in standard errors."""
    return NormalDist().inv_cdf((1 + level) / 2)


def student_quantile(level: float, units: Any) -> Any:
    """The same from `units` observations, by Cornish and Fisher's series. It is within 0.3% from five on."""
    z = normal_quantile(level)
    square = z * z
    step = 1 / np.maximum(np.asarray(units, np.float64) - 1, 1)
    terms = (
        (square + 1) / 4,
        ((5 * square + 16) * square + 3) / 96,
        (((3 * square + 19) * square + 17) * square - 15) / 384,
        ((((79 * square + 776) * square + 1482) * square - 1920) * square - 945) / 92160,
    )
    return z * (1 + step * (terms[0] + step * (terms[1] + step * (terms[2] + step * terms[3]))))
