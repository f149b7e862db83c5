"""The checked settings of a segmentation job."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from assay.core.errors import InputError
from assay.tasks.segmentation.labels import VOID, Labelling

Percentile = Literal["larger", "joined"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    labelling: Labelling = field(default_factory=Labelling)
    colours: Mapping[int, int] = field(default_factory=dict)
    """From red + 256 green + 65536 blue to the stored label."""
    threshold: float | None = None
    background: int | Literal["none"] | None = None
    """None means 0 for volumes and binary masks, and no background for other images."""
    boundary_figures: tuple[str, ...] = ()
    tolerance: float = 2.0
    percentile: Percentile = "larger"
    spacing: float | tuple[float, ...] | None = None
    metrics: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(
                f"threshold is {self.threshold}; give a share of white, from 0 to 1, such as 0.5"
            )
        if not 0 <= self.tolerance < math.inf:
            raise InputError(f"tolerance is {self.tolerance}; give a distance of 0 or more")
        if self.percentile not in ("larger", "joined"):
            raise InputError(f"percentile must be 'larger' or 'joined', not {self.percentile!r}")

    def background_label(self, usual: bool) -> int | None:
        """`usual` says that the maps are of a kind in which 0 is the background."""
        if self.background is None:
            return 0 if usual and not self.labelling.reduce_zero else None
        return None if self.background == "none" else self.background

    def conventions(self) -> dict[str, object]:
        labelling = self.labelling
        named = {
            "ignore": "+".join(map(str, labelling.ignore)),
            "reduce_zero": labelling.reduce_zero,
            "remap": _spelt(labelling.remap),
            "remap_pred": _spelt(labelling.remap_pred),
            "threshold": None if self.threshold is None else f"{self.threshold:g}",
            "spacing": self.spacing and "x".join(f"{step:g}" for step in np.ravel(self.spacing)),
            "hd95": "hd95" in self.boundary_figures and self.percentile,
            "tolerance": "nsd" in self.boundary_figures and f"{self.tolerance:g}",
        }
        return {name: value for name, value in named.items() if value}


def _spelt(remap: Mapping[int, int]) -> str:
    if len(remap) > 8:
        return f"{len(remap)} labels"
    return "+".join(f"{old}:{'ignore' if new == VOID else new}" for old, new in remap.items())
