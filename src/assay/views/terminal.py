"""A result as text that fits 80 columns, and a progress bar."""

import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TextIO, TypeVar

from assay.core.result import Result
from assay.views import wording
from assay.views.entries import Entry, Sheet
from assay.views.sheets import BRIEF, comparison_sheets, detail_sheets, figure_sheet

T = TypeVar("T")
Span = tuple[str, str]
"""Text and its tone."""
Row = list[Span]

WIDTH = 80
_GAP = 2
_WIDEST_TEXT = 36
_NARROWEST_TEXT = 16
_INSIDE_INTERVAL = re.compile(r"(?<=\d,) (?=[-+.\de]+\])")
_STYLES = {"": "", "strong": "bold", "good": "bold green", "bad": "bold red", "faint": "dim"}


def to_text(result: Result) -> str:
    return "".join("".join(text for text, _ in row).rstrip() + "\n" for row in _report(result))


def show(result: Result, file: TextIO | None = None) -> None:
    """Prints the report, in colour if `file` is a terminal."""
    file = file or sys.stdout
    if not file.isatty():
        file.write(printable(to_text(result), file))
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(file=file, soft_wrap=True)
    for row in _report(result):
        console.print(Text.assemble(*((printable(text, file), _STYLES[tone]) for text, tone in row)))


def show_job(result: Result, written: Sequence[object], *, tables: bool) -> None:
    """What a command prints. Notes and paths go to standard error, as do failed gates if there are no tables."""
    remarks = [f"Wrote {path}" for path in written] + [f"Note: {note}" for note in result.notes]
    if not tables:
        remarks += [f"FAILED: {wording.gate(gate)}" for gate in result.gates if not gate.passed]
    for remark in remarks:
        print(printable(wording.inert(remark), sys.stderr), file=sys.stderr)
    if tables:
        show(replace(result, notes=()))


def printable(text: str, file: TextIO) -> str:
    """Spells out what the file's encoding cannot hold."""
    encoding = file.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def wrap(text: str, lead: str = "", indent: str = "") -> list[str]:
    """Lines that fit the width, however many of the characters take two columns."""
    width = WIDTH - min(_width(text) - len(text), WIDTH // 2)
    # A line break inside an interval makes it hard to read.
    bound = _INSIDE_INTERVAL.sub("\0", text)
    lines = textwrap.wrap(bound, width, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]


def progress(items: Iterable[T], total: int | None, label: str) -> Iterator[T]:
    """Yields `items`, under a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        return iter(items)
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    return iter(
        track(items, escape(wording.inert(label)), total, console=Console(stderr=True), transient=True)
    )


def _report(result: Result) -> Iterator[Row]:
    yield from _paragraph(wording.heading(result), "strong")
    yield from _paragraph(wording.inert(result.signature), "faint")
    for sheet in [figure_sheet(result), *detail_sheets(result, BRIEF), *comparison_sheets(result)]:
        yield []
        yield from _sheet(sheet)
    if result.notes:
        yield []
    for note in result.notes:
        yield from _paragraph(f"Note: {wording.inert(note)}", indent="      ")
    if result.gates:
        yield []
    for gate in result.gates:
        word, tone = ("Passed", "good") if gate.passed else ("FAILED", "bad")
        yield from _paragraph(f"{word}: {wording.gate(gate)}", tone, indent="        ")
    if verdict := wording.verdict(result):
        yield []
        yield from _paragraph(verdict, "strong")


def _paragraph(text: str, tone: str = "", indent: str = "") -> Iterator[Row]:
    return ([(line, tone)] for line in wrap(text, indent=indent))


def _sheet(sheet: Sheet) -> Iterator[Row]:
    """Long text is clipped to make the table fit. Failing that, it continues below."""
    yield from _paragraph(sheet.title, "strong")
    for widest in range(_WIDEST_TEXT, _NARROWEST_TEXT - 1, -2):
        blocks = _blocks(sheet, widest)
        if len(blocks) == 1:
            break
    else:
        blocks = _blocks(sheet, _WIDEST_TEXT)
    for index, block in enumerate(blocks):
        if index:
            yield []
        for cells in zip(*block, strict=True):
            yield [span for cell in cells for span in [(" " * _GAP, ""), *cell]]
    for footnote in sheet.footnotes:
        yield from _paragraph(f"  {footnote}", "faint", indent="  ")


def _blocks(sheet: Sheet, widest: int) -> list[list[list[Row]]]:
    """Runs of columns that fit the width, each led by the first column."""
    first, *others = (_column(sheet, index, widest) for index in range(len(sheet.header)))
    blocks = [[first]]
    for column in others:
        used = sum(_GAP + sum(_width(text) for text, _ in each[0]) for each in [*blocks[-1], column])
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
        width = max(_width(text) for text, _ in cells)
        return [[(text + " " * (width - _width(text)), tone)] for text, tone in cells]
    texts = _align_stars([_fit(entry, widest) for entry in entries])
    tail = max(len(entry.interval) and len(entry.interval) + 1 for entry in entries)
    width = max(_width(title) - tail, *map(_width, texts))
    rows: list[Row] = [
        [(_right(text, width), entry.tone), (f" {entry.interval}"[:tail].ljust(tail), "faint")]
        for text, entry in zip(texts, entries, strict=True)
    ]
    title = _right(title, width)
    return [[(title + " " * (width + tail - _width(title)), "faint")], *rows]


def _align_stars(texts: Sequence[str]) -> Sequence[str]:
    if any(text.endswith("*") for text in texts):
        return [text if text.endswith("*") else f"{text} " for text in texts]
    return texts


def _right(text: str, width: int) -> str:
    return " " * (width - _width(text)) + text


def _fit(entry: Entry, width: int) -> str:
    """A figure's name stays whole, since people type it."""
    length = min(len(entry.text), width)
    while _width(wording.clip(entry.text, length)) > width:
        length -= 1
    return entry.text if entry.names_figure else wording.clip(entry.text, length)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
