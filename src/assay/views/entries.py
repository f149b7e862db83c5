"""The cells and footnotes that tables of text are made of."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from assay.core.result import Cell, Difference, Figure, Result
from assay.views import wording

Tone = Literal["", "strong", "good", "bad", "faint"]
_TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "inconclusive": "faint"}
ABSENT = Figure(math.nan)
_ZEROS = re.compile(r"\.0+(?=\*?$)")
MORE_COLUMNS = "The JSON has more columns."


class Entry(NamedTuple):
    """One cell. Its text is inert."""

    text: str
    interval: str = ""
    value: float | None = None
    """Set for a number, which is aligned and sorted as one."""
    tone: Tone = ""
    hint: str = ""
    names_figure: bool = False


@dataclass(frozen=True)
class Sheet:
    title: str
    header: Sequence[Entry]
    rows: Sequence[Sequence[Entry]]
    footnotes: Sequence[str] = ()
    spills: bool = True
    """Columns that do not fit a terminal continue below, rather than being left out."""

    @property
    def interval_widths(self) -> list[int]:
        """The length of each column's longest interval."""
        return [
            max(len(entry.interval) for entry in column)
            for column in zip(self.header, *self.rows, strict=True)
        ]

    def is_numeric(self, column: int) -> bool:
        return any(row[column].value is not None for row in self.rows)


def words(*texts: str) -> list[Entry]:
    return [Entry(wording.inert(text)) for text in texts]


def name_entry(figure: str, result: Result | None = None) -> Entry:
    primary = result is not None and figure == result.primary
    return Entry(wording.inert(figure), tone="strong" if primary else "", names_figure=True)


def cell_entry(value: Cell) -> Entry:
    return Entry(wording.cell(value), value=None if isinstance(value, str | bool | None) else value)


def figure_entry(figure: Figure, with_interval: bool = True, with_method: bool = False) -> Entry:
    text = "" if figure is ABSENT else wording.number(figure.value) + "*" * _starred(figure)
    span = wording.interval(figure) if with_interval else ""
    hint = wording.inert(figure.reason or (with_method and figure.method) or "")
    return Entry(text, span, figure.value, "faint" if math.isnan(figure.value) else "", hint)


def as_counts(rows: Sequence[Sequence[Entry]]) -> list[list[Entry]]:
    """Drops the decimals from each column that holds only whole numbers, unless they are 0 and 1."""

    def tidied(column: Sequence[Entry]) -> Sequence[Entry]:
        values = [each.value for each in column if each.value is not None and not math.isnan(each.value)]
        if (
            max(values, default=0) <= 1
            or any(value % 1 for value in values)
            or any(e.interval for e in column)
        ):
            return column
        return [
            each._replace(text=_ZEROS.sub("", each.text)) if each.value is not None else each
            for each in column
        ]

    return [list(row) for row in zip(*map(tidied, zip(*rows, strict=True)), strict=True)]


def _starred(figure: Figure) -> bool:
    return figure.optimistic and not math.isnan(figure.value)


def p_entry(p: float | None, hint: str = "") -> Entry:
    return Entry(wording.p_value(p), value=p, hint=hint)


def judged(difference: Difference) -> list[Entry]:
    text, span = wording.number(difference.value, "+"), wording.interval(difference, "+")
    raw = wording.p_value(difference.p)
    return [
        Entry(text, span, difference.value, hint=difference.method or ""),
        p_entry(wording.deciding_p(difference), f"{raw} before any correction" if raw else ""),
        Entry(wording.outcome(difference), tone=_TONES[difference.verdict]),
    ]


def methods(label: str, figures: Mapping[str, Figure | Difference]) -> list[str]:
    """One line that names the methods in use, if there are any."""
    used = dict.fromkeys(figure.method for figure in figures.values() if figure.method)
    return [f"{label}: {'; '.join(used)}."] if used else []


def remarks(figures: Iterable[tuple[str, Figure | Difference]], most: int = 3) -> list[str]:
    """Why figures are missing or flattering, with those that share a reason on one line."""
    names_by_reason: dict[str, list[str]] = {}
    optimistic = False
    for name, figure in figures:
        optimistic |= isinstance(figure, Figure) and _starred(figure)
        if figure.reason:
            names_by_reason.setdefault(figure.reason, []).append(name)
    lines = []
    for reason, names in list(names_by_reason.items())[:most]:
        others = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
        lines.append(wording.inert(f"{', '.join(names[:3])}{others}: {reason}."))
    if len(names_by_reason) > most:
        lines.append(f"The JSON has {wording.count(len(names_by_reason) - most, 'more reason')}.")
    return lines + ["* Optimistic: its threshold was picked by looking at the truth."] * optimistic


def without_blank_columns(sheet: Sheet) -> Sheet:
    kept = [index for index in range(len(sheet.header)) if any(row[index].text for row in sheet.rows)]
    rows = [[row[index] for index in kept] for row in sheet.rows]
    return replace(sheet, header=[sheet.header[index] for index in kept], rows=rows)
