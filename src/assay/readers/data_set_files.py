"""Which files a folder or a pattern of tables stands for."""

import glob
import os
import re
from pathlib import Path

from assay.core.errors import InputError, a_few
from assay.readers.sources import Source

_SUFFIXES = (".parquet", ".pq", ".csv", ".tsv", ".jsonl", ".ndjson")
_LOGS_OF_VERSIONS = ("_delta_log", ".hoodie")


def is_data_set(path: Source) -> bool:
    """Whether this is a folder or a pattern."""
    return Path(path).is_dir() or (not Path(path).exists() and bool(re.match(r"[^#]*[*?[]", os.fspath(path))))


def list_files(source: Source) -> tuple[list[str], list[str]]:
    """The tables in order of name, and the other files of the folders."""
    text = os.fspath(source)
    if text == "-" or "://" in text:
        raise InputError(f"a data set is read twice, so it must be files on a disk or a mount, not {text!r}")
    if not is_data_set(text):
        return [text], []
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
    return _each_once(named | tables), sorted(filter(os.path.exists, inside - tables))


def _each_once(names: set[str]) -> list[str]:
    """A link to a file that is listed too, such as `latest`, would count its rows twice."""
    if twins := [name for name in sorted(names) if f"{name}.gz" in names]:
        raise InputError(f"{twins[0]} is there both plain and gzipped; remove one, or choose with a pattern")
    by_file = {os.path.realpath(name): name for name in sorted(names, reverse=True)}
    return sorted(by_file.values())


def _found(pattern: str) -> list[str]:
    """A wildcard passes over hidden names, and a writer's own, such as `_SUCCESS` and `_temporary`."""
    spelt = Path(pattern).parts
    return [
        str(Path(name))
        for name in glob.glob(pattern, recursive=True)  # noqa: PTH207
        if not any(_is_marker(part) and glob.escape(part) not in spelt for part in Path(name).parts)
    ]


def _files_in(folder: str) -> list[str]:
    if logs := [log for log in _LOGS_OF_VERSIONS if Path(folder, log).is_dir()]:
        raise InputError(
            f"{folder} has a {logs[0]} folder, so some of its files may hold deleted rows; "
            "export the table as plain Parquet"
        )
    return [name for name in _found(str(Path(glob.escape(folder), "**"))) if not Path(name).is_dir()]


def _is_marker(name: str) -> bool:
    return name.startswith("_") and "=" not in name
