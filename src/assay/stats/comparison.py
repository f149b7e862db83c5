"""Paired differences between models that were scored on the same units."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from assay.core.arrays import Array, Floats
from assay.core.result import Difference
from assay.metrics.metric import Metric
from assay.metrics.rates import Rate
from assay.stats.bootstrap import Found, Lanes, lanes_of, resample
from assay.stats.distributions import normal_quantile, student_quantile
from assay.stats.evidence import Study
from assay.stats.figures import read, why_undefined
from assay.stats.options import Options
from assay.stats.paired import Test
from assay.stats.plan import FEWEST_UNITS, Plan, independent_units, plan
from assay.stats.shapes import NO_SPREAD

_MOST_UNITS_FOR_SIGN_FLIPS = 15


class _Side(NamedTuple):
    """One model's reading, and which of its values is meant."""

    found: Found
    place: int

    @property
    def value(self) -> float:
        return float(np.ravel(self.found.reading.value)[self.place])


def _sides(study: Study, label: str | None) -> Iterator[tuple[str, _Side]]:
    for found in read(study):
        classes = found.reading.classes
        if classes is None and label is None:
            yield found.reading.name, _Side(found, 0)
        elif classes is not None and label in classes:
            yield found.reading.name, _Side(found, classes.index(label))


def differences(
    ours: Study, theirs: Study, options: Options, label: str | None = None
) -> dict[str, Difference]:
    """Ours minus theirs, for the overall figures or one class's, as yet without verdicts."""
    other = dict(_sides(theirs, label))
    pairs = {name: (side, other[name]) for name, side in _sides(ours, label) if name in other}
    enough = independent_units(ours.units) >= FEWEST_UNITS
    reasons = {name: _untestable(*pair, enough) for name, pair in pairs.items()}
    tests: dict[str, Test] = {}
    if options.interval != "bootstrap" and ours.units.independent:
        for name, (one, two) in pairs.items():
            if not reasons[name] and (test := _direct_test(one, two, options.level)):
                tests[name] = test
    if rest := {name: pair for name, pair in pairs.items() if not reasons[name] and name not in tests}:
        tests.update(zip(rest, _resampled_tests(ours, theirs, list(rest.values()), options), strict=True))
    return {
        name: _difference(one.value - two.value, one.found.reading.metric, tests.get(name), reasons[name])
        for name, (one, two) in pairs.items()
    }


def _untestable(ours: _Side, theirs: _Side, enough_units: bool) -> str | None:
    for side in (ours, theirs):
        if not math.isfinite(side.value):
            return why_undefined(side.found.reading, side.place) if math.isnan(side.value) else "infinite"
    if not (ours.found.reading.has_interval and theirs.found.reading.has_interval):
        return "no test is known to hold for this figure"
    return None if enough_units else f"fewer than {FEWEST_UNITS} independent units"


def _direct_test(ours: _Side, theirs: _Side, level: float) -> Test | None:
    one, two = ours.found.reading.outcomes, theirs.found.reading.outcomes
    if one is None or two is None:
        return None
    first: Any = one()
    return first.test(two(), level)  # type: ignore[no-any-return]


def _difference(value: float, metric: Metric, test: Test | None, reason: str | None) -> Difference:
    if test is None or math.isnan(test.low + test.p):
        return Difference(value, reason=reason or "too few resamples define this figure")
    span = metric.range[1] - metric.range[0]
    low, high = min(max(test.low, -span), value), max(min(test.high, span), value)
    return Difference(value, low, high, test.p, max(test.p, test.cautious_p), method=test.method)


def _columns(study: Study, sides: Sequence[_Side], draws: Plan) -> Lanes:
    lanes = lanes_of(study.evidence, [side.found for side in sides], draws)
    starts = np.cumsum([0, *(np.size(side.found.reading.value) for side in sides)])[:-1]
    columns = starts + [side.place for side in sides]

    def chosen(counts: Array) -> tuple[Floats, Floats]:
        values, supports = lanes(counts)
        return values[:, columns], supports[:, columns]

    return chosen


