"""`assay verify`"""

from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from assay.api.verify import verify as job
from assay.cli.common import ON_TABLES, OnTables
from assay.core.errors import InputError
from assay.tasks.verification.settings import Settings

_DEFAULTS = Settings()


def verify(
    *tables: str,
    truth: str | None = None,
    score: str | None = None,
    genuine: str | None = None,
    impostor: str | None = None,
    trials: str | None = None,
    scores: str | None = None,
    independent: bool = False,
    info: str | None = None,
    scheduler: str | None = None,
    settings: Annotated[Settings, Parameter(name="*", group="Conventions")] = _DEFAULTS,
    common: OnTables = ON_TABLES,
) -> int:
    """Score verification trials: EER, TAR at a FAR, DCF.

    Parameters
    ----------
    tables
        A table, or the truth's and the scores' with --id. Without --truth, a score file of bob's.
        A folder, or a pattern in quotes, is a data set of many files.
    truth
        The column that says which trials are genuine.
    score
        The column of scores. Higher is a better match, and nan is a failure to acquire.
    genuine
        A file of the genuine trials' scores, each last on its line.
    impostor
        A file of the impostor trials' scores.
    trials
        A list of trials, as Kaldi or VoxCeleb writes it.
    scores
        The scores of --trials, joined to them on the pair of names.
    independent
        Resample single trials, even where the file shows that they share identities.
    info
        For a file of trials, a table with a row for each enrolled identity and the columns of --by.
    scheduler
        The address of a Dask scheduler whose workers can read the table.
    """
    pairs = [path for pair in common.against for path in pair.split(",")]
    inputs = [*tables, *pairs, *filter(None, (genuine, impostor, trials, scores, info))]
    common.check(inputs)
    if genuine and (common.by or common.group or common.weight):
        raise InputError(
            "--by, --group and --weight name columns, and lists of scores have none; give a table"
        )
    report = job(
        truth,
        score,
        table=tables[0] if len(tables) == 1 else tables or None,
        genuine=genuine,
        impostor=impostor,
        trials=trials,
        scores=scores,
        independent=independent,
        info=info,
        against=list(common.against) or None,
        against_file=list(common.against_file) or None,
        metrics=common.wanted,
        client=scheduler,
        id=common.id,
        by=common.by or None,
        group=common.group or None,
        weight=common.weight,
        **asdict(settings) | common.report_options(),
    )
    return common.finish(report, inputs)
