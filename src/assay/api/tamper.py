"""The whole tamper job."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias

from assay.api.report import Report, settled
from assay.api.side_table import SideOptions, in_order, unit_columns
from assay.api.tamper_meter import Tamper
from assay.core.arrays import ArrayLike
from assay.core.errors import InputError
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
    client: Any = None,
    **options: Any,
) -> Report:
    """Scores heat maps against truth masks: two folders, NIST's reference and system files, or arrays.

    `against` is another model, given as `pred` was, or several by name. `score` is the model's score for each
    whole image: values, a mapping from the images' names, or a column of `info`. `client` is a Dask client or
    address. The other options are the command's: see `Settings`, `Folders`, `NistFiles`, `SideOptions`
    and `ReportOptions`.
    """
    settings = _taken(options, _fields(Settings))
    side: Any = _taken(options, [*SideOptions.__annotations__, "ids"])
    if _is_path(truth) != _is_path(pred):
        raise InputError("truth and pred must both be paths, or both be arrays")
    fill = _from_paths(Path(truth), options, side, client) if _is_path(truth) else _from_arrays(truth, side)
    if _is_path(pred):
        options.setdefault("name", _name(pred))
    report_options: Any = options
    settled(report_options)
    if score is not None and against is not None:
        raise InputError(
            "score belongs to one model; to compare two, run each with its own and use assay.compare"
        )
    wanted = metrics if metrics is None or isinstance(metrics, str) else list(metrics)

    def scored(model: ArrayLike) -> Tamper:
        meter = Tamper(metrics=wanted, **settings)
        fill(meter, model, score)
        return meter

    own = scored(pred)
    return own.report(
        against={name: scored(other) for name, other in _rivals(against).items()}, **report_options
    )


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _name(path: str | os.PathLike[str]) -> str:
    return Path(os.path.abspath(path)).name  # noqa: PTH100


def _fields(kind: Any) -> list[str]:
    return [option.name for option in fields(kind)]


def _refuse_given(options: Any, purpose: str) -> None:
    for option in fields(options):
        if getattr(options, option.name) != option.default:
            raise InputError(f"{option.name} is only for {purpose}; drop it")


def _taken(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def _rivals(against: ArrayLike) -> Mapping[str, ArrayLike]:
    if against is None or isinstance(against, Mapping):
        return against or {}
    paths = [against] if _is_path(against) else against
    if not (isinstance(paths, list | tuple) and all(map(_is_path, paths))):
        return {"other": against}
    named = {_name(path): path for path in paths}
    return named if len(named) == len(paths) else {str(path): path for path in paths}


def _from_arrays(truth: ArrayLike, side: Any) -> Fill:
    if (ids := side.get("ids")) is not None:
        side = unit_columns(list(side.pop("ids")), **side)
    return lambda meter, pred, score: meter.update(
        truth, pred, score=score if ids is None else in_order(score, list(ids)), **side
    )


def _from_paths(truth: Path, options: dict[str, Any], side: Any, client: Any) -> Fill:
    from assay.api.tamper_folders import Folders, fill_from_folders
    from assay.api.tamper_nist import NistFiles, fill_from_nist

    folders, nist = (
        Folders(**_taken(options, _fields(Folders))),
        NistFiles(**_taken(options, _fields(NistFiles))),
    )

    def fill(meter: Tamper, pred: ArrayLike, score: ArrayLike) -> None:
        if not _is_path(pred):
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
