"""Classification as a whole job, or a batch at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Self, Unpack

from assay.api.accumulator import Accumulator, gathered
from assay.api.report import Report, ReportOptions, settled
from assay.core.arrays import ArrayLike, check_same_index
from assay.core.errors import InputError
from assay.core.units import UnitColumns, Units
from assay.stats.evidence import Study
from assay.stats.options import Options
from assay.tasks.classification.batches import Batch, on_shared_classes, reduce_batch
from assay.tasks.classification.settings import SettingOptions, Settings
from assay.tasks.classification.study import study_of


class Classification(Accumulator[Batch]):
    """Scores a classifier a batch at a time.

    Parameters
    ----------
    labels
        The classes, in order. Column j of an unnamed matrix belongs to `labels[j]`, or else to class j.
    positive
        The class to score against all the others. It is known for {0, 1}, {-1, 1} and {False, True}.
    threshold
        A score at or above it is positive: 0.5 for probabilities unless given. A rule such as "f1", "youden",
        "cost:fp=1,fn=5" or "recall>=0.95" chooses one.
    beta
        Adds F-beta.
    top_k
        Each k of the top-k figures: 1 and 5 unless given.
    max_fpr
        Adds the partial AUC up to this false positive rate.
    bins
        How many equal bins the calibration error uses.
    metrics
        The figures to work out. Only what they need is kept.
    """

    settings: Settings

    def __init__(self, **settings: Unpack[SettingOptions]) -> None:
        super().__init__(Settings.of(settings))

    def update(
        self,
        truth: ArrayLike,
        *,
        score: ArrayLike = None,
        logits: ArrayLike = None,
        pred: ArrayLike = None,
        confidence: ArrayLike = None,
        **units: Unpack[UnitColumns],
    ) -> Self:
        """Adds rows. `truth` is a label for each, or a matrix of 0 and 1 where a row may have several.

        `score` and `logits` have a number for each row, or for each row and class. `pred` is shaped like
        `truth`, and `confidence` is the probability of the label in `pred`.
        """
        outputs = {"score": score, "logits": logits, "pred": pred, "confidence": confidence}
        check_same_index(truth=truth, **outputs, **units)
        batch = reduce_batch(truth, self.settings, **outputs)
        self._keep(batch, Units.of(len(batch), **units))
        return self

    def _check_fits(self, batch: Batch, units: Units) -> None:
        super()._check_fits(batch, units)
        if self._kept and not (first := self._kept[0][0]).is_like(batch):
            raise InputError(
                f"this batch has {batch.describe()}, but earlier ones had {first.describe()}; "
                "give all in one way"
            )

    def _study(self, batches: Sequence[Batch], units: Units, options: Options) -> Study:
        kept, classes = on_shared_classes(batches, self.settings)
        columns, units = gathered(kept, units)
        return study_of(columns, classes, batches[0], units, self.settings, options.level)


class ClassifyOptions(SettingOptions, UnitColumns, ReportOptions, total=False):
    pass


def classify(
    truth: ArrayLike,
    *,
    score: ArrayLike = None,
    logits: ArrayLike = None,
    pred: ArrayLike = None,
    confidence: ArrayLike = None,
    against: ArrayLike | Mapping[str, ArrayLike] = None,
    table: str | PathLike[str] | None = None,
    client: Any = None,
    **options: Unpack[ClassifyOptions],
) -> Report:
    """Every figure that the input allows, with intervals. `Classification` describes the arguments.

    `against` is another model's output, of the same kind as this one's, or several by name.

    `table` is a folder, pattern or file that is read in pieces, and whose columns `truth`, the outputs and
    `by` then name. `client`, a Dask client or a scheduler's address, reads them on a cluster.
    """
    given: dict[str, Any] = dict(options)
    settings: Any
    units: Any
    settings, units = (
        {name: given.pop(name) for name in kind.__annotations__ if name in given}
        for kind in (SettingOptions, UnitColumns)
    )
    reporting: Any = given
    settled(reporting)
    own = {"score": score, "logits": logits, "pred": pred, "confidence": confidence}
    if table is not None:
        from assay.api.classify_data_set import classify_in_pieces

        named = {kind: columns for kind, columns in own.items() if columns is not None}
        return classify_in_pieces(
            table, truth, named, Settings.of(settings), reporting, client=client, against=against, **units
        )
    if client is not None:
        raise InputError("a cluster reads files; give a folder or a pattern as table, and name its columns")
    meter = Classification(**settings).update(truth, **own, **units)
    kind = "score" if score is not None else "logits" if logits is not None else "pred"
    outputs = against if isinstance(against, Mapping) else {} if against is None else {"other": against}
    rivals = {
        name: rival_of(meter).update(truth, **{kind: output}, **units) for name, output in outputs.items()
    }
    return meter.report(against=rivals, **reporting)


def rival_of(meter: Classification) -> Classification:
    """An empty accumulator with the same settings, and the positive class that `meter` read from a name."""
    rival = Classification()
    rival.settings = meter.settings
    if meter._kept and meter.settings.positive is None:
        rival.settings = replace(meter.settings, positive=meter._kept[0][0].named_positive())
    return rival
