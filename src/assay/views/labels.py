"""The text on charts."""

import math
import re
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from assay.core.arrays import Array
from assay.views import wording

Legend = list[tuple[Artist, str]]

ROWS = 16
"""As many named rows as a chart has room for."""
_JOINT = re.compile("( → |, (?=[^,]*$))")
_ENTRIES_INSIDE = 4
_LETTERS_ACROSS = 54


def literal(text: str, width: int = 60) -> str:
    """Text that Matplotlib will not read as mathematics, and at most about `width` Latin letters wide.

    In `cat → dog` or `cat, AUC 0.9`, the longest part is cut first, so that each stays in sight.
    """
    parts = _JOINT.split(wording.inert(text), maxsplit=1)
    room = width
    while sum(min(wording.width(part), room) for part in parts) > width:
        room -= 1
    return "".join(wording.clip(part, room) for part in parts).replace("$", r"\$")


def label(*names: str) -> str:
    return ", ".join(literal(name, 22) for name in names if name)


def amounts(values: Array) -> list[str]:
    """Whole numbers in full, and others to about three digits."""
    finite = values[np.isfinite(values)]
    whole, small = (finite % 1 == 0).all(), np.abs(finite).max(initial=0) < 0.01

    def amount(value: float) -> str:
        if not math.isfinite(value):
            return ""
        if whole or abs(value) >= 99.95:
            return f"{value:,.0f}"
        return f"{value:.2g}" if small else f"{value:.3f}" if abs(value) < 0.9995 else f"{value:#.3g}"

    return [amount(value) for value in values.ravel().tolist()]


def name_rows(ax: Axes, names: Sequence[str], length: int) -> None:
    """Labels the rows of a chart from the top down. A few rows keep together in the middle."""
    ax.set_yticks(range(len(names)), [literal(name, length) for name in names])
    spare = 0.6 + max(5 - len(names), 0) / 2
    ax.set_ylim(len(names) - 1 + spare, -spare)
    ax.tick_params(axis="y", length=0)


def add_legend(ax: Axes, legend: Legend, below: bool = False) -> None:
    """In the emptiest corner, or `below` where it would cover the data, as a long one always would."""
    named = [entry for entry in legend if entry[1]]
    if not named:
        return
    handles, texts = zip(*named, strict=True)
    for handle, text in named:
        handle.set_label(text)  # For a caller who makes a legend of their own.
    if len(named) <= _ENTRIES_INSIDE and not below:
        ax.legend(handles, texts, loc="best").set_in_layout(False)
        return
    columns = max(1, min(4, _LETTERS_ACROSS // (max(map(wording.width, texts)) + 5)))
    under_axis = ax.transAxes + ScaledTranslation(0, -30 / 72, ax.figure.dpi_scale_trans)
    ax.legend(
        handles,
        texts,
        loc="upper right",
        bbox_to_anchor=(1, 0),
        bbox_transform=under_axis,
        ncols=columns,
        borderaxespad=0,
        frameon=False,
    )
