"""The limits on an xlsx file, whose reader lays each sheet out in full or else aborts the process."""

import io
import re
import zipfile
from functools import reduce

from assay.core.errors import InputError
from assay.readers.sources import MOST_UNPACKED_BYTES

MOST_CELLS = 100_000_000

_EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>\s*<(?!/)')


def check_workbook(data: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        if sum(part.file_size for part in book.infolist()) > MOST_UNPACKED_BYTES:
            raise InputError(f"{name} unpacks to more than 4 GiB; save the table as CSV or Parquet")
        for part in book.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", part):
                _check_sheet(book, part, name)


def _check_sheet(book: zipfile.ZipFile, part: str, name: str) -> None:
    with book.open(part) as sheet:
        extent = _EXTENT.search(sheet.read(4096))
    if extent and _number(extent[1]) * int(extent[2]) <= MOST_CELLS:
        return
    # The stated extent also covers cells that are only formatted, which cost nothing.
    columns, rows = set(), 0
    for cell in _FILLED_CELL.finditer(book.read(part)):
        columns.add(cell[1])
        rows = max(rows, int(cell[2]))
    column = max(columns, key=_number, default=b"A")
    if _number(column) * rows > MOST_CELLS:
        raise InputError(
            f"{name} has a sheet with values as far as column {column.decode()} and row {rows:,}, and the "
            f"limit is {MOST_CELLS:,} cells; delete stray cells, or save the table as CSV"
        )


def _number(column: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, column, 0)
