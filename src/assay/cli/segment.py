"""`assay segment`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from assay.api.segment import FileOptions
from assay.api.segment import segment as score
from assay.api.segment_options import LabelOptions
from assay.cli.common import ON_FILES, OnFiles


def segment(
    truth: Path,
    pred: Path,
    /,
    *,
    labels: Annotated[LabelOptions | None, Parameter(name="*", group="Labels and boundaries")] = None,
    files: Annotated[FileOptions | None, Parameter(name="*", group="Files")] = None,
    scheduler: Annotated[str | None, Parameter(group="Files")] = None,
    common: OnFiles = ON_FILES,
) -> int:
    """Score segmentation masks: mIoU, Dice, surface distances, panoptic quality.

    Parameters
    ----------
    truth
        A folder of label maps, or one file.
    pred
        The predictions, under the same names.
    scheduler
        The address of a Dask scheduler, whose workers can read both folders.
    """
    options: Any = {**(labels or {}), **(files or {}), **common.side_options(), **common.report_options()}
    inputs = [truth, pred, *filter(None, map(options.get, ("labels", "remap", "remap_pred", "per_case")))]
    common.check(inputs)
    report = score(truth, pred, against=common.rivals, metrics=common.wanted, client=scheduler, **options)
    return common.finish(report, inputs)
