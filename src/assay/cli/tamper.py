"""`assay tamper`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from assay.api.tamper import tamper as job
from assay.api.tamper_folders import Folders
from assay.api.tamper_nist import NistFiles
from assay.cli.common import ON_FILES, OnFiles
from assay.tasks.tamper.settings import Settings

_PLAIN, _FOLDERS, _NIST_FILES = Settings(), Folders(), NistFiles()


def tamper(
    truth: Path,
    pred: Path,
    /,
    *,
    score: str | None = None,
    scheduler: str | None = None,
    settings: Annotated[Settings | None, Parameter(name="*", group="Conventions")] = None,
    folders: Annotated[Folders, Parameter(name="*", group="Folders")] = _FOLDERS,
    nist: Annotated[NistFiles, Parameter(name="*", group="NIST's files")] = _NIST_FILES,
    common: OnFiles = ON_FILES,
) -> int:
    """Score tamper localisation, plainly or as NIST does.

    Parameters
    ----------
    truth
        A folder of truth masks, or NIST's reference file.
    pred
        A folder of heat maps, or NIST's system file.
    score
        The column of --info that holds each image's own score. The default is its map's maximum.
    scheduler
        The address of a Dask scheduler whose workers can read the files.
    """
    inputs = [truth, pred, *filter(None, [nist.index])]
    common.check(inputs)
    report = job(
        truth,
        pred,
        against=common.rivals or None,
        score=score,
        metrics=common.wanted,
        client=scheduler,
        info=common.info,
        id=common.id,
        by=common.by or None,
        group=common.group or None,
        weight=common.weight,
        **asdict(settings or _PLAIN) | asdict(folders) | asdict(nist) | common.report_options(),
    )
    return common.finish(report, inputs)
