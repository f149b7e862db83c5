"""The figures of a set of images: means, pooled counts, and those at the best shared threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from assay.core.arrays import Array, Flags, Floats, Integers
from assay.core.threads import parallel, spans
from assay.metrics.catalogue import tamper as declared
from assay.metrics.catalogue.tamper import TUNED
from assay.metrics.counts import Counts, ratio
from assay.metrics.metric import Metric
from assay.metrics.operating_points import EerRule
from assay.metrics.sweep import Sweep
from assay.stats.ranked import Ranked, read_eer, read_roc_auc
from assay.metrics.rates import F1, FPR, IOU, MCC, NMM, PRECISION, RECALL, Rate
from assay.stats.additive import Additive, Totals
from assay.stats.evidence import Clusters, Reading, Resampler
from assay.stats.sums import Rows
from assay.tasks.tamper.figures import CUTS, GRID, best_places, guide, rate_of, shown_threshold, sweep_of
from assay.tasks.tamper.images import IMAGES_PER_JOB, Images
from assay.tasks.tamper.settings import Settings

NO_TAMPERED = "no tampered image has scored pixels of the kinds that it needs"

_FIXED: dict[str, Metric] = {rate.name: rate for rate in (*TUNED, PRECISION, RECALL)}
_RANKING = {each.name: each for each in (declared.PIXEL_AUC, declared.PIXEL_AP, declared.PIXEL_EER)}
_OPTIMUM = {f"optimum_{rate.name}": rate for rate in TUNED} | {"optimum_threshold": declared.THRESHOLD}
_PERMUTED = {f"permuted_{rate.name}": rate for rate in (F1, IOU, MCC)}


def primary(images: Images) -> str:
    return guide(images.settings).name if images.has_threshold else "pixel_auc"


def averaged(images: Images) -> dict[str, Metric]:
    """The figures that are means over the tampered images, of those that these maps allow."""
    return {
        **(_FIXED if images.has_threshold else {}),
        **({"gwl1": declared.GWL1} if images.bounded else {}),
        **_RANKING,
        **_OPTIMUM,
        **(_PERMUTED if images.has_threshold else {}),
        "permuted_pixel_auc": declared.PIXEL_AUC,
    }


def means(images: Images, trials: bool) -> Additive:
    metrics = averaged(images)
    values = [np.where(images.tampered, images.columns[name], np.nan) for name in metrics]
    if images.has_threshold:
        metrics["authentic_fpr"] = declared.AUTHENTIC_FPR
        values.append(np.where(images.authentic, FPR(images.fixed), np.nan))
    if trials:
        metrics["response_rate"] = declared.RESPONSE_RATE
        values.append(images.each("responded"))
    table = np.stack(values, axis=1)
    defined = ~np.isnan(table)
    sums = {"sums": Rows(np.where(defined, table, 0)), "defined": Rows(defined)}
    return Additive(sums, partial(_read_means, metrics, images.settings))


def _read_means(metrics: Mapping[str, Metric], settings: Settings, totals: Totals) -> list[Reading]:
    values = ratio(totals["sums"], totals["defined"])
    return [
        Reading(
            name,
            metric,
            np.trunc(values[..., place])
            if settings.nist and metric is declared.THRESHOLD
            else values[..., place],
            support=totals["defined"][..., place],
            reason="there is no authentic image" if name == "authentic_fpr" else NO_TAMPERED,
            optimistic=name in _OPTIMUM,
        )
        for place, (name, metric) in enumerate(metrics.items())
    ]


def pooled_rates(images: Images) -> Additive:
    def formula(totals: Totals) -> list[Reading]:
        counts = Counts(*np.moveaxis(totals["counts"], -1, 0))
        return [
            _pooled(f"pooled_{rate.name}", rate, rate_of(rate, counts, images.settings), counts.positives)
            for rate in (F1, IOU, MCC, NMM)
        ]

    return Additive({"counts": Rows(np.stack(images.fixed, 1) * images.tampered[:, None])}, formula)


def detection(images: Images) -> Ranked:
    """Whether each whole image is found to be tampered."""
    has_score = ~np.isnan(images.scores)
    starts = None if has_score.all() else np.append(0, np.cumsum(has_score))
    rule: EerRule = "nearest" if images.settings.nist else "interpolated"

    def formula(sweep: Sweep) -> list[Reading]:
        readings = read_roc_auc(sweep, "image_auc"), read_eer(sweep, "image_eer", rule=rule)
        return [
            replace(each, reason="it needs scores of both tampered and authentic images") for each in readings
        ]

    return Ranked(images.each("tampered")[has_score], images.scores[has_score], formula, starts)


def _pooled(name: str, metric: Metric, value: Any, support: Any) -> Reading:
    return Reading(name, metric, value, support=support, reason=NO_TAMPERED)


def pooled_auc(images: Images) -> Additive:
    def formula(totals: Totals) -> list[Reading]:
        sweep = sweep_of(totals["pixels"])
        return [_pooled("pooled_pixel_auc", declared.PIXEL_AUC, sweep.roc_auc, sweep.totals[0])]

    return Additive({"pixels": Rows(images.histograms * images.tampered[:, None, None])}, formula)


def mask_average_auc(images: Images) -> Additive:
    """Each image's histograms are scaled to a sum of 1, so that adding them averages its rates."""

    def formula(totals: Totals) -> list[Reading]:
        sweep = sweep_of(totals["shares"], np.append(-1, GRID))
        return [_pooled("mask_average_auc", declared.MASK_AVERAGE_AUC, sweep.roc_auc, sweep.totals[0])]

    sizes = images.histograms.sum(-1, keepdims=True) * images.tampered[:, None, None]
    findable = sizes[:, 1, 0] > 0
    shares = np.zeros((len(sizes), 2, len(GRID) + 1))
    np.divide(images.histograms, sizes, out=shares[..., 1:], where=findable[:, None, None] & (sizes > 0))
    # NIST gives a probe with nothing to find an FPR of 0 throughout: its pixels lie below every level.
    shares[:, 0, 0] = ~findable & (sizes[:, 0, 0] > 0)
    return Additive({"shares": Rows(shares)}, formula)


