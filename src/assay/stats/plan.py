"""Who is drawn together, and how often in each resample."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from assay.core.arrays import Array, Floats, Integers
from assay.core.units import Keys, Units
from assay.stats.evidence import Clusters

FEWEST_UNITS = 5
DRAWS_PER_TABLE = 1000
# More units than this are dealt at random into bundles, which are as independent as the units were.
# The variance stays the same, and a resample's cost stops growing with the data.
_BUNDLES = 4096
_BUNDLES_OF_IDENTITIES = 512


@dataclass(frozen=True)
class Plan:
    clusters: Clusters
    draws: int
    """How many counts one resample draws."""
    effective: float
    """Kish's number of equal units that the weighted ones are worth."""
    evenness: float
    """The share of those that a variance is worth, which squares the weights (Satterthwaite)."""
    sides: tuple[Integers, Integers] | None = None
    """Where units lie between two identities, each cluster's two draws."""

    def counts(self, draws: Array) -> Array:
        """From draws[draw, lane] to counts[cluster, lane]."""
        if self.sides is None:
            return np.ascontiguousarray(draws)
        first, second = self.sides
        counts: Array = draws.take(first, 0)
        counts *= draws.take(second, 0)
        # A trial within one identity is drawn with it, once.
        within = first == second
        counts[within] = draws[first[within]]
        return counts

    def resamples(self, seed: int, span: slice) -> Array:
        """The counts of these resamples, which lie in one table, after a first lane of ones."""
        table, start = divmod(span.start, DRAWS_PER_TABLE)
        draws = np.ones((self.draws, 1 + span.stop - span.start), np.uint8)
        poisson = _poisson_table(seed, table, 1 << (self.draws - 1).bit_length())
        draws[:, 1:] = poisson[: self.draws, start : start + draws.shape[1] - 1]
        return self.counts(draws)


def independent_units(units: Units) -> int:
    """How many groups, or else units, have any weight."""
    if units.group:
        return int(np.count_nonzero(_identities(units)[1]))
    return units.count if units.weight is None else int(np.count_nonzero(units.weight))


def plan(units: Units, seed: int) -> Plan:
    weight = units.weight
    if not units.group:
        of_unit, count = _dealt(units.count, _BUNDLES, seed)
        worth = (units.count, 1.0) if weight is None else _worth(weight)
        return Plan(Clusters(of_unit, count, weight), count, *worth)
    sides, sizes = _identities(units)
    present = np.flatnonzero(sizes)
    draw_of = np.zeros(len(sizes), np.int32)
    draw_of[present], draws = _dealt(
        len(present), _BUNDLES if len(sides) == 1 else _BUNDLES_OF_IDENTITIES, seed
    )
    if len(sides) == 1:
        return Plan(Clusters(draw_of[sides[0]], draws, weight), draws, *_worth(sizes))
    first, second = draw_of[sides]
    pair = np.minimum(first, second) * draws + np.maximum(first, second)
    used = np.bincount(pair, minlength=draws * draws) > 0
    cluster_of = (np.cumsum(used) - 1).astype(np.int32)
    pairs = np.flatnonzero(used)
    return Plan(
        Clusters(cluster_of[pair], len(pairs), weight), draws, *_worth(sizes), np.divmod(pairs, draws)
    )


def _identities(units: Units) -> tuple[Integers, Floats]:
    """Each side's codes, in one numbering since a speaker may stand on either, and each code's weight."""
    keys = Keys.joined(units.group)
    sides = keys.codes.reshape(len(units.group), -1)
    return sides, np.sum([np.bincount(side, units.weight, len(keys.values)) for side in sides], 0, np.float64)


def _dealt(count: int, bundles: int, seed: int) -> tuple[Integers, int]:
    if count <= bundles:
        return np.arange(count, dtype=np.int32), count
    dealt = np.random.default_rng([seed, 0]).integers(0, 1 << 16, count, np.uint16)
    return np.bitwise_and(dealt, bundles - 1, dtype=np.int32), bundles


def _worth(weight: Floats) -> tuple[float, float]:
    """A plan's `effective` and `evenness`."""
    powers = weight / weight.sum()
    squares = float(np.square(powers, out=powers).sum())
    return 1 / squares, squares**3 / float(np.square(powers, out=powers).sum())


@cache
def _poisson_quantiles() -> Array:
    below = np.cumsum([math.exp(-1) / math.factorial(count) for count in range(12)])
    return np.searchsorted(below, (np.arange(1 << 16) + 0.5) / (1 << 16)).astype(np.uint8)


@lru_cache(maxsize=8)
def _poisson_table(seed: int, table: int, rows: int) -> Array:
    """Poisson counts of mean 1 stand in for drawing with replacement. Slices and rivals share a table."""
    uniform = np.random.default_rng([seed, 1 + table]).integers(
        0, 1 << 16, (rows, DRAWS_PER_TABLE), np.uint16
    )
    return _poisson_quantiles().take(uniform)
