"""Evidence for the AUC and average precision of many classes.

Every figure here is smooth in the rows' weights. So its variance is the sum of the rows' squared influences,
and a resample moves it by the sum of their influences, which spares a sweep for each class and resample.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from assay.core.arrays import Array, Floats, Integers
from assay.core.threads import parallel, spans
from assay.metrics.catalogue.ranking import AVERAGE_PRECISION, ROC_AUC
from assay.metrics.counts import mean_of_defined, ratio
from assay.metrics.metric import Metric
from assay.metrics.rank_sums import RankSums
from assay.stats.closed_forms import ClosedForm, DeLong, Spread
from assay.stats.evidence import Clusters, Reading, Resampler
from assay.stats.options import Options
from assay.stats.shapes import Ends
from assay.stats.sums import Rows
from assay.tasks.classification.placed import Histogram, Placed
from assay.tasks.classification.ranking import ClassScores

AREAS = {metric.name: metric for metric in (ROC_AUC, AVERAGE_PRECISION)}
_ONE_CLASS = "the truth does not have both positives and negatives"


@dataclass(frozen=True)
class _Influences:
    of_rows: Callable[[], Floats]
    method: str = "influence function"

    def ends(self, metric: Metric, value: Any, options: Options) -> Ends:
        influences = self.of_rows()
        return Spread(np.square(influences).sum(), len(influences), self.method).ends(metric, value, options)


@dataclass(frozen=True)
class _Weighed:
    """The figures, and each row's influence on them, under one set of weights."""

    source: "RankedClasses"
    weight: Floats | None

    def _histograms(self, weight: Floats | None) -> list[Histogram]:
        placed = self.source.placed
        jobs = spans(len(placed), max(1, (1 << 17) // len(self.source.data.truth)))
        return [
            one
            for some in parallel(lambda job: [each.histogram(weight) for each in placed[job]], jobs)
            for one in some
        ]

    @cached_property
    def plain(self) -> list[Histogram]:
        return self._histograms(self.weight)

    @cached_property
    def balanced(self) -> list[Histogram]:
        return self._histograms(self.source.data.balanced(self.weight))

    @cached_property
    def pooled(self) -> Histogram:
        return self.source.pooled.histogram(
            None if self.weight is None else self.weight.repeat(len(self.plain))
        )

    @cached_property
    def sums(self) -> RankSums:
        return RankSums._make(np.array([one.sweep.sums for one in self.plain], np.float64).T)

    def value(self, name: str, kind: str) -> Any:
        if kind == "micro":
            return getattr(self.pooled.sweep, name)
        if kind == "ovo":
            return mean_of_defined(np.array([one.sweep.roc_auc for one in self.balanced]))
        return mean_of_defined(getattr(self.sums, name), self.sums.positives if kind == "weighted" else 1.0)

    def influences(self, name: str, kind: str) -> Floats:
        data = self.source.data
        if kind == "micro":
            pooled: Floats = (
                self.pooled.influences(name).take(self.source.pooled.cells).reshape(data.scores.shape).sum(1)
            )
            return pooled
        values = getattr(self.sums, name)
        shares = ~np.isnan(values) * (self.sums.positives if kind == "weighted" else 1.0)
        total = np.zeros(len(data.truth))
        for place, histogram in enumerate(self.balanced if kind == "ovo" else self.plain):
            table = histogram.influences(name) * shares[place]
            if kind == "weighted" and shares[place]:
                # A positive also makes its class count for more.
                table[1::2] += values[place] - self._weighted_means[name]
            total += table.take(self.source.placed[place].cells)
        if kind == "ovo":
            # A row's weight is a share of its class's, which stays the same in all.
            centres = np.bincount(data.truth, total * data.balanced(self.weight))
            total = np.nan_to_num(
                ratio(total - centres[data.truth], self.sums.positives[data.truth]), posinf=0, neginf=0
            )
        return total / (shares.sum() or 1)

    @cached_property
    def _weighted_means(self) -> dict[str, float]:
        return {name: self.value(name, "weighted") for name in AREAS}

    def of_each_class(self, name: str) -> Array:
        """The influences [row, class]."""
        pairs = zip(self.plain, self.source.placed, strict=True)
        return np.stack(
            [one.influences(name).astype(np.float32).take(placed.cells) for one, placed in pairs], 1
        )

    @cached_property
    def readings(self) -> list[Reading]:
        return [*self._averages(), *self._classes()]

    def _averages(self) -> Iterator[Reading]:
        for figure in self.source.names:
            name, _, kind = figure.rpartition("_")
            if name in AREAS:
                form = _Influences(partial(self.influences, name, kind))
                yield Reading(
                    figure, AREAS[name], self.value(name, kind), reason=_ONE_CLASS, closed_form=form
                )

    def _classes(self) -> Iterator[Reading]:
        sums, classes = self.sums, self.source.classes

        def reason(place: int) -> str:
            return f"{'nothing but' if sums.positives[place] else 'no'} {classes[place]} in the truth"

        forms: dict[str, ClosedForm] = {
            "roc_auc": DeLong(sums.roc_auc_variance, sums.positives, sums.negatives),
            "average_precision": Spread(sums.average_precision_variance, sums.positives, _Influences.method),
        }
        for name, metric in AREAS.items():
            if any(figure.startswith(name) for figure in self.source.names):
                yield Reading(
                    name,
                    metric,
                    getattr(sums, name),
                    classes=classes,
                    support=sums.positives,
                    reason=reason,
                    closed_form=forms[name],
                )


@dataclass(frozen=True)
class RankedClasses:
    data: ClassScores
    classes: Sequence[str]
    names: Sequence[str]
    """Such as `roc_auc_macro`."""
    _known: list[_Weighed] = field(default_factory=list, init=False, repr=False)

    @cached_property
    def placed(self) -> list[Placed]:
        return self.data.each_class(Placed.of)

    @cached_property
    def pooled(self) -> Placed:
        return Placed.of(self.data.flags().ravel(), self.data.scores.ravel())

    def weighed(self, weight: Floats | None) -> _Weighed:
        if not self._known or self._known[0].weight is not weight:
            self._known[:] = [_Weighed(self, weight)]
        return self._known[0]

    def take(self, units: Integers) -> "RankedClasses":
        return replace(self, data=ClassScores(self.data.truth[units], self.data.scores[units]))

    def read(self, weight: Floats | None) -> list[Reading]:
        return self.weighed(weight).readings

    def resampler(self, clusters: Clusters) -> Resampler:
        weighed = self.weighed(clusters.weight)
        shifts = [
            Rows(
                weighed.influences(*one.name.rpartition("_")[::2])
                if one.classes is None
                else weighed.of_each_class(one.name)
            ).totaller(clusters)
            for one in weighed.readings
        ]
        positives = Rows(self.data.flags()).totaller(clusters)

        def readings(counts: Array) -> list[Reading]:
            support = positives(counts)
            return [
                replace(
                    one, value=one.value + shift(counts), support=None if one.classes is None else support
                )
                for one, shift in zip(weighed.readings, shifts, strict=True)
            ]

        return readings
