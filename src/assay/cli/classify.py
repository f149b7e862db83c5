"""`assay classify`."""

from assay.api.classify_meter import Classification
from assay.api.classify_table import TableJob
from assay.cli.common import ON_TABLES, OnTables
from assay.core.arguments import stated
from assay.core.lists import as_list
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
        labels=None if labels is None else as_list(labels),
        positive=positive,
        threshold=threshold,
        beta=beta,
        top_k=top_k,
        max_fpr=max_fpr,
        bins=bins,
        metrics=common.wanted,
    )
    outputs = stated({"score": score, "logits": logits, "pred": pred, "confidence": confidence})
    job = TableJob(paths=paths, truth=truth, outputs=outputs, **common.table_options())
    return common.finish(job.report(meter, common.report_options(), scheduler), inputs=paths)
