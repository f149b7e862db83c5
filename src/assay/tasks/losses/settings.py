"""The options of the losses, declared and checked once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from assay.core.arrays import as_floats
from assay.core.errors import InputError
from assay.core.labels import Label
from assay.core.lists import as_list
from assay.metrics.boxes import BoxFormat

_RANGES = {
    "label_smoothing": (0, 1),
    "pos_weight": (0, math.inf),
    "gamma": (0, math.inf),
    "alpha": (0, 1),
    "delta": (math.ulp(0), math.inf),
    "quantile": (0, 1),
    "fp_weight": (0, math.inf),
    "fn_weight": (0, math.inf),
    "smooth": (0, math.inf),
}


@dataclass(frozen=True)
class LossSettings:
    labels: Sequence[Label] | None = None
    """The class of each column of the prediction."""
    positive: Label | None = None
    """The class that a single column of predictions speaks of."""
    class_weight: Sequence[float] | None = None
    """Cross-entropy and focal loss: a weight for each class, or for the negative and the positive."""
    pos_weight: float = 1.0
    """Binary cross-entropy: a factor on the loss of positives."""
    label_smoothing: float = 0.0
    """Cross-entropy: the share of the truth to spread evenly over all classes."""
    ignore_index: int = -100
    """Cross-entropy and focal loss: the truth of rows to leave out."""
    class_axis: int | None = None
    """The axis of the prediction that holds the classes, where it is not the last."""
    gamma: float = 2.0
    """Focal loss: how strongly easy rows are played down."""
    alpha: float | None = 0.25
    """Binary focal loss: the weight of positives. Negatives get the rest."""
    delta: float = 1.0
    """Huber loss: the error at which it turns from square to linear."""
    quantile: float = 0.5
    """Pinball loss: the quantile that was predicted."""
    fp_weight: float = 0.3
    """Tversky loss: the cost of a false positive."""
    fn_weight: float = 0.7
    """Tversky loss: the cost of a false negative."""
    smooth: float = 0.0
    """Dice and Tversky loss: a constant added above and below the line."""
    box_format: BoxFormat = "xyxy"
    """Box losses: what the four numbers are."""

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if name == "alpha" and value is None:
                continue
            if not (isinstance(value, Real) and low <= float(value) <= high and math.isfinite(value)):
                wanted = "from 0 to 1" if high == 1 else "above 0" if low else "of 0 or more"
                raise InputError(f"{name} is {value!r}; give a number {wanted}")
        if self.class_weight is not None:
            weights = tuple(as_floats(as_list(self.class_weight), "class_weight").ravel().tolist())
            if not all(0 <= weight < math.inf for weight in weights):
                raise InputError("class_weight has a negative, NaN or infinite weight; give 0 or more")
            object.__setattr__(self, "class_weight", weights)
        if self.labels is not None:
            object.__setattr__(self, "labels", tuple(as_list(self.labels)))


DEFAULTS = LossSettings()
