"""A result as text on a terminal, and a progress bar."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO, TypeVar

from assay.core.result import Result
from assay.views import wording
from assay.views.columns import Row, listing, paragraph, table
from assay.views.names import with_short_names
from assay.views.rivalry import comparison_sheets
from assay.views.sheets import BRIEF, detail_sheets, figure_sheet

T = TypeVar("T")
_STYLES = {"": "", "strong": "bold", "good": "bold green", "bad": "bold red", "faint": "dim"}


def to_text(result: Result) -> str:
    return _plain(_report(result))


def show_job(result: Result, written: Sequence[object], *, tables: bool) -> None:
    """What a command prints. Notes and paths go to standard error, as do failed gates beside JSON.

    On a screen the notes come between the tables and the verdict, where they do not scroll away.
    """
    remarks = [f"Note: {note}" for note in result.notes] + [f"Wrote {path}" for path in written]
    if tables:
        _print(_tables(result), sys.stdout)
    else:
        remarks += [f"FAILED: {wording.gate(gate)}" for gate in result.gates if not gate.passed]
    # Each remark stays on one line, for logs and for grep.
    rows = [[(wording.inert(remark), "")] for remark in remarks]
    _print(_apart(rows) if tables and sys.stderr.isatty() else rows, sys.stderr)
    if tables:
        _print(_outcome(result), sys.stdout)


def printable(text: str, file: TextIO) -> str:
    """Spells out what the file's encoding cannot hold."""
    encoding = file.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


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


def _plain(rows: Iterable[Row]) -> str:
    return "".join("".join(text for text, _ in row).rstrip() + "\n" for row in rows)


def _print(rows: Iterable[Row], file: TextIO) -> None:
    """In colour, if `file` is a terminal."""
    if file.isatty():
        from rich.console import Console
        from rich.text import Text

        console = Console(file=file, soft_wrap=True)
        for row in rows:
            console.print(Text.assemble(*((printable(text, file), _STYLES[tone]) for text, tone in row)))
    else:
        file.write(printable(_plain(rows), file))
    file.flush()


def _report(result: Result) -> list[Row]:
    notes = [row for note in result.notes for row in paragraph(f"Note: {wording.inert(note)}", indent=6)]
    return [*_tables(result), *_apart(notes), *_outcome(result)]


def _tables(result: Result) -> Iterator[Row]:
    result = with_short_names(result)
    yield from paragraph(wording.heading(result), "strong")
    yield from listing(wording.inert(result.signature), "faint")
    for sheet in [figure_sheet(result), *detail_sheets(result, BRIEF), *comparison_sheets(result)]:
        yield from _apart(list(table(sheet)))


def _outcome(result: Result) -> list[Row]:
    gates: list[Row] = []
    for gate in result.gates:
        word, tone = ("Passed", "good") if gate.passed else ("FAILED", "bad")
        gates += paragraph(f"{word}: {wording.gate(gate)}", tone, indent=8)
    return [*_apart(gates), *_apart(paragraph(wording.verdict(with_short_names(result)), "strong"))]


def _apart(rows: list[Row]) -> list[Row]:
    return [[], *rows] if rows else []
