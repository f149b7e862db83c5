"""The look that all charts share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Final, Literal

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
BLUE, VERMILION, GREEN = COLOURS[:3]
INK, GREY, PALE, GRID = "#1c2430", "#697382", "#b6bdc7", "#e7eaee"
DASHES: Final = ("solid", "dashed", "dotted", "dashdot")

_CHINESE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC", "PingFang SC"),
    *("Hiragino Sans GB", "Microsoft YaHei", "SimHei", "WenQuanYi Zen Hei", "Arial Unicode MS"),
)
_SETTINGS: dict[Any, Any] = {
    "axes.edgecolor": PALE,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 9,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.8,
    "legend.labelspacing": 0.3,
    "legend.edgecolor": GRID,
    "legend.fontsize": 8.5,
    "legend.framealpha": 0.85,
    "lines.linewidth": 1.6,
    "pdf.fonttype": 42,
    "savefig.bbox": "standard",
    "svg.fonttype": "none",
    "svg.hashsalt": "assay",
    "svg.image_inline": True,
    "text.color": INK,
    "text.parse_math": True,
    "text.usetex": False,
    "xtick.color": PALE,
    "xtick.labelcolor": INK,
    "ytick.color": PALE,
    "ytick.labelcolor": INK,
}
# Matplotlib's settings are global, so threads take turns.
_DRAWING = threading.Lock()


@contextmanager
def house_style() -> Iterator[None]:
    """Matplotlib's settings for as long as a chart is drawn. The caller's own are left as they were."""
    installed = set(font_manager.get_font_names())
    chinese = [name for name in _CHINESE_FONTS if name in installed][:1]
    with (
        _DRAWING,
        matplotlib.rc_context(_SETTINGS | {"font.family": ["DejaVu Sans", *chinese, "sans-serif"]}),
    ):
        yield


def add_grid(ax: Axes, axis: Literal["both", "x", "y"] = "both") -> None:
    """Faint and under the data, also on axes that the caller made in another style."""
    ax.grid(True, axis=axis, color=GRID)
    ax.set_axisbelow(True)
