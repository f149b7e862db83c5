"""Losses with intervals, slices, comparisons and the worst rows: the job and the accumulator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, Unpack

from assay.api.accumulator import Accumulator, Columns, gathered, is_empty
from assay.api.report import Report, settled
from assay.core.arguments import in_their_places, is_path, rivals_of, take
from assay.core.arrays import ArrayLike
from assay.core.errors import InputError, a_few
from assay.core.lists import as_list
from assay.core.units import UnitColumns, Units
from assay.metrics.losses import BOX_KINDS
from assay.stats.evidence import Study
from assay.stats.options import Options
from assay.tasks.losses.registry import LOSSES
from assay.tasks.losses.settings import DEFAULTS, LossSettings
from assay.tasks.losses.study import reduce_batch, study
from assay.tasks.losses.terms import Prediction, one_prediction, stated_prediction

WORST_ROWS = 10
_SHORT_NAMES = {
    **{"ce": "cross_entropy", "bce": "binary_cross_entropy", "kl": "kl_divergence", "js": "jensen_shannon"},
    **{"dice": "soft_dice", "l1": "mae", "l2": "mse"},
    **{kind: f"{kind}_loss" for kind in BOX_KINDS},
}


@dataclass(frozen=True, kw_only=True)
class _Job(LossSettings):
    loss: tuple[str, ...]
    worst: int


def loss_names(loss: str | Sequence[str]) -> tuple[str, ...]:
    typed = [name for part in as_list(loss) for name in as_list(part)]
    plain = [name.lower().replace("-", "_") for name in typed]
    names = tuple(dict.fromkeys(_SHORT_NAMES.get(name, name) for name in plain))
    if unknown := [name for name in names or [""] if name not in LOSSES]:
        raise InputError(f"there is no loss {unknown[0]!r}; choose from {a_few(LOSSES, len(LOSSES))}")
    return names


def _idle(names: Sequence[str]) -> set[str]:
    """The options that belong to other losses alone."""
    every = {option for recipe in LOSSES.values() for option in recipe.options}
    idle = every.difference(*(LOSSES[name].options for name in names))
    return idle if _has_classes(names) else idle | {"positive"}


def _has_classes(names: Sequence[str]) -> bool:
    return any("ignore_index" in LOSSES[name].options for name in names)


class Loss(Accumulator[Columns]):
    """Adds up losses a batch at a time. A unit is an entry of the first axis: a row, a sequence or an image.

    `loss` names one loss or several, and `settings` are the fields of `LossSettings`. The report lists the
    `worst` rows.
    """

    def __init__(self, loss: str | Sequence[str], *, worst: int = WORST_ROWS, **settings: Any) -> None:
        if worst < 0:
            raise InputError(f"worst is {worst}; give a number of rows, 0 or more")
        super().__init__(_Job(loss=loss_names(loss), worst=worst, **settings))
        for option in sorted(_idle(self.settings.loss)):
            if getattr(self.settings, option) != getattr(DEFAULTS, option):
                raise InputError(f"{option} has no effect on {' or '.join(self.settings.loss)}; drop it")

    def update(
        self,
        truth: ArrayLike,
        pred: ArrayLike = None,
        *,
        logits: ArrayLike = None,
        probabilities: ArrayLike = None,
        **columns: Unpack[UnitColumns],
    ) -> Self:
        given, names = one_prediction(truth, pred, logits, probabilities, **columns), self.settings.loss
        if is_empty(truth) and is_empty(given.values):
            return self
        batch = reduce_batch(truth, given, names, self.settings)
        return self._keep(batch, Units.of(len(batch[names[0]]), **columns))

    def _study(self, batches: Sequence[Columns], units: Units, options: Options) -> Study:
        if any(batch.keys() != batches[0].keys() for batch in batches):
            raise InputError("some batches have one truth for each row and others several; make them alike")
        job = self.settings
        return study(
            *gathered(batches, units), job.loss, job, lead=options.primary or job.loss[0], worst=job.worst
        )


def loss(
    *given: ArrayLike,
    loss: str | Sequence[str],
    truth: ArrayLike = None,
    pred: ArrayLike = None,
    logits: ArrayLike = None,
    probabilities: ArrayLike = None,
    **options: Any,
) -> Report:
    """Mean losses with intervals, and the worst rows.

        loss(truth, pred, loss="mse")                           arrays
        loss("t.csv", truth="y", logits="logit_*", loss="ce")   columns of a table, or of two joined by `id`

    `against` is another model's predictions, of the same kind, or several by name. The other options are
    those of `Loss`, `update` and `report`; with tables, those of `assay loss`.
    """
    given, truth, pred = in_their_places(given, truth, pred)
    if truth is None or (is_path(truth) and not given):
        raise InputError(
            "give the truth and the predictions, or a table and its columns: "
            "loss('t.csv', truth='y', pred='p', loss='mse')"
        )
    predicted, job = stated_prediction(pred, logits, probabilities), partial(_of_arrays, loss=loss)
    if not given:
        return job(truth, predicted, **options)
    from assay.api.loss_table import of_tables

    return of_tables(job, given, truth, predicted, has_classes=_has_classes(loss_names(loss)), **options)


def _of_arrays(
    truth: ArrayLike,
    predicted: Prediction,
    *,
    loss: str | Sequence[str],
    metrics: str | Sequence[str] | None = None,
    against: ArrayLike | Mapping[str, ArrayLike] = None,
    **options: Any,
) -> Report:
    kind, values = predicted
    settings, columns = take(options, _Job), take(options, UnitColumns)
    settled(options)  # type: ignore[arg-type]
    names = loss_names(metrics or loss)
    if missing := set(names) - set(loss_names(loss)):
        raise InputError(f"metrics has {min(missing)}, which is not in loss; add it there")
    for option in _idle(names) - _idle(loss_names(loss)):
        settings.pop(option, None)

    def scored(predictions: ArrayLike) -> Loss:
        return Loss(names, **settings).update(truth, **{kind: predictions}, **columns)

    rivals = {name: scored(rival) for name, rival in rivals_of(against, paths=False).items()}
    return scored(values).report(against=rivals, **options)
