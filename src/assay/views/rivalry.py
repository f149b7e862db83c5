"""The tables that compare models."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from assay.core.result import Difference, Result, Verdict
from assay.views import wording
from assay.views.entries import (
    Entry,
    Sheet,
    figure_entry,
    judged,
    methods,
    name_entry,
    remarks,
    without_blank_columns,
    words,
)
from assay.views.meanings import badness

_FEW, _LEADING = 12, 5
_OPPOSITES: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}


def comparison_sheets(result: Result) -> list[Sheet]:
    """For a narrow view. Of many differences, the first few get a row, and any that tell another story."""
    if not result.comparison:
        return []
    leading = {result.primary, *list(result.comparison)[:_LEADING]}
    expected = {"inconclusive", result.comparison.get(result.primary, Difference(math.nan)).verdict}
    shown = {
        name: each
        for name, each in result.comparison.items()
        if len(result.comparison) <= _FEW or name in leading or each.verdict not in expected
    }
    return [*ranking_sheets(result), difference_sheet(result, shown)]


def difference_sheet(result: Result, shown: Mapping[str, Difference]) -> Sheet:
    rows = [[name_entry(name, result), *judged(each)] for name, each in shown.items()]
    footnotes = methods("Tests", shown)
    if any(each.p_adjusted not in (None, each.p) for each in shown.values()):
        footnotes.append("p has Holm's correction for the number of tests.")
    if rest := Counter(
        wording.outcome(each) for name, each in result.comparison.items() if name not in shown
    ):
        footnotes.append(f"The other figures: {', '.join(f'{n} {word}' for word, n in rest.most_common())}.")
    title = wording.inert(f"{result.model} minus {result.rivals[0].name}")
    header = words("figure", "difference", "p", "verdict")
    return without_blank_columns(Sheet(title, header, rows, footnotes + remarks(shown.items())))


def ranking_sheets(result: Result) -> list[Sheet]:
    if len(result.rivals) < 2:
        return []
    name, rank = result.primary, badness(result.primary, result.task)
    own = [Entry(wording.inert(result.model), tone="strong"), figure_entry(result.metrics[name], False)]
    ranked = [(result.metrics[name], [*own, *words("", "", "")])]
    for rival in result.rivals:
        row = [
            *words(rival.name),
            figure_entry(rival.metrics[name], False),
            *judged(_mirrored(rival.comparison[name])),
        ]
        ranked.append((rival.metrics[name], row))
    ranked.sort(key=lambda pair: (math.isnan(pair[0].value), -rank(pair[0])))
    header = [*words("model"), name_entry(name), *words("difference", "p", "verdict")]
    note = wording.inert(f"Each row is compared with {result.model}.")
    return [Sheet("Models, best first", header, [row for _, row in ranked], [note])]


def _mirrored(difference: Difference) -> Difference:
    """As the rival sees it, since a verdict is read as being about the row that it stands in."""
    low, high = (None if end is None else -end for end in (difference.high, difference.low))
    verdict = _OPPOSITES.get(difference.verdict, difference.verdict)
    return replace(difference, value=-difference.value, low=low, high=high, verdict=verdict)
