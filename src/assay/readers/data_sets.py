"""A table in many files, or too large to hold, as pieces that any process can read by itself."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

import polars as pl

from assay.core.errors import InputError, a_few
from assay.core.threads import spans
from assay.readers.sources import Source, read_bytes
from assay.readers.table_formats import is_json, read_parquet, read_sheet
from assay.readers.table_layout import Sheet
from assay.readers.tables import Table

LARGE_BYTES, LARGE_ROWS = 512 << 20, 30_000_000

_SUFFIXES = (".parquet", ".pq", ".csv", ".tsv", ".jsonl", ".ndjson")
_TEXT_BYTES_A_CELL = 4
_SAMPLE_BYTES = 1 << 18
_MOST_LINES_IN_A_CELL = 10_000


@dataclass(frozen=True)
class Piece:
    """A whole file, some rows of a Parquet file, or some lines of a text file."""

    path: Path
    name: str
    cells: int = 0
    """Roughly how much there is to read."""
    rows: slice | None = None
    text: slice | None = None
    """In bytes."""
    header: bytes = b""
    skipped: int = 0
    """How many rows or lines of the file lie between its header and this piece."""

    @contextmanager
    def table(self) -> Iterator[Table]:
        """An error that is raised while the table is in use names the file, and the place in all of it."""
        try:
            yield Table(self.name, self._with_folder_columns(self._sheet()))
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror or error}") from None
        except InputError as error:
            message = re.sub(
                rf"(?<={re.escape(self.name)}, )(line|row) (\d+)",
                lambda found: f"{found[1]} {int(found[2]) + self.skipped}",
                str(error),
            )
            raise type(error)(message if self.name in message else f"{self.name}: {message}") from None

    def _sheet(self) -> Sheet:
        if self.rows is not None:
            sheet = read_parquet(self.path, self.name)
            return replace(sheet, frame=sheet.frame[self.rows])
        if self.text is None:
            return read_sheet(read_bytes(self.path), self.name)
        with self.path.open("rb") as file:
            file.seek(self.text.start)
            return read_sheet(self.header + file.read(self.text.stop - self.text.start), self.name)

    def _with_folder_columns(self, sheet: Sheet) -> Sheet:
        """Spark and Hive move a partitioning column into folder names: `region=north/part-0.parquet`."""
        pairs = (unquote(folder).partition("=") for folder in Path(self.name).parent.parts)
        columns = {name: value for name, equals, value in pairs if equals and name not in sheet.header}
        values = (
            pl.lit("" if value == "__HIVE_DEFAULT_PARTITION__" else value).alias(f"/{name}")
            for name, value in columns.items()
        )
        return replace(sheet, header=[*sheet.header, *columns], frame=sheet.frame.with_columns(values))


def is_data_set(path: Source) -> bool:
    """Whether this is a folder or a pattern."""
    return Path(path).is_dir() or (not Path(path).exists() and bool(re.match(r"[^#]*[*?[]", os.fspath(path))))


def is_large(path: Source) -> bool:
    """Whether this is one file that is better read in pieces."""
    if not Path(path).is_file():
        return False
    whole = Piece(Path(path), os.fspath(path))
    if _start(whole).startswith(b"PAR1"):
        with _whole_parquet(whole).table() as table:
            return len(table) > LARGE_ROWS or whole.path.stat().st_size > LARGE_BYTES
    return whole.path.stat().st_size > LARGE_BYTES and _is_plain_text(_start(whole))


def list_files(source: Source) -> tuple[list[Piece], list[str]]:
    """The tables in order of name, and the other files of the folders."""
    text = os.fspath(source)
    if text == "-" or "://" in text:
        raise InputError(f"a data set is read twice, so it must be files on a disk or a mount, not {text!r}")
    if not is_data_set(text):
        return [Piece(Path(text).absolute(), text)], []
    matches = [text] if Path(text).is_dir() else _found(text)
    named = {match for match in matches if not Path(match).is_dir()}
    inside = {name for match in set(matches) - named for name in _files_in(match)} - named
    kinds = {name: Path(name.lower().removesuffix(".gz")).suffix for name in inside}
    tables = {name for name in inside if kinds[name] in _SUFFIXES}
    if not named | tables:
        raise InputError(f"found no Parquet, CSV, TSV or JSON Lines file at {text}")
    if len(suffixes := sorted({kinds[name] for name in tables})) > 1:
        cure = Path(text, "**", "*" + suffixes[0])
        raise InputError(f"{text} holds {a_few(suffixes)} files; choose with a pattern, such as '{cure}'")
    return [Piece(Path(name).absolute(), name) for name in sorted(named | tables)], sorted(inside - tables)


def _found(pattern: str) -> list[str]:
    """A wildcard passes over hidden names, and a writer's own, such as `_SUCCESS` and `_temporary`."""
    spelt = Path(pattern).parts
    return [
        str(Path(name))
        for name in glob.glob(pattern, recursive=True)  # noqa: PTH207
        if not any(_is_marker(part) and glob.escape(part) not in spelt for part in Path(name).parts)
    ]


