"""Comma-, tab-, semicolon-, bar- and space-separated text.

Polars splits a regular file. It skips the checks on columns that it is not asked for, and can then lose rows
after a stray quote, so every column is split and only the wanted ones are converted later. An irregular file
goes to the csv module, which reads it or finds the line at fault.
"""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import polars as pl

from assay.core.errors import InputError
from assay.readers.table_layout import SAMPLE_ROWS, Sheet, filled, find_header, text_sheet

# Earlier ones win ties: commas and spaces also occur inside values.
_SEPARATORS = "\t;|, "
_LONGEST_CELL = 1 << 28


class Record(NamedTuple):
    line: int
    cells: list[str]


def _records(data: bytes, separator: str, name: str) -> Iterator[Record]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    # The limit is the whole process's. Putting it back would lower it under another thread's reader.
    if csv.field_size_limit() < min(len(data), _LONGEST_CELL):
        csv.field_size_limit(_LONGEST_CELL)
    line = 1
    try:
        for cells in reader:
            yield Record(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{name}, line {line}: a quoted value does not end at a separator; "
            "close it, and double quotes inside it"
        ) from None


def _regularity(data: bytes, separator: str) -> int:
    """How many of the first rows the separator splits into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(InputError):
        widths.update(len(row.cells) for row in islice(_records(data, separator, ""), SAMPLE_ROWS))
    return max((rows for width, rows in widths.items() if width > 1), default=0)


def _separator(data: bytes) -> str:
    start = data[: 1 << 20]
    scores = {mark: _regularity(start, mark) for mark in _SEPARATORS if mark.encode() in start}
    # A ragged row or a title must not hand the file to the spaces inside its values.
    if " " in scores:
        scores[" "] //= 2
    return max(scores, key=scores.__getitem__, default=",")


def _split_regular(body: bytes, separator: str, columns: list[str]) -> pl.DataFrame | None:
    """None if some row may have too many or too few cells, or quotes in odd places."""
    quoted = b'"' in body
    if quoted and f'{separator} "'.encode() in body:
        return None
    try:
        schema = dict.fromkeys(columns, pl.String)
        cells = pl.read_csv(body, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if cells[columns[-1]].null_count():
        # Polars pads a short row, so only a count of separators tells it from one that ends in a blank.
        separators = body.count(separator.encode())
        if quoted:
            separators -= _occurrences(cells, separator)
        used = cells.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
        if separators != used * (len(columns) - 1):
            return None
    return cells


def _occurrences(cells: pl.DataFrame, text: str) -> int:
    return int(sum(cells.select(pl.all().str.count_matches(text, literal=True).sum()).row(0)))


def _split_irregular(records: Iterator[Record], columns: list[str], name: str) -> pl.DataFrame:
    def fitted(record: Record) -> list[str]:
        cells, width = record.cells, len(columns)
        if len(cells) != width and filled(cells if len(cells) < width else cells[width:]):
            cure = "quote values that hold the separator" if len(cells) > width else "is the row cut short?"
            raise InputError(
                f"{name}, line {record.line}: {len(cells)} values under {width} column names; {cure}"
            )
        return cells[:width] + [""] * (width - len(cells))

    schema = dict.fromkeys(columns, pl.String)
    blocks = [pl.DataFrame(schema=schema)]
    while rows := [fitted(record) for record in islice(records, 1 << 16)]:
        blocks.append(pl.DataFrame(rows, schema=schema, orient="row"))
    return pl.concat(blocks)


def _after_lines(data: bytes, lines: int) -> bytes:
    stream = io.BytesIO(data)
    for _ in range(lines):
        stream.readline()
    return stream.read()


def read_delimited(data: bytes, name: str) -> Sheet:
    separator = _separator(data)
    sample = list(islice(_records(data, separator, name), SAMPLE_ROWS))
    if not sample:
        raise InputError(f"{name} is empty")
    top = find_header([record.cells for record in sample])
    header = sample[top].cells
    columns = [str(index) for index in range(len(header))]
    first_line = sample[top].line + 1 + sum(title.count("\n") for title in header)
    regular = _split_regular(_after_lines(data, first_line - 1), separator, columns)
    if regular is None:
        cells = _split_irregular(islice(_records(data, separator, name), top + 1, None), columns, name)
    else:
        cells = regular

    quoted = b'"' in data

    def place(row: int) -> str:
        line_breaks_in_cells = _occurrences(cells.head(row), "\n") if quoted else 0
        return f"line {first_line + row + line_breaks_in_cells}"

    return text_sheet(name, header, cells, place, decimal_comma=separator == ";")