def _resampled_tests(
    ours: Study, theirs: Study, pairs: Sequence[tuple[_Side, _Side]], options: Options
) -> Iterator[Test]:
    from scipy.special import stdtr

    draws = plan(ours.units, options.seed)
    first = _columns(ours, [one for one, _ in pairs], draws)
    second = _columns(theirs, [two for _, two in pairs], draws)

    def gaps(counts: Array) -> tuple[Floats, Floats]:
        (one, support), (two, other_support) = first(counts), second(counts)
        return one - two, support + other_support

    width = max(side.found.width for pair in pairs for side in pair)
    bias, variance, units, variance_units = resample(gaps, width, draws, options)
    if not variance.any() and _is_unchanged(pairs):
        yield from [Test(0.0, 0.0, 1.0, "identical in every resample")] * len(pairs)
        return
    flips = (
        _sign_flips(gaps, draws) if draws.draws <= _MOST_UNITS_FOR_SIGN_FLIPS else np.full(len(pairs), np.nan)
    )
    method = "paired group bootstrap" if ours.units.group else "paired bootstrap"
    for place, (one, two) in enumerate(pairs):
        gap, count = one.value - two.value, units[place]
        centre = gap - bias[place]
        if variance[place] <= NO_SPREAD * max(one.value**2, two.value**2):
            # The models parted at no unit, or equally at all: only the number of units bounds the gap.
            floor, ceiling = one.found.reading.metric.range
            pull = normal_quantile(options.level) ** 2
            half = (ceiling - floor) * pull / (count + pull) if math.isfinite(ceiling - floor) else 0.0
            p = float(abs(gap) < 1e-12)
        else:
            error = math.sqrt(variance[place] + _unseen_variance(one, two, ours.units.weight))
            half = error * student_quantile(options.level, variance_units[place])
            # The interval spans both centres, so the test takes whichever is nearer to zero.
            nearer = min(abs(gap), abs(centre)) if gap * centre > 0 else 0.0
            p = 2 * float(stdtr(max(variance_units[place] - 1, 1), -nearer / error))
        flipped = not math.isnan(flips[place])
        # However large the gaps, n units all favour one model by chance once in 2^(n-1).
        p = max(float(flips[place]) if flipped else p, 0.5 ** (round(count) - 1))
        yield Test(
            float(min(gap, centre) - half),
            float(max(gap, centre) + half),
            p,
            f"{method}, sign flips" if flipped else method,
        )


def _is_unchanged(pairs: Sequence[tuple[_Side, _Side]]) -> bool:
    """Whether figures that never parted show one model given twice, which must pass a gate on the difference.

    Unlike models can share their counts, or a perfect score, by chance.
    """
    metrics = [(one.found.reading.metric, one.value) for one, _ in pairs]
    return all(one.value == two.value for one, two in pairs) and any(
        not isinstance(metric, Rate) and value not in metric.range for metric, value in metrics
    )


def _unseen_variance(ours: _Side, theirs: _Side, weight: Floats | None) -> float:
    """Resampling misses 1/n of the variance of a class of n. How far its gap strays shows that variance."""
    if (first := ours.found.reading.terms) is None or (second := theirs.found.reading.terms) is None:
        return 0.0
    (one, support), (two, _) = ((value[own > 0], own[own > 0]) for value, own in (first, second))
    if len(one) != len(two):
        return 0.0
    size = np.maximum(support / (1 if weight is None else weight[weight > 0].mean()), 1)
    strays = one - two - np.mean(one - two)
    return float((strays**2 / size).sum()) / len(size) ** 2


def _sign_flips(gaps: Lanes, draws: Plan) -> Floats:
    """Exact p-values from every choice of signs for the units' jackknife pseudo-values."""
    count = draws.draws
    with np.errstate(all="ignore"):
        values, _ = gaps(draws.counts(1 - np.eye(count, count + 1, 1, np.uint8)))
        pseudo = count * values[0] - (count - 1) * values[1:]
        sums = pseudo[:1]
        for row in pseudo[1:]:
            sums = np.concatenate([sums + row, sums - row])
        as_extreme = np.abs(sums) >= np.abs(sums[0]) - 1e-9 * np.abs(pseudo).sum(0) - 1e-14
    return np.where(np.isfinite(sums[0]), as_extreme.mean(0), np.nan)
