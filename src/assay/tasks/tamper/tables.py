"""The listings of a tamper report: each image's figures, and how they spread."""

from collections.abc import Sequence

import numpy as np

from assay.core.arrays import Array, Floats
from assay.core.result import Table
from assay.metrics.catalogue.tamper import TUNED
from assay.metrics.counts import Counts
from assay.tasks.tamper.evidence import SharedThreshold, averaged, primary
from assay.tasks.tamper.figures import CUTS, Columns, guide, named, rate_of, sweep_of
from assay.tasks.tamper.images import Images

_ZONES = ("boundary_pixels", "selective_pixels", "no_score_pixels")


def tables(
    images: Images, names: Sequence[str], weight: Floats | None, wanted: Sequence[str] | None
) -> dict[str, Table]:
    figures = {name: images.columns[name] for name in averaged(images)}
    prefixes = ("", "optimum_") if images.has_threshold else ("optimum_",)
    counts = {prefix + name: images.columns[prefix + name] for prefix in prefixes for name in Counts._fields}
    if images.bounded:
        shared_figures, shared_counts = _at_shared_threshold(images, weight)
        figures, counts = figures | shared_figures, counts | shared_counts
    counts |= dict(zip(_ZONES, images.each("unscored").T, strict=True))
    if wanted is not None:
        figures, counts = {name: column for name, column in figures.items() if name in wanted}, {}
    rows = np.argsort(images.columns[primary(images)], kind="stable")
    rows = rows[images.tampered[rows]]
    figures, counts = ({name: column[rows] for name, column in each.items()} for each in (figures, counts))
    cells = [[names[row] for row in rows], *(column.tolist() for column in (figures | counts).values())]
    spreads = [(name, *_spread(column)) for name, column in figures.items()]
    return {
        "images": Table(
            "The tampered images, worst first", ["image", *figures, *counts], list(zip(*cells, strict=True))
        ),
        "spread": Table("Spread over the tampered images", ["figure", "images", "mean", "sd"], spreads),
    }


def _at_shared_threshold(images: Images, weight: Floats | None) -> tuple[Columns, Columns]:
    settings = images.settings
    _, places = SharedThreshold(images.histograms, images.tampered, settings).best(weight)
    counts = sweep_of(images.histograms).counts_at(CUTS[list(places.values())])
    at = {rate: counts.at(index) for index, rate in enumerate(places)}
    figures = {f"maximum_{rate.name}": rate_of(rate, at[rate], settings) for rate in TUNED}
    return figures, named(at[guide(settings)], "maximum_")


def _spread(column: Array) -> tuple[int, float, float]:
    """Unweighted, with the sample standard deviation."""
    values = column[np.isfinite(column)]
    count = len(values)
    return (
        count,
        float(values.mean()) if count else np.nan,
        float(values.std(ddof=1)) if count > 1 else np.nan,
    )
