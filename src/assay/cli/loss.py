"""`assay loss`."""

import re
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

import polars as pl
from cyclopts import Parameter

from assay.api import loss as api
from assay.api.report import Report
from assay.api.tables import Rows
from assay.cli.common import ON_TABLES, OnTables, Repeatable
from assay.core.errors import InputError
from assay.readers.tables import Table
from assay.tasks.losses.registry import LOSSES
from assay.tasks.losses.settings import LossSettings


@Parameter(name="*", group="Options of the losses")
@dataclass(frozen=True)
class Settings(LossSettings):
    """
    Parameters
    ----------
    labels
        The class of each column of predictions, with commas between.
    positive
        The class that a single column of predictions speaks of.
    class_weight
        A weight for each class, with commas between, in the order of the columns.
    """

    labels: str | None = None
    positive: str | None = None
    class_weight: str | None = None  # type: ignore[assignment]
    class_axis: Annotated[None, Parameter(parse=False)] = None


_SETTINGS = Settings()
_ROW = re.compile(r"in row (\d+) \(counting from 0\)")


def loss(
    table: str,
    predictions: str | None = None,
    /,
    *,
    truth: str,
    loss: Repeatable,
    pred: str | None = None,
    logits: str | None = None,
    probabilities: Annotated[str | None, Parameter(alias="--score")] = None,
    worst: int = api.WORST_ROWS,
    settings: Settings = _SETTINGS,
    common: OnTables = ON_TABLES,
) -> int:
    """Work out losses from a table, and list the worst rows.

    Parameters
    ----------
    table
        The truth, and the predictions too unless a second table is given.
    predictions
        A table of predictions, joined by --id.
    truth
        The column of the truth; or several, for boxes, distributions and many outputs.
    loss
        With commas between: mse, rmse, mae, huber, pinball, cross_entropy, binary_cross_entropy, log_loss,
        perplexity, focal, hinge, kl_divergence, jensen_shannon, soft_dice, tversky, iou_loss, giou_loss,
        diou_loss, ciou_loss.
    pred
        The columns of predicted numbers or boxes: a list with commas between, or a pattern such as 'p*'.
    logits
        The columns of logits.
    probabilities
        The columns of probabilities.
    worst
        How many of the worst rows to list.
    """
    paths, names = [table, *filter(None, [predictions])], api.loss_names(loss)
    common.check(paths)
    given = {
        kind: cols
        for kind, cols in {"pred": pred, "logits": logits, "probabilities": probabilities}.items()
        if cols
    }
    if len(given) != 1:
        raise InputError("name the predictions' columns once: with --pred, --logits or --probabilities")
    [(kind, cols)] = given.items()
    rows = Rows.read(paths, common.id)
    truths = rows.truth.match(truth)
    classes = len(truths) == 1 and any("ignore_index" in LOSSES[name].options for name in names)
    actual = rows.truth.labels(truths[0]) if classes else _numbers(rows.truth, truth)
    rivals = {other: _numbers(rows.predictions, other) for other in common.against}
    rivals |= {path: _numbers(rows.rival(path, *truths).predictions, cols) for path in common.against_file}
    options: Any = {
        **asdict(settings),
        **rows.units(common.by, common.group, common.weight),
        **common.report_options(),
        kind: _numbers(rows.predictions, cols),
        "ids": rows.id and rows.truth.keys(rows.id),
    }
    try:
        report = api.loss(
            actual, loss=names, metrics=common.wanted, worst=worst, against=rivals, name=cols, **options
        )
    except InputError as error:
        place = rows.truth.place
        raise InputError(_ROW.sub(lambda row: f"in the row at {place(int(row[1]))}", str(error))) from None
    return common.finish(report if rows.id else _with_places(report, rows.truth), paths)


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