@dataclass(frozen=True)
class SharedThreshold:
    """The mean rates at the one threshold that suits these images best. A slice finds its own."""

    histograms: Array
    tampered: Flags
    settings: Settings

    def take(self, units: Integers) -> "SharedThreshold":
        return replace(self, histograms=self.histograms[units], tampered=self.tampered[units])

    def curves(self, weight: Floats | None = None) -> dict[Rate, Floats]:
        """Each rate's mean at each of `CUTS`."""
        weights = self.tampered * (1.0 if weight is None else weight)

        def add_up(part: slice) -> Floats:
            counts = sweep_of(self.histograms[part]).counts_at(CUTS)
            values = np.stack([rate_of(rate, counts, self.settings) for rate in TUNED])
            defined = ~np.isnan(values)
            return (np.stack([np.where(defined, values, 0), defined]) * weights[part, None]).sum(-2)

        totals = np.sum(parallel(add_up, spans(len(weights), IMAGES_PER_JOB)), axis=0)
        return dict(zip(TUNED, ratio(*totals), strict=True))

    def best(self, weight: Floats | None = None) -> tuple[dict[Rate, Floats], dict[Rate, Any]]:
        """The curves, and where each is read."""
        curves = self.curves(weight)
        return curves, best_places(curves.__getitem__, self.settings)

    def read(self, weight: Floats | None) -> Sequence[Reading]:
        curves, places = self.best(weight)
        leader = guide(self.settings)
        found = not np.isnan(curves[leader]).all()
        threshold = shown_threshold(CUTS[places[leader]], self.settings) if found else np.nan
        figures = [(rate.name, rate, curves[rate][places[rate]]) for rate in TUNED]
        return [
            Reading(f"maximum_{name}", metric, value, reason=NO_TAMPERED, optimistic=True)
            for name, metric, value in [*figures, ("threshold", declared.THRESHOLD, threshold)]
        ]

    def resampler(self, clusters: Clusters) -> Resampler:
        raise NotImplementedError("a figure at a tuned threshold has no interval")
