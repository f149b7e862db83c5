"""Losses of predicted numbers and boxes."""

import numpy as np

from assay.core.arrays import Array, ArrayLike, Floats, as_floats
from assay.core.errors import InputError
from assay.metrics import losses
from assay.metrics.boxes import as_boxes
from assay.metrics.losses import Penalty
from assay.tasks.losses.settings import LossSettings
from assay.tasks.losses.terms import Part, Prediction, Terms, same_shape


def regression(truth: ArrayLike, given: Prediction, penalty: Penalty, parameter: float = 0) -> Terms:
    if given.kind == "logits":
        raise InputError(
            "a loss of numbers would take logits as they are; if you mean that, give them as pred"
        )
    actual, pred = same_shape(as_floats(truth, "truth"), as_floats(given.values, given.kind), given.kind)

    def total(span: slice, out: Floats | None = None) -> float:
        return losses.regression(actual[span], pred[span], penalty, parameter, out)

    def part(span: slice) -> Part:
        each = np.empty(pred[span].shape)
        total(span, each.ravel())
        return Part(each)

    return Terms(len(pred), pred.size, part, {"truth": actual, given.kind: pred}, total=total)


def boxes(truth: ArrayLike, given: Prediction, settings: LossSettings, kind: str) -> Terms:
    actual, pred = (
        np.atleast_2d(as_floats(*pair)) for pair in ((truth, "truth"), (given.values, given.kind))
    )
    actual, pred = same_shape(actual, pred, given.kind)

    def corners(array: Array, name: str, span: slice) -> Floats:
        try:
            return as_boxes(array[span], name, settings.box_format, "xyxy")
        except InputError:
            # The same fault is found again in the whole, so that the message has the right row.
            return as_boxes(array, name, settings.box_format, "xyxy")

    def part(span: slice) -> Part:
        return Part(losses.box_loss(corners(actual, "truth", span), corners(pred, given.kind, span), kind))

    return Terms(len(pred), pred.size, part, {"truth": actual, given.kind: pred})
