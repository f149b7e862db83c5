"""A result's charts: on the caller's axes, as files, or as figures for the page."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from assay.core.errors import InputError
from assay.core.exhibits import Bars, Curves, Exhibits, Histogram, Matrix
from assay.core.result import Result
from assay.views import charts
from assay.views.files import PathLike, check_output, write_whole
from assay.views.forests import Forest, draw_forest, forests
from assay.views.labels import literal
from assay.views.matrices import draw_matrix
from assay.views.style import house_style

# Without the date, the same result gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}
_PAGE_ONLY = ("slider", "gallery")
_INCHES = (4.2, 3.6)


@dataclass(frozen=True)
class Chart:
    """One kind of chart, with the data of every model that has it."""

    models: Mapping[str, Any]

    @property
    def own(self) -> Curves | Histogram | Matrix | Bars | Forest:
        own: Curves | Histogram | Matrix | Bars | Forest = next(iter(self.models.values()))
        return own

    @property
    def title(self) -> str:
        """Names the model where its rivals cannot be overlaid."""
        alone = isinstance(self.own, Matrix) and len(self.models) > 1
        return f"{self.own.title}: {next(iter(self.models))}" if alone else self.own.title

    @property
    def caption(self) -> str:
        by_row = isinstance(self.own, Matrix) and self.own.shade == "row_share"
        return self.own.caption or ("Each cell is shaded by its share of its row." if by_row else "")

    def draw(self, ax: Axes) -> None:
        match self.own:
            case Curves():
                charts.draw_curves(ax, self.models)
            case Histogram():
                charts.draw_histogram(ax, self.models)
            case Matrix():
                draw_matrix(ax, self.models)
            case Bars():
                charts.draw_bars(ax, self.models)
            case Forest() as forest:
                draw_forest(ax, forest)

    def render(self, format: str, titled: bool = True) -> tuple[bytes, Axes]:
        """The picture, and its axes as they were laid out."""
        picture = io.BytesIO()
        with house_style():
            figure = Figure(_INCHES)
            ax = figure.add_subplot()
            self.draw(ax)
            if titled:
                figure.suptitle(literal(self.title, 46), x=0.02, ha="left", size=10.5, weight="bold")
            # An engine that belonged to the figure would measure it twice and draw it twice.
            TightLayoutEngine(pad=0.6).execute(figure)
            figure.savefig(picture, format=format, dpi=300, metadata=_METADATA[format])
        return picture.getvalue(), ax


def kinds(result: Result, exhibits: Mapping[str, Exhibits]) -> list[str]:
    """The charts that this result has."""
    own: Exhibits = next(iter(exhibits.values()), {})
    return [*(kind for kind in own if kind not in _PAGE_ONLY), *forests(result)]


def chart(kind: str, result: Result, exhibits: Mapping[str, Exhibits]) -> Chart:
    if kind not in (known := kinds(result, exhibits)):
        raise InputError(f"this report has no {kind!r} plot; it has {', '.join(known) or 'none'}")
    if make := forests(result).get(kind):
        return Chart({result.model: make()})
    models = {model: offered[kind]() for model, offered in exhibits.items() if kind in offered}
    own_type = type(next(iter(models.values())))
    return Chart({model: exhibit for model, exhibit in models.items() if type(exhibit) is own_type})


def plot(kind: str, result: Result, exhibits: Mapping[str, Exhibits], ax: Axes | None = None) -> Axes:
    """Draws on `ax`, or on a new pyplot figure, which a notebook shows."""
    wanted = chart(kind, result, exhibits)
    with house_style():
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(figsize=_INCHES, layout="constrained").add_subplot()
        wanted.draw(ax)
        ax.set_title(literal(wanted.title, 46))
    return ax


def save_plots(
    folder: PathLike,
    result: Result,
    exhibits: Mapping[str, Exhibits],
    format: str = "png",
    inputs: Iterable[PathLike] = (),
) -> list[Path]:
    """Writes each chart to `folder/KIND.FORMAT`, making the folder if need be."""
    if format not in _METADATA:
        raise InputError(f"plots cannot be saved as {format!r}; choose png, svg or pdf")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    paths = {kind: Path(folder, f"{kind}.{format}") for kind in kinds(result, exhibits)}
    protected = list(inputs)
    for path in paths.values():
        check_output(path, protected)
    for kind, path in paths.items():
        write_whole(path, chart(kind, result, exhibits).render(format)[0])
    return list(paths.values())
