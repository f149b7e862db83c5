"""Paragraphs and tables, set in 80 columns."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from assay.views import wording
from assay.views.entries import MORE_COLUMNS, Entry, Sheet

Span = tuple[str, str]
"""Text and its tone."""
Row = list[Span]

WIDTH = 80
_GAP = 2
_WIDEST_TEXT = 36
_NARROWEST_TEXT = 16
_INSIDE_INTERVAL = re.compile(r"(?<=\d,) (?=[-+.\de]+\])")


def wrap(text: str, lead: str = "", indent: str = "") -> list[str]:
    """Lines that fit the width, however many of the characters take two columns."""
    width = WIDTH - min(wording.width(text) - len(text), WIDTH // 2)
    # A line break inside an interval makes it hard to read.
    bound = _INSIDE_INTERVAL.sub("\0", text)
    lines = textwrap.wrap(bound, width, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]


def paragraph(text: str, tone: str = "", indent: int = 0) -> list[Row]:
    return [[(line, tone)] for line in wrap(text, indent=" " * indent)]


def listing(text: str, tone: str = "") -> list[Row]:
    """Entries with ` | ` between, on lines that break only after a bar."""
    return paragraph("\0| ".join(entry.replace(" ", "\0") for entry in text.split(" | ")), tone)


def table(sheet: Sheet) -> Iterator[Row]:
    """Long text is clipped to make the table fit. Failing that, it continues below."""
    yield from paragraph(sheet.title, "strong")
    for widest in range(_WIDEST_TEXT, _NARROWEST_TEXT - 1, -2):
        blocks = _blocks(sheet, widest)
        if len(blocks) == 1:
            break
    else:
        blocks = _blocks(sheet, _WIDEST_TEXT)
    footnotes = list(sheet.footnotes)
    if len(blocks) > 1 and not sheet.spills:
        blocks, footnotes = blocks[:1], list(dict.fromkeys([*footnotes, MORE_COLUMNS]))
    for index, block in enumerate(blocks):
        if index:
            yield []
        for cells in zip(*block, strict=True):
            yield [span for cell in cells for span in [(" " * _GAP, ""), *cell]]
    for footnote in footnotes:
        yield from paragraph(f"  {footnote}", "faint", indent=2)


def _blocks(sheet: Sheet, widest: int) -> list[list[list[Row]]]:
    """Runs of columns that fit the width, each led by the first column."""
    first, *others = (_column(sheet, index, widest) for index in range(len(sheet.header)))
    blocks = [[first]]
    for column in others:
        used = sum(_GAP + sum(wording.width(text) for text, _ in each[0]) for each in [*blocks[-1], column])
        if used > WIDTH and len(blocks[-1]) > 1:
            blocks.append([first])
        blocks[-1].append(column)
    return blocks


def _column(sheet: Sheet, index: int, widest: int) -> list[Row]:
    """The header and cells of one column, all of one width."""
    header, entries = sheet.header[index], [row[index] for row in sheet.rows]
    title = _fit(header, widest)
    if not sheet.is_numeric(index):
        cells = [(title, "faint"), *((_fit(entry, widest), entry.tone) for entry in entries)]
        width = max(wording.width(text) for text, _ in cells)
        return [[(text + " " * (width - wording.width(text)), tone)] for text, tone in cells]
    texts = _align_stars([_fit(entry, widest) for entry in entries])
    tail = max(len(entry.interval) and len(entry.interval) + 1 for entry in entries)
    width = max(wording.width(title) - tail, *map(wording.width, texts))
    rows: list[Row] = [
        [(_right(text, width), entry.tone), (f" {entry.interval}"[:tail].ljust(tail), "faint")]
        for text, entry in zip(texts, entries, strict=True)
    ]
    title = _right(title, width)
    return [[(title + " " * (width + tail - wording.width(title)), "faint")], *rows]


def _align_stars(texts: Sequence[str]) -> Sequence[str]:
    if any(text.endswith("*") for text in texts):
        return [text if text.endswith("*") else f"{text} " for text in texts]
    return texts


def _right(text: str, width: int) -> str:
    return " " * (width - wording.width(text)) + text


def _fit(entry: Entry, width: int) -> str:
    """A figure's name stays whole, since people type it."""
    return entry.text if entry.names_figure else wording.clip(entry.text, width)
