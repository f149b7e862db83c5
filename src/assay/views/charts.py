"""Curves, histograms and bars. An overlay is given as a mapping from each model's name to its exhibit."""

import math
from collections.abc import Mapping
from dataclasses import replace
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from assay.core.arrays import Array
from assay.core.exhibits import Axis, Bars, Curves, Histogram, Line
from assay.views.labels import ROWS, Legend, add_legend, amounts, label, literal, name_rows
from assay.views.style import BLUE, COLOURS, DASHES, GREY, INK, add_grid

_PROBIT_TICKS = (1e-6, 1e-5, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)
_EDGE = 1e-12
_ALONG_A_STEP = np.array([0, 1e-4, 1e-3, 0.01, 0.04, 0.12, 0.3, 0.5, 0.7, 0.88, 0.96, 0.99, 0.999, 0.9999])


def draw_curves(ax: Axes, models: Mapping[str, Curves]) -> None:
    """Colour tells models apart, unless each has several lines: then dashes do."""
    chart = next(iter(models.values()))
    if chart.guide:
        ax.plot(_place(chart.guide.x, chart.x), _place(chart.guide.y, chart.y), ":", color=GREY, linewidth=1)
    single = all(len(each.lines) == 1 for each in models.values())
    add_legend(ax, _colour_by_model(ax, models) if single else _colour_by_line(ax, models), below=not single)
    _set_axis(ax, "x", chart.x)
    _set_axis(ax, "y", chart.y)
    add_grid(ax)


def most_models(chart: Curves) -> int:
    return len(COLOURS) if len(chart.lines) == 1 else 2


def _colour_by_model(ax: Axes, models: Mapping[str, Curves]) -> Legend:
    legend: Legend = []
    marks = {each.lines[0].mark.label for each in models.values() if each.lines[0].mark}
    for rank, (colour, (model, each)) in enumerate(zip(COLOURS, models.items(), strict=False)):
        (line,) = each.lines
        mark = line.mark.label if line.mark and len(marks) > 1 else ""
        # More than two bands would blur into one.
        handle = _draw_line(
            ax, replace(line, band=None) if rank and len(models) > 2 else line, each, colour, rank
        )
        legend.append((handle, label(model if len(models) > 1 else "", line.label, mark)))
    if len(marks) == 1:
        legend.append((Line2D([], [], **_diamond(GREY if len(models) > 1 else BLUE)), label(*marks)))
    return legend


def _colour_by_line(ax: Axes, models: Mapping[str, Curves]) -> Legend:
    colours: dict[str, str] = {}
    legend: Legend = []
    for rank, (model, each) in enumerate(list(models.items())[:2]):
        for line in each.lines:
            colour = colours.setdefault(line.label, COLOURS[len(colours) % len(COLOURS)])
            _draw_line(ax, line, each, colour, rank)
        marks = [line.mark.label for line in each.lines if line.mark]
        if len(models) > 1:
            legend.append((Line2D([], [], color=GREY, linestyle=DASHES[rank]), label(model, *marks)))
        elif marks:
            legend.append((Line2D([], [], **_diamond(GREY)), label(*marks)))
    return [*((Line2D([], [], color=colour), label(name)) for name, colour in colours.items()), *legend]


def draw_histogram(ax: Axes, models: Mapping[str, Histogram]) -> None:
    """A second model hangs below the first, since four overlaid histograms cannot be read."""
    chart = next(iter(models.values()))
    legend: dict[str, Artist] = {}
    for side, (model, each) in zip((1, -1), models.items(), strict=False):
        for colour, (name, counts) in zip(COLOURS, each.counts.items(), strict=False):
            shares = side * counts / (counts.sum() or 1)
            legend[label(name)] = ax.stairs(
                shares, each.edges, color=colour, fill=True, alpha=0.6, linewidth=0
            )
        if len(models) > 1:
            height, edge = (0.99, "top") if side > 0 else (0.01, "bottom")
            ax.text(0.02, height, label(model), transform=ax.transAxes, va=edge, weight="bold")
    if len(models) > 1:
        ax.axhline(0, color=INK, linewidth=0.6)
        ax.use_sticky_edges = False
        ax.margins(y=0.11)
    if chart.threshold is not None and math.isfinite(chart.threshold):
        line = ax.axvline(chart.threshold, color=INK, linewidth=1, linestyle=":")
        legend[f"threshold {chart.threshold:.4g}"] = line
    _set_axis(ax, "x", chart.x)
    ax.set_ylabel("Share of its class" if len(chart.counts) > 1 else f"Share of {label(*chart.counts)}")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{abs(share) * 100:.3g}%"))
    add_grid(ax, "y")
    if len(legend) > 1:
        add_legend(ax, [(handle, text) for text, handle in legend.items()], below=True)


