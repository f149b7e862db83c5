"""Draws each type of exhibit. An overlay is given as a mapping from each model's name to its exhibit."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator, PercentFormatter

from assay.core.arrays import Array
from assay.core.exhibits import Axis, Bars, Curves, Histogram, Line, Matrix
from assay.views.style import COLOURS, DASHES, GREY, INK, literal

NAME_LENGTH = 24
_PROBIT_TICKS = (1e-6, 1e-5, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)
_EDGE = 1e-12
_PRINTED_SIDE = 14
_NAMED_SIDE = 30


def draw_curves(ax: Axes, models: Mapping[str, Curves]) -> None:
    """Colour tells models apart, unless each has several lines: then dashes do."""
    chart = next(iter(models.values()))
    single = all(len(each.lines) == 1 for each in models.values())
    if chart.guide:
        ax.plot(_place(chart.guide.x, chart.x), _place(chart.guide.y, chart.y), ":", color=GREY, linewidth=1)
    legend: list[tuple[Artist, str]] = []
    for rank, (model, each) in enumerate(list(models.items())[: len(DASHES) if single else 2]):
        for index, line in enumerate(each.lines):
            colour = COLOURS[(rank if single else index) % len(COLOURS)]
            names = [model if len(models) > 1 else "", line.label, line.mark.label if line.mark else ""]
            handle = _draw_line(ax, line, chart, colour, DASHES[rank], order=len(models) - rank)
            legend.append((handle, _label(*names)))
    _set_axis(ax, "x", chart.x)
    _set_axis(ax, "y", chart.y)
    ax.grid(True)
    _add_legend(ax, legend)


def draw_histogram(ax: Axes, models: Mapping[str, Histogram]) -> None:
    chart = next(iter(models.values()))
    legend: list[tuple[Artist, str]] = []
    for rank, (model, each) in enumerate(list(models.items())[:2]):
        for colour, (name, counts) in zip(COLOURS, each.counts.items(), strict=False):
            shares = counts / (counts.sum() or 1)
            if rank:
                handle = ax.stairs(shares, each.edges, color=colour, linestyle=DASHES[rank], linewidth=1.2)
            else:
                handle = ax.stairs(shares, each.edges, color=colour, fill=True, alpha=0.55, linewidth=0)
            legend.append((handle, _label(model if len(models) > 1 else "", name)))
    if chart.threshold is not None and math.isfinite(chart.threshold):
        line = ax.axvline(chart.threshold, color=INK, linewidth=1, linestyle=":")
        legend.append((line, f"threshold {chart.threshold:.4g}"))
    _set_axis(ax, "x", chart.x)
    ax.set_ylabel("Share of its class")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{share * 100:.3g}%"))
    ax.grid(True, axis="y")
    _add_legend(ax, legend)


def draw_bars(ax: Axes, models: Mapping[str, Bars]) -> None:
    chart = next(iter(models.values()))
    names = list(chart.values)
    # A name that a rival lacks, such as a pair that it seldom confuses, is unknown there and not zero.
    shown = [(model, each) for model, each in models.items() if set(each.values) == set(names)][:3]
    height = 0.76 / len(shown)
    legend: list[tuple[Artist, str]] = []
    for rank, (model, each) in enumerate(shown):
        values = [each.values[name] for name in names]
        places = np.arange(len(names)) + (rank - (len(shown) - 1) / 2) * height
        bars = ax.barh(places, np.nan_to_num(values), height, color=COLOURS[rank])
        ax.bar_label(bars, [_amount(value) for value in values], padding=3, fontsize=8)
        legend += [(bar, _label(model)) for bar in bars[:1] if len(models) > 1]
    name_rows(ax, names, 2 * NAME_LENGTH - 14)
    ax.set_xlabel(literal(chart.axis, 50), loc="right")
    ax.margins(x=0.2)
    ax.locator_params(axis="x", nbins=5)
    ax.grid(True, axis="x")
    _add_legend(ax, legend)


def draw_matrix(ax: Axes, models: Mapping[str, Matrix]) -> None:
    chart = next(iter(models.values()))
    shade = chart.values.astype(float)
    by_row = chart.shade == "row_share"
    if by_row:
        totals = shade.sum(axis=1, keepdims=True)
        shade = shade / np.where(totals > 0, totals, 1)
    image = ax.imshow(shade, cmap="Blues", aspect="auto", interpolation="none")
    if by_row:
        image.set_clim(0, 1)
    if max(shade.shape) <= _PRINTED_SIDE:
        _print_values(ax, chart.values, np.ma.filled(image.norm(np.ma.masked_invalid(shade)), 0))
    else:
        ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1) if by_row else None, aspect=30)
    _name_cells(ax, chart)
    ax.set(xlabel=literal(chart.column_axis), ylabel=literal(chart.row_axis))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def name_rows(ax: Axes, names: Sequence[str], length: int) -> None:
    """Labels the rows of a chart from the top down."""
    ax.set_yticks(range(len(names)), [literal(name, length) for name in names])
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def _draw_line(ax: Axes, line: Line, chart: Curves, colour: str, dashes: str, order: int) -> Artist:
    x, y = _place(line.x, chart.x), _place(line.y, chart.y)
    if line.band:
        low, high = (_place(end, chart.y) for end in line.band)
        ax.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    marker = "o" if line.dots else ""
    (handle,) = ax.plot(
        x, y, color=colour, linestyle=dashes, marker=marker, markersize=4, zorder=2 + order / 10
    )
    if line.mark:
        point = _place(np.array([line.mark.x]), chart.x), _place(np.array([line.mark.y]), chart.y)
        ax.plot(*point, "D", color=colour, markeredgecolor="white", markersize=6.5, zorder=4)
    return handle


def _place(values: Array, axis: Axis) -> Array:
    """Where values lie along an axis. A probit axis sends 0 and 1 far beyond its ends."""
    if axis.scale == "probit":
        rates = np.clip(np.asarray(values, float), _EDGE, 1 - _EDGE).tolist()
        return np.array([rate if math.isnan(rate) else NormalDist().inv_cdf(rate) for rate in rates])
    return np.where(values > 0, values, np.nan) if axis.scale == "log" else values


def _set_axis(ax: Axes, which: Literal["x", "y"], axis: Axis) -> None:
    ticker = ax.xaxis if which == "x" else ax.yaxis
    ticker.set_label_text(literal(axis.label))
    if axis.scale == "probit":
        low, high = axis.limits or (1e-4, 0.6)
        rates = np.array([rate for rate in _PROBIT_TICKS if low <= rate <= high])
        labels = [f"{rate * 100:g}%" if rate >= 1e-4 else "" for rate in rates]
        ticker.set_ticks(_place(rates, axis), labels)
        ax.set(**{f"{which}lim": tuple(_place(np.array([low, high]), axis))})
    elif axis.scale == "log":
        ax.set(**{f"{which}scale": "log", f"{which}lim": axis.limits or (None, None)})
        ticker.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ticker.set_minor_locator(NullLocator())
    elif axis.limits:
        # A margin keeps a line along the edge, such as a perfect ROC curve, in sight.
        low, high = axis.limits
        ax.set(**{f"{which}lim": (low - (high - low) * 0.02, high + (high - low) * 0.02)})


def _print_values(ax: Axes, values: Array, darkness: Array) -> None:
    texts = [[_amount(value) for value in row] for row in values.tolist()]
    longest = max(len(text) for row in texts for text in row)
    size = min(12, 340 / (values.shape[1] * (longest + 0.5)))
    for (row, column), dark in np.ndenumerate(darkness):
        colour = "white" if dark > 0.6 else INK if values[row, column] else "#b6bdc7"
        text = ax.text(column, row, texts[row][column], ha="center", va="center", color=colour, size=size)
        text.set_in_layout(False)


def _name_cells(ax: Axes, chart: Matrix) -> None:
    for ticker, names in ((ax.yaxis, chart.rows), (ax.xaxis, chart.columns)):
        short = max(map(len, names)) <= 3
        step = math.ceil(len(names) / (16 if short else _NAMED_SIDE))
        ticker.set_ticks(range(0, len(names), step), [literal(name, 16) for name in names[::step]])
        ticker.set_tick_params(labelsize=9 if short or len(names) <= 16 else 7)
    labels = ax.get_xticklabels()
    if max(len(label.get_text().encode()) + 1 for label in labels) * len(labels) > 50:
        for label in labels:
            label.set(rotation=50, ha="right", rotation_mode="anchor")


def _amount(value: float) -> str:
    if not math.isfinite(value):
        return ""
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 100 else f"{value:.3g}"


def _label(*names: str) -> str:
    return ", ".join(literal(name, NAME_LENGTH + 6) for name in names if name)


def _add_legend(ax: Axes, legend: Sequence[tuple[Artist, str]]) -> None:
    if named := [entry for entry in legend if entry[1]]:
        ax.legend(*zip(*named, strict=True), loc="best").set_in_layout(False)
