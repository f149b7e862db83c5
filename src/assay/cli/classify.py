"""`assay classify`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from assay.api.classify import Classification, rival_of
from assay.api.tables import Rows
from assay.cli.common import ON_TABLES, OnTables
from assay.core.errors import InputError
from assay.core.threads import parallel
from assay.metrics.probabilities import SLACK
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
    common: OnTables = ON_TABLES,
) -> int:
    """Score a classifier from a table.

    Parameters
    ----------
    table
        CSV, TSV, Parquet, JSON Lines or xlsx. A dash is standard input.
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
    rows = Rows.read(paths, common.id)
    truths = rows.truth.match(truth)
    shared = {
        "truth": _read(rows.truth, truths, "pred"),
        **rows.units(common.by, common.group, common.weight),
    }

    def fed(model: Classification, source: Table, named: dict[str, str]) -> Classification:
        taken = truths if source is rows.truth else []
        columns = {kind: _read(source, _matches(source, cols, taken), kind) for kind, cols in named.items()}
        return model.update(**shared, **columns)

    fed(meter, rows.predictions, outputs)
    kind, own = next(iter(outputs.items()))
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


def _matches(table: Table, cols: str, truths: Sequence[str]) -> list[str]:
    """A pattern such as `*` passes over the truth."""
    names = table.match(cols)
    return [name for name in names if name not in truths] or names


def _read(table: Table, names: Sequence[str], kind: str) -> Any:
    table.load(names)
    if len(names) == 1 and kind == "pred":
        return table.labels(names[0])
    if len(names) == 1 and kind == "confidence":
        values = table.numbers(names[0])
        if (odd := np.abs(values - 0.5) > 0.5 + SLACK).any():
            raise InputError(
                f"{table.place(int(odd.argmax()))}: {names[0]!r} must be a probability, from 0 to 1"
            )
        return values
    return dict(zip(names, parallel(table.labels if kind == "pred" else table.numbers, names), strict=True))


def _title(cols: str) -> str:
    """What a model is called, from its columns: `logistic_*` is `logistic`."""
    return (shared_start(cols.split(",")).rstrip("*?_-. ") or cols)[:60]


def _file_titles(paths: Sequence[str]) -> list[str]:
    stems = ["model" if path == "-" else Path(path).name.partition(".")[0] for path in paths]
    return stems if all(stems) and len(set(stems)) == len(stems) else list(paths)
