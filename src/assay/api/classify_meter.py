"""Classification a batch at a time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self, Unpack

from assay.api.accumulator import Accumulator, gathered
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
        return self._keep(batch, Units.of(len(batch), **units))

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

    def _rival(self) -> "Classification":
        """An empty accumulator with these settings, and the positive class that this one read from a name."""
        rival = Classification()
        rival.settings = self.settings
        if self._kept and self.settings.positive is None:
            rival.settings = replace(self.settings, positive=self._kept[0][0].named_positive())
        return rival
