"""Where a table starts among a file's first rows, what its columns are called, and which rows are data."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median_high

import polars as pl

from assay.core.errors import InputError

SAMPLE_ROWS = 100

_FRACTION = re.compile(r"\s*-?\d*[.,]\d*[1-9]\d*\s*")
_TOTAL = r"(?i)^\s*((grand )?totals?|合计|总计):?\s*$"


@dataclass(frozen=True)
class Sheet:
    """A file's cells, with columns in the order of `header`, whose names may be blank or repeated."""

    header: Sequence[str]
    frame: pl.LazyFrame
    place: Callable[[int], str]
    """Where a row of the frame is in the file: `line 12`."""
    decimal_comma: bool = False
    """1,234 is a little over one, as it is between semicolons."""


_first_process_to_read = cache(os.getpid)


def check_process(name: str) -> None:
    """A forked child inherits Polars' readers without their threads, and would wait for them for ever."""
    if _first_process_to_read() != os.getpid():
        raise InputError(
            f"cannot read {name} in a process that was forked after a table was read; "
            "read it before the fork, or start workers with multiprocessing_context='spawn'"
        )


def filled(row: Sequence[str | None]) -> int:
    return sum(1 for cell in row if cell and not cell.isspace())


def find_header(rows: Sequence[Sequence[str | None]]) -> int:
    """The first row that is about as full as the data. Titles and notes above it are narrower."""
    counts = [filled(row) for row in rows]
    usual = median_high([count for count in counts if count] or [0])
    for index, row in enumerate(rows):
        first = (row[0] or "").strip() if row else ""
        # pandas and R leave the name of their index column blank.
        unnamed_index = not first and counts[index] > 1
        if counts[index] + unnamed_index < usual or first.endswith(":"):
            continue
        is_data = any(_FRACTION.fullmatch(cell or "") for cell in row)
        return index - 1 if is_data and index and counts[index - 1] > 1 else index
    return 0


def _is_blank(column: str) -> pl.Expr:
    return pl.col(column).str.strip_chars().fill_null("") == ""


def text_sheet(
    name: str,
    header: Sequence[str | None],
    cells: pl.DataFrame,
    place: Callable[[int], str],
    decimal_comma: bool = False,
) -> Sheet:
    """The text cells under a header, without blank rows and without columns that are blank throughout."""
    titles = {
        column: (title or "").strip()
        for column, title in zip(cells.columns, header, strict=True)
        if filled([title]) or not cells.select(_is_blank(column).all()).item()
    }
    if not titles:
        raise InputError(f"{name} is empty")
    cells = cells.select(list(titles))
    first = cells.columns[0]
    kept: pl.Series | range = range(cells.height)
    # A cell that sorts among the visible ASCII characters is not blank, which is far quicker to see.
    starts_visibly = pl.col(first).is_between(pl.lit("!"), pl.lit("~")).all(ignore_nulls=False)
    if not cells.select(starts_visibly).item() and cells.select(_is_blank(first).any()).item():
        used = cells.select(~pl.all_horizontal(map(_is_blank, cells.columns))).to_series()
        kept, cells = used.arg_true(), cells.filter(used)
    sheet = Sheet(list(titles.values()), cells.lazy(), lambda row: place(kept[row]), decimal_comma)
    _refuse_rows_that_are_not_data(name, sheet, cells)
    return sheet


def _refuse_rows_that_are_not_data(name: str, sheet: Sheet, cells: pl.DataFrame) -> None:
    """A second header or a row of totals would otherwise be scored as one more class or value."""
    repeats = [
        pl.col(column) == title for column, title in zip(cells.columns, sheet.header, strict=True) if title
    ][:8]
    if len(repeats) > 1 and len(rows := cells.select(pl.arg_where(pl.all_horizontal(repeats))).to_series()):
        raise InputError(f"{name}, {sheet.place(rows[0])}: the header appears again; remove that row")
    first = cells.to_series()
    if first.tail(1).str.contains(_TOTAL).any() and (first == first[-1]).sum() == 1:
        raise InputError(f"{name}, {sheet.place(len(first) - 1)}: this looks like a row of totals; remove it")
