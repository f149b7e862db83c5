"""The options of verification, for the library and the command alike."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypedDict

import numpy as np

from assay.core.errors import InputError
from assay.core.labels import Label
from assay.core.lists import as_list, numbers_in
from assay.metrics.operating_points import DetectionCost, EerRule, check_eer_rule, impostors_needed

_ALWAYS, _IF_MEASURABLE = (1e-2, 1e-3), (1e-4, 1e-5, 1e-6)
_TAR = "tar_at_far_"


class SettingOptions(TypedDict, total=False):
    """`Settings` as keywords."""

    positive: Label | None
    distance: bool
    threshold: float | None
    far: float | Iterable[float]
    eer_rule: EerRule
    prior: float
    cost_miss: float
    cost_false_alarm: float


@dataclass(frozen=True, kw_only=True)
class Settings:
    """
    Parameters
    ----------
    positive
        The label of genuine trials, unless it is 1 or true. Every other label is an impostor.
    distance
        The scores are distances: lower is a better match, and one at the threshold is accepted.
    threshold
        Also give FAR, FRR and HTER, accepting scores at or above this.
    far
        The FARs to give the TAR at, such as 0.1,0.05. By default 1e-2, 1e-3, and those to 1e-6
        that can be measured.
    eer_rule
        Where the EER is read: on the ROC's straight lines, at its nearest point, or on its convex hull.
    prior
        The share of genuine trials that the detection cost expects.
    cost_miss
        The cost of rejecting a genuine trial.
    cost_false_alarm
        The cost of accepting an impostor.
    """

    positive: str | None = None
    distance: bool = False
    threshold: float | None = None
    far: tuple[float | str, ...] = ()
    eer_rule: EerRule = "interpolated"
    prior: float = 0.01
    cost_miss: float = 1.0
    cost_false_alarm: float = 1.0

    def __post_init__(self) -> None:
        check_eer_rule(self.eer_rule)
        listed = [self.far] if getattr(self.far, "ndim", None) == 0 else as_list(self.far)
        fars = [
            far for part in listed for far in (numbers_in(part, "far") if isinstance(part, str) else [part])
        ]
        plain: dict[str, Any] = {
            "far": tuple(_between("far", far, 0, 1) for far in fars),
            "prior": _between("prior", self.prior, 0, 1),
            "cost_miss": _between("cost_miss", self.cost_miss, 0, math.inf),
            "cost_false_alarm": _between("cost_false_alarm", self.cost_false_alarm, 0, math.inf),
        }
        if self.threshold is not None:
            plain["threshold"] = _between("threshold", self.threshold, -math.inf, math.inf)
        for name, value in plain.items():
            object.__setattr__(self, name, value)

    @property
    def cost(self) -> DetectionCost:
        return DetectionCost(self.prior, self.cost_miss, self.cost_false_alarm)

    @property
    def sign(self) -> int:
        """What makes a score one for which higher is a better match, and back."""
        return -1 if self.distance else 1

    def named_fars(self, impostors: int, wanted: Iterable[str]) -> dict[str, float]:
        """The FAR behind each TAR figure. Asking for such a figure by name is enough to get it."""
        usual = [*_ALWAYS, *(far for far in _IF_MEASURABLE if impostors >= impostors_needed(far))]
        named = {
            _TAR + np.format_float_scientific(far, trim="-", exp_digits=1): far
            for far in map(float, self.far or usual)
        }
        for name in wanted:
            if re.fullmatch(rf"{_TAR}\d*\.?\d+(e-\d+)?", name):
                named[name] = _between("far", float(name.removeprefix(_TAR)), 0, 1)
        return named


def _between(name: str, value: Any, low: float, high: float) -> float:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if not (isinstance(value, Real) and low < float(value) < high):
        span = "a finite number" if low < 0 else "above 0" if high > 1 else "between 0 and 1, such as 0.01"
        raise InputError(f"{name} must be {span}, not {value!r}")
    return float(value)
