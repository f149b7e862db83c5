"""Each slice's figures, and which slices are worse than the rest."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from assay.core.arrays import Integers
from assay.core.errors import InputError
from assay.core.result import Figure, Slice
from assay.core.threads import parallel
from assay.core.units import Units
from assay.stats.distributions import normal_quantile
from assay.stats.evidence import Study
from assay.stats.figures import Figures, estimate
from assay.stats.holm import holm
from assay.stats.options import Options

MOST_SLICES = 10_000


def partition(units: Units, column: str) -> dict[str, Integers]:
    """The units of each slice, by its name: `region=north`."""
    keys = units.by[column]
    sizes = np.bincount(keys.codes, minlength=len(keys.values))
    if (count := np.count_nonzero(sizes)) > MOST_SLICES:
        raise InputError(
            f"{column!r} has {count:,} values, and the limit is {MOST_SLICES:,} slices; "
            "slice by a coarser column, or put its values into bins"
        )
    order = np.argsort(keys.codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    present = sizes > 0
    parts = np.split(order, np.cumsum(sizes[present])[:-1])
    return {f"{column}={name}": part for name, part in zip(compress(keys.names, present), parts, strict=True)}


def slices(study: Study, primary: str, sign: int, options: Options) -> dict[str, Slice]:
    whole = replace(study, units=replace(study.units, ids=None, by={}))

    def figures_of(part: Integers | Study) -> tuple[Figures, int, float]:
        own = part if isinstance(part, Study) else whole.take(part)
        figures = estimate(own, options, per_class=False)
        return figures, own.units.count, _size(own.units, figures, primary)

    found: dict[str, Slice] = {}
    gaps: dict[str, float] = {}
    columns: Iterable[Mapping[str, Integers | Study]] = study.sliced or (
        partition(study.units, column) for column in study.units.by
    )
    for parts in columns:
        # Many small slices are mostly Python's work, and threads that wait for the GIL only slow it down.
        apply = map if len(parts) > max(200, study.units.count // 2000) else parallel
        each = dict(zip(parts, apply(figures_of, parts.values()), strict=True))
        found |= {name: Slice(count, figures.overall) for name, (figures, count, _) in each.items()}
        tested = {name: one for name in each if (one := found[name].metrics[primary]).low is not None}
        gaps.update(_against_the_rest(tested, {name: each[name][2] for name in tested}, options.level))
    # Twice the one-sided p: as strict as a verdict, and 1 for a slice that is better than the rest.
    chances = {name: math.erfc(-sign * gap / math.sqrt(2)) for name, gap in gaps.items() if sign}
    for name, p in holm(chances).items():
        found[name] = replace(found[name], p_adjusted=p, worse=p < 1 - options.level)
    return found


def _size(units: Units, figures: Figures, primary: str) -> float:
    support = figures.readings[primary].support
    if support is not None:
        return float(support)
    return units.count if units.weight is None else float(units.weight.sum())


def _against_the_rest(
    figures: Mapping[str, Figure], sizes: Mapping[str, float], level: float
) -> Iterator[tuple[str, float]]:
    """Each slice minus the weighted mean of the others, in standard errors.

    The errors are read off the sides of the intervals that face each other, which respects their skew.
    """
    if len(figures) < 2:
        return
    value, low, high = np.array([(one.value, one.low, one.high) for one in figures.values()], np.float64).T
    size = np.array(list(sizes.values()))
    below, above = np.square([value - low, high - value]) / normal_quantile(level) ** 2
    with np.errstate(all="ignore"):
        rest = size.sum() - size
        gap = value - ((size * value).sum() - size * value) / rest
        rest_below, rest_above = (
            ((size**2 * side).sum() - size**2 * side) / rest**2 for side in (below, above)
        )
        scores = gap / np.sqrt(np.where(gap < 0, above + rest_below, below + rest_above))
    yield from zip(figures, np.where(np.isfinite(scores), scores, 0).tolist(), strict=True)
