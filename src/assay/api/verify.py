"""Verification: the job and its accumulator."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, Self, Unpack

from assay.api.accumulator import Accumulator, Columns, gathered
from assay.api.ranking import flags_and_scores
from assay.api.report import Report, ReportOptions, settled
from assay.api.verify_inputs import InputOptions, Inputs, is_path
from assay.core.arrays import Array, ArrayLike, check_same_index
from assay.core.errors import InputError
from assay.core.lists import figure_names
from assay.core.units import UnitColumns, Units
from assay.stats.evidence import Study
from assay.stats.options import Options
from assay.tasks.verification.settings import SettingOptions, Settings
from assay.tasks.verification.study import study


class Verification(Accumulator[Columns]):
    """Scores verification trials a batch at a time. A NaN score is a failure to acquire.

    The settings are `positive`, `distance`, `threshold`, `far`, `eer_rule`, `prior`, `cost_miss` and
    `cost_false_alarm`, as in `assay verify --help`.
    """

    def __init__(
        self, *, metrics: str | Iterable[str] | None = None, **settings: Unpack[SettingOptions]
    ) -> None:
        super().__init__(Settings(**settings))  # type: ignore[arg-type]
        self.metrics = None if metrics is None else figure_names(metrics)

    def update(self, truth: ArrayLike, score: ArrayLike, **columns: Unpack[UnitColumns]) -> Self:
        """`truth` says which trials are genuine. `group` takes either side's identity, as two columns."""
        check_same_index(truth=truth, score=score, **columns)
        genuine, scores = flags_and_scores(truth, score, self.settings.positive, partial=True)
        return self._add(genuine.copy(), scores, Units.of(len(genuine), **columns))

    def _add(self, genuine: Array, score: Array, units: Units) -> Self:
        self._keep({"genuine": genuine, "score": -score if self.settings.distance else score.copy()}, units)
        return self

    def _study(self, batches: Sequence[Columns], units: Units, options: Options) -> Study:
        columns, units = gathered(batches, units)
        return study(columns["genuine"], columns["score"], units, self.settings, self.metrics)


class VerifyOptions(InputOptions, SettingOptions, ReportOptions, total=False):
    pass


def verify(
    truth: ArrayLike = None,
    score: ArrayLike = None,
    *,
    metrics: str | Iterable[str] | None = None,
    client: Any = None,
    **keywords: Unpack[VerifyOptions],
) -> Report:
    """The EER, TAR at given FARs, detection costs and Cllr, each with its interval.

        verify(truth, score=score)                           arrays
        verify(genuine=genuine, impostor=impostor)           arrays or files of scores
        verify(trials="trials.txt", scores="scores.txt")     Kaldi's or VoxCeleb's lists
        verify("scores-dev.txt")                             a file that holds the truth too, such as bob's
        verify(table="t.csv", truth="same", score="cosine")  columns of a table

    `against` is another model's scores, given as the first's were, or a dict of several by name. The other
    options are those of `assay verify`: see `Verification`, and `ReportOptions` for intervals and gates.

    A `table` that is a folder or a pattern is read in pieces: on a cluster if `client` is a Dask client or a
    scheduler's address.
    """
    options: Any = dict(keywords)

    def taken(owner: Any) -> dict[str, Any]:
        return {each.name: options.pop(each.name) for each in fields(owner) if each.name in options}

    settings, inputs = taken(Settings), Inputs(truth=truth, score=score, **taken(Inputs))
    settled(options)
    meter = Verification(metrics=metrics, **settings)
    if is_path(inputs.table) and isinstance(truth, str) and isinstance(score, str):
        from assay.api.data_sets import in_pieces
        from assay.api.verify_data_set import verify_in_pieces

        job = partial(verify_in_pieces, inputs, meter.settings, meter.metrics, options, client)
        if (whole := in_pieces(inputs.table, client, job)) is not None:
            return whole
    elif client is not None:
        raise InputError(
            "a cluster reads one table, folder or pattern; give that, and name its truth and score"
        )
    given = inputs.read(meter.settings.positive)
    units = Units.of(len(given.genuine), **given.columns)
    rivals = {
        name: Verification(metrics=meter.metrics, **settings)._add(given.genuine, scores, units)
        for name, scores in given.rivals.items()
    }
    report = meter._add(given.genuine, given.score, units).report(against=rivals, **given.named | options)
    return replace(report, notes=[*given.notes, *report.notes])
