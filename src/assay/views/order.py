"""Which classes and slices a reader should see first."""

from collections.abc import Iterable, Mapping

from assay.core.result import Figure, Result
from assay.views.entries import ABSENT
from assay.views.meanings import badness


def figure_names(rows: Iterable[Mapping[str, Figure]]) -> list[str]:
    return list(dict.fromkeys(name for figures in rows for name in figures))


def class_figure(result: Result) -> str:
    """The per-class figure that is nearest to the primary one."""
    names = figure_names(result.per_class.values())
    parts = [name for name in names if f"_{name}_" in f"_{result.primary}_".replace("_miou_", "_iou_")]
    usual = [name for name in ("f1", "iou", "ap") if name in names]
    return max(parts, key=len, default=[*usual, *names][0])


def worst_classes(result: Result) -> list[str]:
    name = class_figure(result)
    rank = badness(name, result.task)
    return sorted(result.per_class, key=lambda label: rank(result.per_class[label].get(name, ABSENT)))


def worst_slices(result: Result) -> list[str]:
    """Flagged slices come first: a tiny slice often has the lowest figure by chance."""
    rank = badness(result.primary, result.task)
    parts = result.slices
    return sorted(
        parts, key=lambda name: (not parts[name].worse, rank(parts[name].metrics.get(result.primary, ABSENT)))
    )
