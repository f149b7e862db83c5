"""Evidence that adds up: named sums for each unit, and a formula on their totals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from assay.core.arrays import Floats, Integers
from assay.metrics.counts import Counts
from assay.metrics.rates import Rate
from assay.stats.closed_forms import closed_form_of
from assay.stats.evidence import Clusters, Reading, Resampler
from assay.stats.paired import Hits
from assay.stats.sums import Sums

Totals: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Additive:
    sums: Mapping[str, Sums]
    formula: Callable[[Totals], Sequence[Reading]]
    """Each total has its sums' shape, or a lane axis before it: index with `...` and reduce over -1."""
    hits: Mapping[str, Callable[[Mapping[str, Any]], Any]] | None = None
    """For figures that are a share of right units, whether each is right, from `sums`. McNemar needs it."""

    def take(self, units: Integers) -> "Additive":
        return replace(self, sums={name: sums.take(units) for name, sums in self.sums.items()})

    def totals(self, weight: Floats | None) -> Totals:
        return {name: sums.total(weight) for name, sums in self.sums.items()}

    def read(self, weight: Floats | None) -> Sequence[Reading]:
        readings = self.formula(self.totals(weight))
        return [
            replace(reading, outcomes=partial(self._hits, self.hits[reading.name]))
            if self.hits and reading.name in self.hits and reading.classes is None
            else reading
            for reading in readings
        ]

    def _hits(self, of_sums: Callable[[Mapping[str, Any]], Any]) -> Hits:
        return Hits(of_sums(self.sums))

    def resampler(self, clusters: Clusters) -> Resampler:
        totallers = {name: sums.totaller(clusters) for name, sums in self.sums.items()}
        return lambda counts: self.formula({name: total(counts) for name, total in totallers.items()})


def read_rate(
    rate: Rate,
    counts: Counts,
    name: str | None = None,
    *,
    classes: Sequence[str] | None = None,
    positive: str = "positive",
    counts_units: bool = True,
) -> Reading:
    """A rate with its support and reason. Closed forms hold only for counts of units, not of pixels."""
    return Reading(
        name or rate.name,
        rate,
        rate(counts),
        classes=classes,
        support=rate.support(counts),
        reason=rate.undefined.replace("{}", positive) if classes is None else rate.undefined,
        closed_form=closed_form_of(rate, counts) if counts_units else None,
    )
