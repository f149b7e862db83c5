"""A result as one page that works offline, or as a table in a notebook."""

import base64
import hashlib
import math
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from assay.core.exhibits import Exhibits, Gallery, Slider
from assay.core.result import Result
from assay.views import sheets, wording
from assay.views.files import PathLike
from assay.views.meanings import meaning, title
from assay.views.names import with_short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HEADLINES = 4
_BEST_KNOWN = {
    "classify": "roc_auc average_precision accuracy f1 f1_macro top5_accuracy roc_auc_macro",
    "detect": "ap ap50 ap75 ar100",
    "segment": "pq sq rq foreground_miou miou hd95 nsd mean_dice pixel_accuracy",
    "tamper": "f1 iou mcc pixel_auc",
}
_MOVING_POINTS = {"roc": ("fpr", "recall"), "pr": ("recall", "precision")}
# Inside a page, a drawing needs no namespace or style sheet, and its groups' ids would repeat.
_STANDALONE = re.compile(r'(?<=<g) id="[^"]*"|<defs>\s*<style.*?</defs>', re.DOTALL)
_OPENING = re.compile(r'\A.*?<svg [^>]*(viewBox="[^"]*")[^>]*>', re.DOTALL)


@dataclass(frozen=True)
class Drawing:
    kind: str
    title: str
    caption: str
    svg: str
    ax: "Axes"


def to_html(
    result: Result,
    exhibits: Mapping[str, Exhibits],
    images: PathLike | None = None,
    command: str | None = None,
) -> str:
    """`exhibits` holds each model's, the result's own first. `images` is a folder of photographs."""
    from assay.views import gallery, plots

    own: Exhibits = next(iter(exhibits.values()), {})
    worst, slider = (own[kind]() if kind in own else None for kind in ("gallery", "slider"))
    wall = gallery.hang(worst, images) if isinstance(worst, Gallery) and worst.cases else None
    kinds = [
        kind for kind in plots.kinds(result, exhibits) if kind != "per_class" or len(result.per_class) > 2
    ]
    drawings = [_draw(kind, result, exhibits) for kind in kinds]
    script, result = _asset("report.js"), with_short_names(result)
    return _render(
        "report.html",
        result,
        headlines=_headlines(result),
        drawings=drawings,
        stops=_stops(slider, drawings) if isinstance(slider, Slider) else None,
        slider=slider,
        moving=_MOVING_POINTS,
        wall=wall,
        outcome_colours=gallery.COLOURS,
        summary=sheets.summary_sheets(result),
        details=sheets.detail_sheets(result, sheets.FULL),
        command=command,
        whose=f": {wording.clip(wording.inert(result.model), 24)}" if result.rivals else "",
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def notebook_table(result: Result) -> str:
    """A fragment without scripts, which takes the notebook's own style."""
    result = with_short_names(result)
    details = sheets.detail_sheets(result, sheets.BRIEF)
    return _render("notebook.html", result, summary=sheets.summary_sheets(result), details=details)


def _render(template: str, result: Result, **parts: Any) -> str:
    explain = cache(partial(meaning, task=result.task))
    titled = partial(title, task=result.task)
    return _environment().get_template(template).render(result=result, meaning=explain, title=titled, **parts)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(wording=wording, isnan=math.isnan)
    environment.filters["inert"] = wording.inert
    return environment


def _asset(name: str) -> str:
    return files("assay.views").joinpath("templates", name).read_text("utf-8")


def _headlines(result: Result) -> list[str]:
    """The primary figure, then the best known, then the first listed, if defined and not flattering."""
    sound = [
        name for name, each in result.metrics.items() if math.isfinite(each.value) and not each.optimistic
    ]
    known = [name for name in _BEST_KNOWN.get(result.task, "").split() if name in sound]
    return list(dict.fromkeys([result.primary, *known, *sound]))[:_HEADLINES]


def _draw(kind: str, result: Result, exhibits: Mapping[str, Exhibits]) -> Drawing:
    from assay.views import plots

    chart = plots.chart(kind, result, exhibits)
    with warnings.catch_warnings():
        # The reader's browser sets the text, in fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        picture, ax = chart.render("svg", titled=False)
    svg = _STANDALONE.sub("", _OPENING.sub(r"<svg \1>", picture.decode()))
    return Drawing(kind, chart.title, chart.caption, svg, ax)


def _stops(slider: Slider, drawings: list[Drawing]) -> dict[str, Any]:
    """All that the slider shows at each of its stops, ready to be put in place."""
    counts = {"tp": slider.tp, "fp": slider.fp, "fn": slider.fn, "tn": slider.tn}
    texts = {"threshold": [_threshold(value) for value in slider.thresholds]}
    texts |= {name: [_count(value) for value in values.tolist()] for name, values in counts.items()}
    texts |= {name: [wording.number(rate) for rate in rates.tolist()] for name, rates in slider.rates.items()}
    points = {}
    for drawing in drawings:
        if drawing.kind in _MOVING_POINTS:
            rates = np.column_stack([slider.rates[name] for name in _MOVING_POINTS[drawing.kind]])
            percents = 100 * (drawing.ax.transData - drawing.ax.figure.transFigure).transform(rates)
            points[drawing.kind] = [None if np.isnan(xy).any() else xy.round(2).tolist() for xy in percents]
    return {"texts": texts, "points": points}


def _threshold(value: float) -> str:
    """With the fewest digits that give back this very threshold, so that it can be copied."""
    return str(value).removesuffix(".0")


def _count(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) else wording.number(value)
