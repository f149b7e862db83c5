"""Tests between two models that need no resampling. Each holds only for equal, independent units."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from assay.core.arrays import Flags, Floats
from assay.stats.distributions import FEW_OF_A_CLASS, normal_quantile


class Test(NamedTuple):
    low: float
    high: float
    p: float
    method: str
    cautious_p: float = 0.0
    """A higher p-value for the verdict, where the published test is known to be too eager."""


@dataclass(frozen=True)
class Hits:
    """Whether each unit adds to a share, such as accuracy."""

    right: Flags

    def test(self, other: "Hits", level: float) -> Test | None:
        """McNemar's exact test, with Bonett and Price's interval."""
        from scipy.special import bdtr

        ours, theirs = np.asarray(self.right, bool), np.asarray(other.right, bool)
        wins, losses = int(np.count_nonzero(ours & ~theirs)), int(np.count_nonzero(theirs & ~ours))
        p = min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5))) if wins != losses else 1.0
        units = len(ours) + 2
        gap = (wins - losses) / units
        half = normal_quantile(level) * math.sqrt(((wins + losses + 2) / units - gap * gap) / units)
        return Test(gap - half, gap + half, p, "exact McNemar")


@dataclass(frozen=True)
class Placements:
    """In the order of the units: the share of negatives that each positive beats, and the reverse."""

    positives: Floats
    negatives: Floats
    """The share of positives that beat each negative."""

    def test(self, other: "Placements", level: float) -> Test | None:
        """DeLong's paired test. None where the data show no variance to go by."""
        gaps = self.positives - other.positives, self.negatives - other.negatives
        if min(map(len, gaps)) < 2:
            return None
        error = math.sqrt(sum(gap.var(ddof=1) / len(gap) for gap in gaps))
        if error < 1e-15:
            return None
        centre, half = float(gaps[0].mean()), normal_quantile(level) * error
        p = math.erfc(abs(centre) / error / math.sqrt(2))
        test = Test(centre - half, centre + half, p, "paired DeLong")
        if (rarer := min(map(len, gaps))) >= FEW_OF_A_CLASS:
            return test
        from scipy.special import stdtr

        return test._replace(cautious_p=2 * float(stdtr(rarer - 1, -abs(centre) / error)))


Outcomes: TypeAlias = Hits | Placements
