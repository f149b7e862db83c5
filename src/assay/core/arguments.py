"""What the jobs do alike with their arguments: sorting the keywords, and naming the other models."""

import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeGuard

from assay.core.errors import InputError


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def take(options: dict[str, Any], kind: Any) -> Any:
    """Removes and returns the options that a dataclass or a TypedDict declares."""
    names = [option.name for option in fields(kind)] if is_dataclass(kind) else kind.__annotations__
    return {name: options.pop(name) for name in names if name in options}


def stated(options: Mapping[str, Any]) -> Any:
    return {name: value for name, value in options.items() if value is not None}


def refuse_idle(purpose: str, **options: Any) -> None:
    """An option that would do nothing must not pass unnoticed."""
    if given := stated(options):
        raise InputError(f"{next(iter(given))} is only for {purpose}; leave it out")


def in_their_places(given: tuple[Any, ...], truth: Any, output: Any) -> tuple[tuple[Any, ...], Any, Any]:
    """The tables, the truth and the model's output. What comes first is tables only if the truth is named."""
    if truth is None and 0 < len(given) <= 1 + (output is None):
        return (), given[0], (*given, output)[1]
    return given, truth, output


def rivals_of(against: Any, *, paths: bool = True) -> dict[str, Any]:
    """The other models by name. With `paths`, text is a path or a column, which names its own model."""
    if against is None or isinstance(against, Mapping):
        return {str(name): model for name, model in (against or {}).items()}
    listed = against if isinstance(against, list | tuple) else [against]
    if paths and all(map(is_path, listed)):
        return {os.fspath(model): model for model in listed}
    return {"other": against}
