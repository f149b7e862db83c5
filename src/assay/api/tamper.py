"""The whole tamper job."""

import os
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias

from assay.api.report import Report, settled
from assay.api.side_table import SideOptions, array_columns, unit_numbers
from assay.api.tamper_meter import Tamper
from assay.core.arguments import is_path, refuse_idle, rivals_of, stated, take
from assay.core.arrays import ArrayLike
from assay.core.errors import InputError
from assay.core.lists import figure_names
from assay.tasks.tamper.settings import Settings

__all__ = ["Tamper", "tamper"]

Fill: TypeAlias = Callable[[Tamper, ArrayLike, ArrayLike], None]
"""Gives an accumulator one model's maps and image scores."""

_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


def tamper(
    truth: ArrayLike,
    pred: ArrayLike,
    *,
    against: ArrayLike = None,
    score: ArrayLike = None,
    metrics: Iterable[str] | None = None,
    ids: ArrayLike = None,
    client: Any = None,
    **options: Any,
) -> Report:
    """Scores heat maps against truth masks: two folders, NIST's reference and system files, or arrays.

    `against` is another model, given as `pred` was, or several by name. `score` is the model's score for each
    whole image: a mapping from the images' names, a column of `info`, or for arrays the values. `ids` names
    arrays. `client` is a Dask client or address. The other options are the command's: see `Settings`,
    `Folders`, `NistFiles`, `SideOptions` and `ReportOptions`.
    """
    settings, side = take(options, Settings), stated(take(options, SideOptions))
    if is_path(truth) != is_path(pred):
        raise InputError("truth and pred must both be paths, or both be arrays")
    if is_path(truth):
        refuse_idle("arrays", ids=ids)
        fill = _from_paths(Path(truth), options, side, client)
        options.setdefault("name", os.fspath(pred))
    else:
        refuse_idle("files", client=client)
        fill = _from_arrays(truth, ids, side)
    report_options: Any = options
    settled(report_options)
    rivals = rivals_of(against)
    if score is not None and rivals:
        raise InputError(
            "score belongs to one model; to compare two, run each with its own and use assay.compare"
        )
    wanted = None if metrics is None else figure_names(metrics)

    def scored(model: ArrayLike) -> Tamper:
        meter = Tamper(metrics=wanted, **settings)
        fill(meter, model, score)
        return meter

    own = scored(pred)
    return own.report(against={name: scored(other) for name, other in rivals.items()}, **report_options)


def _refuse_given(options: Any, purpose: str) -> None:
    for option in fields(options):
        if getattr(options, option.name) != option.default:
            raise InputError(f"{option.name} is only for {purpose}; drop it")


def _from_arrays(truth: ArrayLike, ids: ArrayLike, side: Any) -> Fill:
    columns = array_columns(ids, side)

    def fill(meter: Tamper, pred: ArrayLike, score: ArrayLike) -> None:
        if ids is not None or isinstance(score, str):
            score = unit_numbers(score, "score", [columns.get("ids", ())], side, ordered=True)
        meter.update(truth, pred, score=score, **columns)

    return fill


def _from_paths(truth: Path, options: dict[str, Any], side: Any, client: Any) -> Fill:
    from assay.api.tamper_folders import Folders, fill_from_folders
    from assay.api.tamper_nist import NistFiles, fill_from_nist

    folders, nist = Folders(**take(options, Folders)), NistFiles(**take(options, NistFiles))

    def fill(meter: Tamper, pred: ArrayLike, score: ArrayLike) -> None:
        if not is_path(pred):
            raise InputError("against must be a path, as pred is")
        if truth.suffix.lower() not in _TABLES:
            _refuse_given(nist, "NIST's reference and system files")
            return fill_from_folders(meter, truth, Path(pred), folders, score, side, client)
        if not meter.settings.nist:
            raise InputError(
                f"{truth} is a table; give two folders, or for NIST's files set protocol to nist"
            )
        if score is not None:
            raise InputError("score is only for folders and arrays; NIST's system file holds its own")
        _refuse_given(folders, "folders")
        return fill_from_nist(meter, truth, Path(pred), nist, side, client)

    return fill
