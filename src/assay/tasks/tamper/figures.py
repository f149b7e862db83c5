"""Each image's figures from its sweep: one image of float scores, or many histograms at once."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from assay.core.arrays import Array, Floats
from assay.metrics.catalogue.tamper import BWL1, TUNED
from assay.metrics.counts import Counts, ratio
from assay.metrics.rates import F1, FNR, FPR, IOU, MCC, PRECISION, RECALL, Rate
from assay.metrics.sweep import Sweep
from assay.tasks.tamper.settings import WHITE, Settings

Columns: TypeAlias = dict[str, Any]
"""By name, a number for each image. NaN is undefined."""

GRID = np.arange(WHITE + 1) / WHITE
"""The score of each bin of a histogram."""
CUTS = np.arange(WHITE + 1, -1, -1) / WHITE
"""Thresholds from one that calls nothing to one that calls all, so that the strictest wins a tie."""

_WRONGNESS = np.stack([np.arange(WHITE + 1), np.arange(WHITE, -1, -1)])
_BLOCK = 64


def guide(settings: Settings) -> Rate:
    """The rate whose best threshold is reported."""
    return MCC if settings.nist else F1


def rate_of(rate: Rate, counts: Counts, settings: Settings) -> Floats:
    """NaN where the image has nothing to find, except that NIST then still counts MCC and BWL1."""
    if settings.nist and rate is MCC:
        value = MCC(counts)
        return np.where(np.isnan(value) & (counts.total > 0), 0.0, value)
    if settings.nist and rate is BWL1:
        return BWL1(counts)
    return np.where(counts.positives > 0, rate.for_averages(counts), np.nan)


def best_places(curve_of: Callable[[Rate], Floats], settings: Settings) -> dict[Rate, Any]:
    """Where on the last axis to read each rate: at its own best, or under NIST's protocol at MCC's."""

    def best(rate: Rate) -> Any:
        return np.fmax(rate.sign * curve_of(rate), -np.inf).argmax(-1)

    return dict.fromkeys(TUNED, best(MCC)) if settings.nist else {rate: best(rate) for rate in TUNED}


def shown_threshold(cut: Any, settings: Settings) -> Any:
    return np.rint(WHITE - WHITE * cut) if settings.nist else cut


def sweep_of(histograms: Array, levels: Floats = GRID) -> Sweep:
    """From [..., untouched or tampered, bin]."""
    return Sweep.from_histograms(histograms[..., 1, :], histograms[..., 0, :], levels)


def of_histograms(histograms: Array, settings: Settings) -> Columns:
    sweep = sweep_of(histograms)
    error = (histograms * _WRONGNESS).sum((1, 2)) / WHITE
    return _columns(sweep, CUTS, sweep.counts_at(CUTS), error, settings)


def of_scores(sweep: Sweep, bounded: bool, settings: Settings) -> Columns:
    """Exact over every distinct score. `bounded` says that they lie from 0 to 1."""
    cuts = _promising(sweep, settings)[::-1]
    below = (np.append(len(half), half.searchsorted(cuts)) for half in (sweep.positives, sweep.negatives))
    error = np.nan
    if bounded:
        missed = len(sweep.positives) - sweep.positives.sum(dtype=np.float64)
        error = missed + sweep.negatives.sum(dtype=np.float64)
    return _columns(sweep, np.append(np.inf, cuts), sweep.counts_from(*below), error, settings)


def _promising(sweep: Sweep, settings: Settings) -> Array:
    """The ascending scores among which every rate has its best threshold.

    A best threshold is some tampered pixel's score. Within a block of those scores, no rate can beat what
    the block's most hits would give with its fewest false alarms, and that rules most blocks out.
    """
    scores = sweep.positives
    if len(scores) <= _BLOCK**2:
        return scores
    edges = np.append(scores[::_BLOCK], scores[-1])
    counts = sweep.counts_at(edges)
    ideal = Counts(counts.tp[:-1], counts.fp[1:], counts.fn[:-1], counts.tn[1:])
    hopeful = np.zeros(len(edges) - 1, np.bool_)
    for rate in TUNED:
        bound, reached = (rate.sign * rate_of(rate, each, settings) for each in (ideal, counts))
        hopeful |= bound > reached.max()
    return np.union1d(edges, scores[hopeful.repeat(_BLOCK)[: len(scores)]])


def _columns(sweep: Sweep, cuts: Floats, counts: Counts, error: Any, settings: Settings) -> Columns:
    fixed = sweep.counts_at([settings.cut]).at(0)
    inverted = Counts(fixed.fn, fixed.tn, fixed.tp, fixed.fp)
    findable = fixed.positives > 0
    counted = fixed.total > 0 if settings.nist else findable
    columns = {rate.name: rate_of(rate, fixed, settings) for rate in (*TUNED, PRECISION, RECALL)}
    columns |= {
        "gwl1": np.where(counted, ratio(error, fixed.total), np.nan),
        "pixel_auc": sweep.roc_auc,
        "pixel_ap": sweep.average_precision,
        "pixel_eer": _nearest_eer(counts) if settings.nist else sweep.eer,
    }
    if settings.nist:
        for name, value in (("pixel_auc", 0.0), ("pixel_eer", 0.5)):
            columns[name] = np.where(counted & ~findable, value, columns[name])
    places = best_places(lambda rate: rate_of(rate, counts, settings), settings)
    at = {rate: Counts(*(_pick(count, place) for count in counts)) for rate, place in places.items()}
    columns |= {f"optimum_{rate.name}": rate_of(rate, at[rate], settings) for rate in TUNED}
    best_cut = shown_threshold(cuts[places[guide(settings)]], settings)
    columns["optimum_threshold"] = np.where(counted, best_cut, np.nan)
    for rate in (F1, IOU, MCC):
        columns[f"permuted_{rate.name}"] = np.maximum(columns[rate.name], rate_of(rate, inverted, settings))
    columns["permuted_pixel_auc"] = np.maximum(sweep.roc_auc, 1 - sweep.roc_auc)
    return columns | named(fixed) | named(at[guide(settings)], "optimum_")


def named(counts: Counts, prefix: str = "") -> Columns:
    return {prefix + name: count for name, count in counts._asdict().items()}


def _nearest_eer(counts: Counts) -> Floats:
    far, frr = FPR(counts), FNR(counts)
    return _pick(far + frr, np.abs(far - frr).argmin(-1)) / 2


def _pick(values: Array, place: Any) -> Array:
    return values[place] if values.ndim == 1 else values[np.arange(len(values)), place]  # type: ignore[no-any-return]
