"""A table as CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
import re

from assay.core.result import Cell, Table

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def to_csv(table: Table) -> str:
    """Text that would run as a formula gets an apostrophe before it. Numbers keep every digit."""
    text = io.StringIO()
    # Quoting all text stops a spreadsheet that splits at semicolons from starting a cell inside it.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_safe, row) for row in [table.columns, *table.rows])
    return text.getvalue()


def _safe(cell: Cell) -> Cell:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return None if isinstance(cell, float) and math.isnan(cell) else cell
