"""`assay classify`."""

from collections.abc import Sequence
from pathlib import Path

from assay.api.classify import Classification, rival_of
from assay.api.classify_columns import read_columns, read_outputs
from assay.api.classify_data_set import classify_in_pieces
from assay.api.data_sets import in_pieces
from assay.api.tables import Rows
from assay.cli.common import ON_TABLES, OnTables
from assay.core.errors import InputError
from assay.readers.tables import Table
from assay.tasks.classification.classes import shared_start
from assay.tasks.classification.settings import Settings


def classify(
    table: str,
    predictions: str | None = None,
    /,
    *,
    truth: str,
    score: str | None = None,
    logits: str | None = None,
    pred: str | None = None,
    confidence: str | None = None,
    positive: str | None = None,
    threshold: str | None = None,
    labels: str | None = None,
    beta: float | None = None,
    top_k: str | None = None,
    max_fpr: float | None = None,
    bins: int = Settings.bins,
    scheduler: str | None = None,
    common: OnTables = ON_TABLES,
) -> int:
    """Score a classifier from a table.

    Parameters
    ----------
    table
        CSV, TSV, Parquet, JSON Lines or xlsx. A dash is standard input. A folder, or a pattern in quotes,
        is a data set of many files.
    predictions
        A second table with the predictions, joined to the first by --id.
    truth
        The column of true labels, or for several labels a row, their columns of 0 and 1.
    score
        The column of scores, or one for each class: a list with commas, or a pattern such as 'p*'.
    logits
        The same, for scores before the sigmoid or softmax.
    pred
        The column of predicted labels.
    confidence
        The column with the probability of each predicted label.
    positive
        The label to score against all the others.
    threshold
        A number, or a rule that chooses one: f1, f2, mcc, youden, 'cost:fp=1,fn=5', 'recall>=0.95', or
        'recall.low>=0.95' to meet the bound with confidence.
    labels
        The classes in order, with commas between. They name score columns that are not named after classes.
    beta
        Add F-beta.
    top_k
        Each k of the top-k figures, with commas between. The default is 1,5.
    max_fpr
        Add the partial AUC up to this false positive rate.
    bins
        How many equal bins the calibration error uses.
    scheduler
        The address of a Dask scheduler whose workers can read the table.
    """
    paths = [table] if predictions is None else [table, predictions]
    common.check(inputs=paths)
    meter = Classification(
        labels=None if labels is None else [label.strip() for label in labels.split(",")],
        positive=positive,
        threshold=threshold,
        beta=beta,
        top_k=None if top_k is None else _whole_numbers(top_k),
        max_fpr=max_fpr,
        bins=bins,
        metrics=common.wanted,
    )
    asked = {"score": score, "logits": logits, "pred": pred, "confidence": confidence}
    outputs = {kind: columns for kind, columns in asked.items() if columns is not None}
    if not outputs.keys() - {"confidence"}:
        raise InputError("name the model's columns with --score, --logits or --pred")
    kind, own = next(iter(outputs.items()))
    report = in_pieces(
        table,
        scheduler,
        lambda: classify_in_pieces(
            table,
            truth,
            outputs,
            meter.settings,
            common.report_options() | {"name": "model" if kind == "pred" else _title(own)},
            by=common.by,
            client=scheduler,
            **{name: getattr(common, name) for name in ("against", "against_file", "weight", "group", "id")},
            **{"a second table": predictions},
        ),
    )
    if report is not None:
        return common.finish(report, inputs=paths)
    rows = Rows.read(paths, common.id)
    truths = rows.truth.match(truth)
    shared = {
        "truth": read_columns(rows.truth, truths, "pred"),
        **rows.units(common.by, common.group, common.weight),
    }

    def fed(model: Classification, source: Table, named: dict[str, str]) -> Classification:
        return model.update(**shared, **read_outputs(source, named, truths if source is rows.truth else []))

    fed(meter, rows.predictions, outputs)
    rivals = {_title(cols): fed(rival_of(meter), rows.predictions, {kind: cols}) for cols in common.against}
    files = _file_titles([paths[-1], *common.against_file])
    for path, title in zip(common.against_file, files[1:], strict=True):
        rivals[title] = fed(rival_of(meter), rows.rival(path, truths[0]).predictions, outputs)
    name = files[0] if common.against_file or (kind == "pred" and not rivals) else _title(own)
    return common.finish(meter.report(against=rivals, name=name, **common.report_options()), inputs=paths)


def _whole_numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"--top-k takes whole numbers with commas between, such as 1,5, not {text!r}"
        ) from None


def _title(cols: str) -> str:
    """What a model is called, from its columns: `logistic_*` is `logistic`."""
    return (shared_start(cols.split(",")).rstrip("*?_-. ") or cols)[:60]


def _file_titles(paths: Sequence[str]) -> list[str]:
    stems = ["model" if path == "-" else Path(path).name.partition(".")[0] for path in paths]
    return stems if all(stems) and len(set(stems)) == len(stems) else list(paths)
