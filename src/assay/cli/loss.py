"""`assay loss`."""

from dataclasses import asdict, dataclass
from typing import Annotated

from cyclopts import Parameter

from assay.api import loss as api
from assay.cli.common import ON_TABLES, OnTables, Repeatable
from assay.core.arguments import stated
from assay.core.errors import InputError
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
    paths = [table, *filter(None, [predictions])]
    common.check(paths)
    outputs = stated({"pred": pred, "logits": logits, "probabilities": probabilities})
    if len(outputs) != 1:
        raise InputError("name the predictions' columns once: with --pred, --logits or --probabilities")
    options = outputs | asdict(settings) | common.table_options() | common.report_options()
    report = api.loss(*paths, truth=truth, loss=loss, worst=worst, metrics=common.wanted, **options)
    return common.finish(report, paths)