def draw_bars(ax: Axes, models: Mapping[str, Bars]) -> None:
    chart = next(iter(models.values()))
    names = list(chart.values)[:ROWS]
    shown = list(models.items())[: max(2, 24 // max(len(names), 1))]
    height = 0.76 / len(shown)
    legend: Legend = []
    for rank, (colour, (model, each)) in enumerate(zip(COLOURS, shown, strict=False)):
        values = np.array([each.values[name] for name in names], float)
        places = np.arange(len(names)) + (rank - (len(shown) - 1) / 2) * height
        bars = ax.barh(places, np.nan_to_num(values), height, color=colour)
        ax.bar_label(bars, amounts(values), padding=3, fontsize=8)
        legend += [(bar, label(model)) for bar in bars[:1] if len(models) > 1]
    name_rows(ax, names, 34)
    ax.set_xlabel(literal(chart.axis, 50), loc="right")
    ax.margins(x=0.25)
    if not ax.dataLim.width:
        ax.set_xlim(0, 1)
    ax.locator_params(axis="x", nbins=3, integer=all(value % 1 == 0 for value in chart.values.values()))
    add_grid(ax, "x")
    add_legend(ax, legend, below=True)


def _draw_line(ax: Axes, line: Line, chart: Curves, colour: str, rank: int) -> Artist:
    if chart.x.scale == "probit":
        line = replace(line, x=_subdivided(line.x), y=_subdivided(line.y), band=None)
    x, y = _place(line.x, chart.x), _place(line.y, chart.y)
    if line.band:
        low, high = (_place(end, chart.y) for end in line.band)
        ax.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    dashes, marker = DASHES[rank % len(DASHES)], "o" if line.dots else ""
    (handle,) = ax.plot(
        x, y, color=colour, linestyle=dashes, marker=marker, markersize=4, zorder=3 - rank / 10
    )
    if line.mark:
        point = _place(np.array([line.mark.x]), chart.x), _place(np.array([line.mark.y]), chart.y)
        ax.plot(*point, zorder=4, **_diamond(colour))
    return handle


def _subdivided(rates: Array) -> Array:
    """A straight step between two rates, as tied scores make, is an arc on probit axes."""
    steps = rates[:-1, None] + np.diff(rates)[:, None] * _ALONG_A_STEP
    return np.append(steps, rates[-1:])


def _diamond(colour: str) -> dict[str, Any]:
    return {"linestyle": "", "marker": "D", "color": colour, "markeredgecolor": "white", "markersize": 6.5}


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
        limits = axis.limits or (1e-4, 0.6)
        low, high = _place(np.array(limits), axis)
        ticks: dict[float, str] = {}
        for rate, place in zip(_PROBIT_TICKS, _place(np.array(_PROBIT_TICKS), axis), strict=True):
            if limits[0] <= rate <= limits[1] and place - max(ticks, default=-math.inf) > (high - low) / 7:
                ticks[place] = f"{rate * 100:g}%"
        ticker.set_ticks(list(ticks), list(ticks.values()))
        ax.set(**{f"{which}lim": (low, high)})
    elif axis.scale == "log":
        ax.set(**{f"{which}scale": "log", f"{which}lim": axis.limits or (None, None)})
        ticker.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ticker.set_minor_locator(NullLocator())
    elif axis.limits:
        # A margin keeps a line along the edge, such as a perfect ROC curve, in sight.
        low, high = axis.limits
        ax.set(**{f"{which}lim": (low - (high - low) * 0.02, high + (high - low) * 0.02)})
