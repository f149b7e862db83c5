"""Heat maps: confusion matrices, and layers by heads."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import PercentFormatter

from assay.core.arrays import Array
from assay.core.exhibits import Matrix
from assay.views import wording
from assay.views.labels import amounts, literal
from assay.views.style import INK, PALE

_PRINTED_SIDE = 14
_NAMED_SIDE = 22
_NAME_WIDTH = 14
_SMALLEST_PRINT = 6.5
_SHARE_TICKS = (0, 0.05, 0.2, 0.5, 1)


def draw_matrix(ax: Axes, chart: Matrix) -> None:
    """Values are printed if they can be read, else shares, else a colour bar."""
    shade, by_row = chart.values.astype(float), chart.shade == "row_share"
    if by_row:
        totals = shade.sum(axis=1, keepdims=True)
        shade = shade / np.where(totals > 0, totals, 1)
    # The square root keeps a share of a few percent, which is what errors come to, from looking blank.
    norm = PowerNorm(0.5, 0, 1) if by_row else None
    image = ax.imshow(shade, cmap="Blues", norm=norm, aspect="auto", interpolation="none")
    texts = amounts(chart.values) if max(shade.shape) <= _PRINTED_SIDE else []
    if texts and by_row and _size(texts, chart) < _SMALLEST_PRINT:
        texts = ["<1%" if 0 < share < 0.005 else f"{share:.0%}" for share in shade.flat]
    if texts and _size(texts, chart) >= _SMALLEST_PRINT:
        _print(
            ax, texts, _size(texts, chart), shade, np.ma.filled(image.norm(np.ma.masked_invalid(shade)), 0)
        )
    elif by_row:
        ax.figure.colorbar(image, ax=ax, aspect=30, ticks=_SHARE_TICKS, format=PercentFormatter(1, 0))
    else:
        ax.figure.colorbar(image, ax=ax, aspect=30)
    _name_cells(ax, chart)
    ax.set(xlabel=literal(chart.column_axis), ylabel=literal(chart.row_axis))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def _size(texts: list[str], chart: Matrix) -> float:
    """The type size, in points, at which the longest text fits its cell."""
    across = 350 - 7 * min(max(map(wording.width, chart.rows)), _NAME_WIDTH)
    return min(12.0, across / (len(chart.columns) * (max(map(len, texts)) + 0.5)))


def _print(ax: Axes, texts: list[str], size: float, shade: Array, darkness: Array) -> None:
    for text, ((row, column), dark) in zip(texts, np.ndenumerate(darkness), strict=True):
        colour = "white" if dark > 0.6 else INK if shade[row, column] else PALE
        ax.text(column, row, text, ha="center", va="center", color=colour, size=size, in_layout=False)


def _name_cells(ax: Axes, chart: Matrix) -> None:
    """Numbered rows and columns may skip a label. Named ones shrink instead."""
    for ticker, names in ((ax.yaxis, chart.rows), (ax.xaxis, chart.columns)):
        numbered = len(names) > _NAMED_SIDE and all(name.lstrip("LH").isdigit() for name in names)
        step = math.ceil(len(names) / (12 if numbered else 32))
        shown = [literal(name, _NAME_WIDTH) for name in names[::step]]
        ticker.set_ticks(range(0, len(names), step), shown)
        ticker.set_tick_params(labelsize=min(9, 160 / len(shown)))
    labels = ax.get_xticklabels()
    widest = max(wording.width(label.get_text()) for label in labels)
    if (widest + 0.5) * len(labels) > 36:
        steep = widest <= 3 or len(labels) > _PRINTED_SIDE
        for label in labels:
            label.set(rotation=90 if steep else 45, ha="right", va="center", rotation_mode="anchor")
