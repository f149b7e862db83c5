"""Losses of the columns of tables, for the command and the library alike."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from assay.api.report import Report
from assay.api.tables import Rows, listed_names
from assay.core.arguments import is_path, rivals_of
from assay.core.errors import InputError
from assay.readers.sources import Source
from assay.readers.tables import Table
from assay.tasks.losses.terms import Prediction

_ROW = re.compile(r"in row (\d+) \(counting from 0\)")


def of_tables(
    job: Callable[..., Report],
    paths: Sequence[Source],
    truth: str,
    given: Prediction,
    *,
    has_classes: bool,
    against: Any = None,
    against_file: Any = None,
    id: str | None = None,
    by: Any = None,
    group: Any = None,
    weight: Any = None,
    **options: Any,
) -> Report:
    """Runs `job` on the named columns. `has_classes` says that one column of truth holds labels."""
    kind, columns = given
    others = rivals_of(against)
    if "ids" in options or not all(map(is_path, [*paths, truth, columns, *others.values()])):
        raise InputError(
            "with a table, give its path, and its columns' names as text, with commas between several"
        )
    rows = Rows.read(paths, id)
    truths = rows.truth.match(truth)
    actual = rows.truth.labels(truths[0]) if has_classes and len(truths) == 1 else _numbers(rows.truth, truth)
    rivals = {name: _numbers(rows.predictions, other) for name, other in others.items()}
    for name, path in rivals_of(against_file).items():
        rivals[name] = _numbers(rows.rival(path, *truths).predictions, columns)
    options |= rows.units(listed_names(by), listed_names(group), *listed_names(weight))
    predicted = Prediction(kind, _numbers(rows.predictions, columns))
    options["ids"] = id and rows.truth.keys(id)
    try:
        report = job(actual, predicted, against=rivals, **{"name": columns, **options})
    except InputError as error:
        place = rows.truth.place
        raise InputError(_ROW.sub(lambda row: f"in the row at {place(int(row[1]))}", str(error))) from None
    return report if id else _with_places(report, rows.truth)


def _numbers(table: Table, cols: str) -> pl.Series | pl.DataFrame:
    """With their names, by which classes are matched."""
    names = table.match(cols)
    table.load(names)
    frame = pl.DataFrame({name: table.numbers(name) for name in names})
    return frame if len(names) > 1 else frame.to_series()


def _with_places(report: Report, table: Table) -> Report:
    """People look a row up by its line in the file."""
    worst = report.tables["worst"]
    rows = [(table.place(row).removeprefix(f"{table.name}, "), *rest) for row, *rest in worst.rows]  # type: ignore[arg-type]
    return replace(report, tables={"worst": replace(worst, columns=["place", *worst.columns[1:]], rows=rows)})
