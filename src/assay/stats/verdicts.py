"""From tested differences to verdicts, with Holm's correction."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from assay.core.result import Difference, Verdict
from assay.stats.holm import holm


def with_verdicts(
    rivals: Sequence[Mapping[str, Difference]], signs: Mapping[str, int], primary: str, level: float
) -> list[dict[str, Difference]]:
    """The primary figure is adjusted across the rivals, and the others across rivals and figures together."""
    tested = {
        (rival, name): difference.p_adjusted
        for rival, each in enumerate(rivals)
        for name, difference in each.items()
        if difference.p_adjusted is not None
    }
    adjusted = holm({key: p for key, p in tested.items() if key[1] == primary})
    adjusted |= holm({key: p for key, p in tested.items() if key[1] != primary})
    return [
        {
            name: _judged(difference, adjusted.get((rival, name)), signs[name], level)
            for name, difference in each.items()
        }
        for rival, each in enumerate(rivals)
    ]


def _judged(difference: Difference, p: float | None, sign: int, level: float) -> Difference:
    if p is None or difference.low is None or difference.high is None:
        return difference
    verdict: Verdict = "inconclusive"
    if sign and p < 1 - level and not difference.low <= 0 <= difference.high:
        verdict = "better" if sign * difference.value > 0 else "worse"
    reason = None if sign else "neither direction is better"
    return replace(difference, p_adjusted=p, verdict=verdict, reason=reason)
