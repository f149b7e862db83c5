"""The conventions of one run. Each protocol fills in whatever the caller left open."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from assay.core.errors import InputError
from assay.tasks.tamper.zones import Shape, Zones

Protocol: TypeAlias = Literal["plain", "nist"]
Polarity: TypeAlias = Literal["white", "dark"]

WHITE = 255


@dataclass(frozen=True)
class Settings:
    protocol: Protocol
    threshold: float | None
    """As the user gave it: a score under the plain protocol, a grey level under NIST's."""
    zones: Zones
    truth_polarity: Polarity
    pred_polarity: Polarity
    truth_threshold: float | None
    no_score_value: int | None
    resize: bool

    def __post_init__(self) -> None:
        for name, kind in (("protocol", Protocol), ("truth_polarity", Polarity), ("pred_polarity", Polarity)):
            if getattr(self, name) not in get_args(kind):
                raise InputError(f"{name} is {getattr(self, name)!r}; use {' or '.join(get_args(kind))}")
        for name in ("threshold", "truth_threshold"):
            if not math.isfinite(getattr(self, name) or 0):
                raise InputError(f"{name} is {getattr(self, name)}; give a finite number")
        if self.nist and self.threshold is not None and self.threshold not in range(-1, WHITE + 1):
            raise InputError(
                f"threshold is {self.threshold}, but NIST's is a grey level; give a whole number, -1 to 255"
            )
        if self.no_score_value is not None and self.no_score_value not in range(WHITE + 1):
            raise InputError(f"no_score_value is {self.no_score_value}; give a grey level from 0 to 255")

    @property
    def nist(self) -> bool:
        return self.protocol == "nist"

    @property
    def cut(self) -> float:
        """The least score that is called tampered, where a higher score is surer and white is 1."""
        if self.threshold is None:
            return 0.5
        return (WHITE - self.threshold) / WHITE if self.nist else self.threshold

    def describe(self) -> str:
        zones = self.zones
        default = "127" if self.nist else "0.5"
        threshold = default if self.threshold is None else f"{self.threshold:g}"
        parts = [
            f"protocol {self.protocol}",
            f"{self.truth_polarity} truth"
            + ("" if self.truth_threshold is None else f" from {self.truth_threshold:g}"),
            f"{self.pred_polarity} maps" + ", resized" * self.resize,
            f"tampered where {'level <=' if self.nist else 'score >='} {threshold}",
            "shared thresholds on a grid of k/255",
        ]
        if self.nist or zones.erode or zones.dilate:
            parts.append(f"{zones.shape} zones {zones.erode}/{zones.dilate}/{zones.dilate_unselected}")
        if self.no_score_value is not None:
            parts.append(f"level {self.no_score_value} not scored")
        return "; ".join(parts)


def settings_for(
    protocol: Protocol = "plain",
    *,
    threshold: float | None = None,
    erode: int | None = None,
    dilate: int | None = None,
    dilate_unselected: int = 15,
    kernel: Shape = "box",
    truth_polarity: Polarity | None = None,
    pred_polarity: Polarity | None = None,
    truth_threshold: float | None = None,
    no_score_value: int | None = None,
    resize: bool = False,
) -> Settings:
    nist = protocol == "nist"
    polarity: Polarity = "dark" if nist else "white"
    zones = Zones(
        (15 if nist else 0) if erode is None else erode,
        (11 if nist else 0) if dilate is None else dilate,
        dilate_unselected,
        kernel,
    )
    polarities = truth_polarity or polarity, pred_polarity or polarity
    return Settings(protocol, threshold, zones, *polarities, truth_threshold, no_score_value, resize)
