"""Verification: the job and its accumulator."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self, Unpack

from assay.api.accumulator import Accumulator, Columns, gathered
from assay.api.ranking import flags_and_scores
from assay.api.report import Report, ReportOptions, settled
from assay.api.verify_inputs import InputOptions, Inputs
from assay.core.arguments import in_their_places, is_path, refuse_idle, take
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
        higher_is_better = -score if self.settings.distance else score.copy()
        return self._keep({"genuine": genuine, "score": higher_is_better}, units)

    def _study(self, batches: Sequence[Columns], units: Units, options: Options) -> Study:
        columns, units = gathered(batches, units)
        return study(columns["genuine"], columns["score"], units, self.settings, self.metrics)


class VerifyOptions(InputOptions, SettingOptions, ReportOptions, total=False):
    pass


def verify(
    *given: ArrayLike,
    truth: ArrayLike = None,
    score: ArrayLike = None,
    metrics: str | Iterable[str] | None = None,
    client: Any = None,
    **keywords: Unpack[VerifyOptions],
) -> Report:
    """The EER, TAR at given FARs, detection costs and Cllr, each with its interval.

        verify(truth, score=score)                           arrays
        verify(genuine=genuine, impostor=impostor)           arrays or files of scores
        verify(trials="trials.txt", scores="scores.txt")     Kaldi's or VoxCeleb's lists
        verify("scores-dev.txt")                             a file that holds the truth too, such as bob's
        verify("t.csv", truth="same", score="cosine")        columns of a table

    `against` is another model's scores, given as the first's were, or a dict of several by name. The other
    options are those of `assay verify`: see `Verification`, and `ReportOptions` for intervals and gates.

    Tables may also be given as `table`. A folder or a pattern is read in pieces: on a cluster if `client` is
    a Dask client or a scheduler's address.
    """
    options: Any = dict(keywords)
    given, truth, score = in_their_places(given, truth, score)
    if given:
        if not all(map(is_path, given)):
            raise InputError(
                "give the truth and the scores, or the path of a table and the names of its columns"
            )
        refuse_idle("tables that are not given first", table=options.get("table"))
        options["table"] = given[0] if len(given) == 1 else given
    settings, inputs = take(options, Settings), Inputs(truth=truth, score=score, **take(options, Inputs))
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
    trials = inputs.read(meter.settings.positive)
    units = Units.of(len(trials.genuine), **trials.columns)
    rivals = {
        name: Verification(metrics=meter.metrics, **settings)._add(trials.genuine, scores, units)
        for name, scores in trials.rivals.items()
    }
    report = meter._add(trials.genuine, trials.score, units).report(against=rivals, **trials.named | options)
    return replace(report, notes=[*trials.notes, *report.notes])
