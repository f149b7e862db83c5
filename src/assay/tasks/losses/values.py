"""Losses of predicted numbers and boxes."""

from collections.abc import Callable

import numpy as np

from assay.core.arrays import ArrayLike, Floats, as_floats
from assay.core.errors import InputError
from assay.metrics.boxes import as_boxes
from assay.metrics.losses import box_loss
from assay.tasks.losses.settings import LossSettings
from assay.tasks.losses.terms import Part, Prediction, Terms, same_shape


def regression(truth: ArrayLike, given: Prediction, formula: Callable[[Floats], Floats]) -> Terms:
    actual, pred = same_shape(as_floats(truth, "truth"), as_floats(given.values, given.kind), given.kind)

    def part(span: slice) -> Part:
        return Part(formula(np.subtract(actual[span], pred[span], dtype=np.float64)))

    return Terms(len(pred), pred.size, part, {"truth": actual, given.kind: pred})


def boxes(truth: ArrayLike, given: Prediction, settings: LossSettings, kind: str) -> Terms:
    actual = as_boxes(truth, "truth", settings.box_format, "xyxy")
    pred = as_boxes(given.values, given.kind, settings.box_format, "xyxy")
    if len(actual) != len(pred):
        raise InputError(
            f"truth has {len(actual):,} boxes and {given.kind} {len(pred):,}; give them in pairs"
        )
    inputs = {"truth": actual, given.kind: pred}
    return Terms(len(pred), pred.size, lambda span: Part(box_loss(actual[span], pred[span], kind)), inputs)
