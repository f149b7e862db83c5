"""Tells a table's format from its first bytes, and reads those that are not delimited text."""

import io
import json
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from assay.core.errors import InputError, a_few
from assay.readers.delimited import read_delimited
from assay.readers.sources import as_utf8
from assay.readers.table_layout import SAMPLE_ROWS, Sheet, check_process, find_header, text_sheet

if TYPE_CHECKING:
    from fastexcel import ExcelReader

# JSON under a stray line or two is still JSON, whose reader names the line at fault.
_JSON_START = re.compile(rb'\s*((#|//|`).*\n\s*){0,5}(\[\s*)?\{\s*["}]')
_JSON_KEY = re.compile(rb'"[^"\\]*"\s*:')
_SAMPLE_KEYS, _MOST_SPARSE_CELLS = 20_000, 50_000_000


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200]


def is_json(text: bytes) -> bool:
    return bool(_JSON_START.match(text))


def read_sheet(data: bytes, name: str, tab: str | None = None) -> Sheet:
    """`tab` names one sheet of a workbook."""
    check_process(name)
    if data.startswith(b"PAR1"):
        return read_parquet(data, name)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(data, name, tab)
    if data.startswith((b"\x93NUMPY", b"\x89PNG", b"\xff\xd8\xff", b"%PDF", b"\x80")):
        raise InputError(f"{name} is not a table; give CSV, TSV, Parquet, JSON Lines or xlsx")
    text = as_utf8(data, name)
    return _read_json(text, name) if is_json(text) else read_delimited(text, name)


def read_parquet(source: bytes | Path, name: str) -> Sheet:
    check_process(name)
    try:
        frame = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        return Sheet(frame.collect_schema().names(), frame, lambda row: f"row {row + 1}")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name} is a damaged or cut-short Parquet file: {first_line(error)}") from None


def _read_json(text: bytes, name: str) -> Sheet:
    """One object a line, or one array of objects."""

    def lines() -> list[tuple[int, bytes]]:
        return [(number, line) for number, line in enumerate(text.split(b"\n"), 1) if line.strip()]

    _refuse_keys_that_are_data(text, name)
    is_array = text[:4096].lstrip().startswith(b"[")
    try:
        if is_array:
            frame = pl.read_json(io.BytesIO(text), infer_schema_length=None)
            return Sheet(frame.columns, frame.lazy(), lambda row: f"record {row + 1}")
        frame = pl.read_ndjson(io.BytesIO(text), infer_schema_length=None)
        return Sheet(frame.columns, frame.lazy(), lambda row: f"line {lines()[row][0]}")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        for number, line in [(1, text)] if is_array else lines():
            _refuse_bad_json(line, name, number)
        raise InputError(f"{name} is not a table of JSON objects: {first_line(error)}") from None


def _refuse_keys_that_are_data(text: bytes, name: str) -> None:
    """Every key at any depth becomes a column, so keys such as tokens or ids would cost rows x rows."""
    keys = Counter(key[0] for key in islice(_JSON_KEY.finditer(text, 0, 1 << 22), _SAMPLE_KEYS))
    for commonest, uses in keys.most_common(1):
        is_sparse = len(keys) * uses > 20 * keys.total()
        if is_sparse and len(keys) * text.count(commonest) > _MOST_SPARSE_CELLS:
            raise InputError(
                f"{name} has {len(keys):,} different keys in its first records, such as "
                f"{next(reversed(keys)).decode().rstrip(': '):.60}; remove the fields whose keys vary"
            )


def _refuse_bad_json(text: bytes, name: str, line: int) -> None:
    def refuse_constant(constant: str) -> None:
        raise InputError(f"{name}, line {line}: JSON has no {constant}; write a number, or null")

    try:
        json.loads(text, parse_constant=refuse_constant)
    except json.JSONDecodeError as error:
        place = f"{name}, line {line + error.lineno - 1}"
        raise InputError(f"{place}: not valid JSON ({error.msg}); write one object a line") from None
    except RecursionError:
        raise InputError(f"{name}, line {line}: the JSON is nested too deeply to be a table") from None


def _read_workbook(data: bytes, name: str, tab: str | None) -> Sheet:
    import zipfile
    import zlib

    import fastexcel

    from assay.readers.workbook_size import check_workbook

    damage = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError
    try:
        if data.startswith(b"PK"):
            check_workbook(data, name)
        book = fastexcel.read_excel(data)
        if tab is not None and tab not in book.sheet_names:
            raise InputError(f"{name} has no sheet {tab!r}; its sheets are {a_few(book.sheet_names, 20)}")
        grids = {title: _read_grid(book, title) for title in ([tab] if tab else book.sheet_names)}
    except InputError:
        raise
    except (fastexcel.FastExcelError, *damage) as error:
        raise InputError(
            f"{name} is not a readable xlsx workbook ({first_line(error)}); save it again, or give CSV"
        ) from None
    tables = [title for title, grid in grids.items() if grid.width > 1 and grid.height > 1]
    if len(tables) > 1:
        raise InputError(f"{name} has tables on sheets {a_few(tables)}; name one, as in '{name}#{tables[0]}'")
    grid = grids[tables[0]] if tables else next(iter(grids.values()), pl.DataFrame())
    if grid.is_empty():
        raise InputError(f"{name} is empty")
    top = find_header(grid.head(SAMPLE_ROWS).rows())
    return text_sheet(name, grid.row(top), grid.slice(top + 1), lambda row: f"row {top + row + 2}")


def _read_grid(book: "ExcelReader", title: str) -> pl.DataFrame:
    """Every cell as text. fastexcel's text rounds numbers to nine places, so those are read again in full."""
    texts = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="float").to_polars()
    return pl.select(
        pl.when(text.cast(pl.Float64, strict=False) != number)
        .then(number.cast(pl.String))
        .otherwise(text)
        .alias(text.name)
        for text, number in zip(texts, numbers, strict=True)
    )