def _files_in(folder: str) -> list[str]:
    return [name for name in _found(str(Path(glob.escape(folder), "**"))) if not Path(name).is_dir()]


def _is_marker(name: str) -> bool:
    return name.startswith("_") and "=" not in name


def _start(file: Piece) -> bytes:
    try:
        with file.path.open("rb") as stream:
            return stream.read(4096)
    except OSError as error:
        raise InputError(f"cannot read {file.name}: {error.strerror}") from None


def _is_plain_text(start: bytes) -> bool:
    """Delimited UTF-8, which alone can be cut at the end of a line."""
    if b"\r" in start and b"\n" not in start:
        return False
    return not (b"\0" in start or start.startswith((b"\x1f\x8b", b"PK\x03\x04")) or is_json(start))


def _whole_parquet(file: Piece) -> Piece:
    return replace(file, rows=slice(None))


def pieces_of(file: Piece, columns: str, cells: int) -> list[Piece]:
    """The file in pieces of about so many cells, of which Parquet counts only those in `columns`."""
    start = _start(file)
    if start.startswith(b"PAR1"):
        with _whole_parquet(file).table() as table:
            rows, width = len(table), 1 + len(table.match(columns))
        return [
            replace(file, cells=(span.stop - span.start) * width, rows=span, skipped=span.start)
            for span in spans(rows, max(1, cells // width))
        ]
    size = file.path.stat().st_size
    if size <= cells * _TEXT_BYTES_A_CELL or not _is_plain_text(start):
        return [replace(file, cells=size // _TEXT_BYTES_A_CELL)]
    with file.path.open("rb") as stream:
        return list(_text_pieces(file, stream, cells * _TEXT_BYTES_A_CELL))


def _text_pieces(file: Piece, stream: BinaryIO, size: int) -> Iterator[Piece]:
    first_row = read_sheet(_whole_rows(stream, 0) + _whole_rows(stream, _SAMPLE_BYTES), file.name).place(0)
    stream.seek(0)
    header = b"".join(islice(stream, int(first_row.removeprefix("line ")) - 1))
    start, lines = len(header), 0
    while block := _whole_rows(stream, size):
        span = slice(start, start + len(block))
        yield replace(file, cells=len(block) // _TEXT_BYTES_A_CELL, text=span, header=header, skipped=lines)
        start, lines = span.stop, lines + block.count(b"\n")


def _whole_rows(stream: BinaryIO, size: int) -> bytes:
    """A little over `size` bytes, up to the end of a line that lies in no quoted value."""
    parts = [stream.read(size), stream.readline()]
    quotes = sum(part.count(b'"') for part in parts if b'"' in part)
    # A stray quote never closes. Should the cut then part a value, the reader refuses that piece.
    while quotes % 2 and len(parts) < _MOST_LINES_IN_A_CELL:
        parts.append(stream.readline())
        quotes += parts[-1].count(b'"')
    return b"".join(parts)
