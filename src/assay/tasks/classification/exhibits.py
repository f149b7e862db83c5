"""The tables and charts of classification, besides those of a single sweep."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from assay.core.arrays import Array, Flags
from assay.core.exhibits import Axis, Bars, Curves, Exhibit, Line, Matrix
from assay.core.result import Table
from assay.core.units import Units
from assay.metrics.sweep import Sweep
from assay.stats.distributions import normal_quantile
from assay.stats.shapes import wilson
from assay.tasks.classification.confusion import Confusion
from assay.tasks.classification.ranked_classes import RankedClasses
from assay.tasks.classification.row_losses import binned_gaps
from assay.tasks.sweep_exhibits import sweep_exhibits

_MOST_CLASSES_IN_A_MATRIX = 30
_MOST_LINES = 8
_UNIT = (0.0, 1.0)


def _most_confused(cells: Confusion, count: int) -> list[tuple[str, str, float]]:
    assert cells.amount is not None
    wrong = np.flatnonzero((cells.truth != cells.pred) & (cells.amount > 0))
    worst = wrong[np.argsort(-cells.amount[wrong], kind="stable")[:count]]
    return [
        (str(cells.labels[cells.truth[cell]]), str(cells.labels[cells.pred[cell]]), cells.amount[cell].item())
        for cell in worst
    ]


def confusion_table(cells: Confusion) -> Table:
    """`cells` lists each cell once."""
    if len(cells.labels) > _MOST_CLASSES_IN_A_MATRIX:
        return Table("Most confused classes", ["truth", "predicted", "rows"], _most_confused(cells, 10))
    names = list(map(str, cells.labels))
    rows = [[name, *row] for name, row in zip(names, cells.dense().tolist(), strict=True)]
    return Table("Confusion matrix (rows are truth)", ["truth", *names], rows)


def confusion(cells: Confusion) -> Matrix | Bars:
    if len(cells.labels) > _MOST_CLASSES_IN_A_MATRIX:
        pairs = {f"{truth} → {pred}": amount for truth, pred, amount in _most_confused(cells, 20)}
        return Bars(
            "Most confused classes", "Rows", pairs, "Each bar is a true class, and what it was taken for."
        )
    names = list(map(str, cells.labels))
    caption = "Shading is the share of each true class."
    return Matrix("Confusion matrix", cells.dense(), "Truth", "Predicted", names, names, "row_share", caption)


def reliability(outcome: Flags, probability: Array, bins: int, units: Units, axis: str) -> Curves:
    gaps, rows = binned_gaps(outcome, probability, bins, units.weight)
    filled = rows > 0
    said = binned_gaps(np.zeros_like(outcome), probability, bins, units.weight)[0][filled] / rows[filled]
    seen = (said - gaps[filled] / rows[filled]).clip(0, 1)
    band = wilson(seen, rows[filled], normal_quantile(0.95)) if units.independent else None
    caption = "A calibrated model follows the diagonal." + " The band is a 95% interval for each bin." * bool(
        band
    )
    guide = Line(np.array(_UNIT), np.array(_UNIT), "calibrated")
    line = Line(said, seen, band=band, dots=True)
    return Curves("Reliability", Axis(axis, _UNIT), Axis("Observed share", _UNIT), [line], guide, caption)


def class_curves(ranked: RankedClasses, units: Units) -> dict[str, Callable[[], Exhibit]]:
    """ROC and PR curves of each class against the rest, or of the classes that do worst."""
    truth, scores = ranked.data

    @cache
    def sweep(place: int) -> Sweep:
        flags = np.ascontiguousarray(truth[:, place]) if truth.ndim == 2 else truth == place
        return Sweep.from_scores(flags, scores[:, place], units.weight)

    def curves(kind: str, name: str) -> Curves:
        values = getattr(ranked.areas(units.weight).sums, name)
        defined = np.flatnonzero(~np.isnan(values))
        shown = np.sort(defined[np.argsort(values[defined], kind="stable")[:_MOST_LINES]]).tolist() or [0]
        lines = []
        for place in shown:
            chart = sweep_exhibits(partial(sweep, place), [kind], independent=False)[kind]()
            assert isinstance(chart, Curves)
            lines.append(replace(chart.lines[0], label=f"{ranked.classes[place]}, {chart.lines[0].label}"))
        which = "Each class" if len(shown) >= len(defined) else f"The {len(shown)} weakest classes, each"
        assert isinstance(chart, Curves)
        return replace(
            chart,
            lines=lines,
            guide=chart.guide if kind == "roc" else None,
            caption=f"{which} against the rest.",
        )

    return {"roc": partial(curves, "roc", "roc_auc"), "pr": partial(curves, "pr", "average_precision")}
