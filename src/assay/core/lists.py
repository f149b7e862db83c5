"""Options that take several values."""

from collections.abc import Iterable
from typing import Any

from assay.core.errors import InputError


def as_list(given: Any) -> list[Any]:
    """The values of an option: a list, one value, none, or text with commas between."""
    if isinstance(given, str):
        return [item.strip() for item in given.split(",") if item.strip()]
    return [] if given is None else list(given) if isinstance(given, Iterable) else [given]


def numbers_in(given: Any, name: str) -> Any:
    """Text with commas between becomes a list of numbers. Anything else stays as it is."""
    if not isinstance(given, str):
        return given
    try:
        return [int(part) if part.isdecimal() else float(part) for part in as_list(given)]
    except ValueError:
        raise InputError(f"{name} is {given!r}; give numbers with commas between") from None


def figure_names(metrics: str | Iterable[str]) -> tuple[str, ...]:
    """The user's `metrics`."""
    names = tuple(name.strip() for name in as_list(metrics))
    if not names:
        raise InputError("metrics is empty; name a figure, or leave it out for the usual ones")
    return names
