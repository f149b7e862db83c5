"""The formulas of the losses, on checked arrays, in float64. Log loss itself is in `probabilities`."""

from enum import IntEnum

import numpy as np

from assay.core.arrays import Array, Floats
from assay.metrics.boxes import overlap_and_union
from assay.metrics.losses_kernel import penalise, weigh_rows
from assay.metrics.probabilities import of_true_class


class Penalty(IntEnum):
    """What an error costs. Huber's parameter is delta, and pinball's the quantile."""

    SQUARED = 0
    ABSOLUTE = 1
    HUBER = 2
    PINBALL = 3


def regression(truth: Array, pred: Array, penalty: Penalty, parameter: float) -> Floats:
    kind, out = np.promote_types(truth.dtype, pred.dtype), np.empty(truth.size)
    penalise(
        truth.astype(kind, copy=False).ravel(), pred.astype(kind, copy=False).ravel(), out, penalty, parameter
    )
    return out.reshape(truth.shape)


def weighted_row_sums(matrix: Array, weights: Floats) -> Floats:
    out = np.empty(len(matrix))
    weigh_rows(np.ascontiguousarray(matrix), weights, out)
    return out


def hinge(margin: Array) -> Floats:
    short: Floats = np.subtract(1, margin, dtype=np.float64)
    return short.clip(0, np.inf, out=short)


def margin_over_best_rival(codes: Array, scores: Array) -> Floats:
    rivals = scores.copy()
    rivals[np.arange(len(codes)), codes] = -np.inf
    margin: Floats = of_true_class(codes, scores) - rivals.max(axis=1)
    return margin


def expectation(probabilities: Array, values: Array) -> Floats:
    """Σ p x over the last axis, where a probability of 0 cancels even an infinite x."""
    total: Floats = np.vecdot(probabilities, values)
    if np.isnan(total).any():
        total = np.vecdot(probabilities, np.where(probabilities == 0, 0, values))
    return total


def kl_divergence(truth: Floats, log_prediction: Floats) -> Floats:
    return expectation(truth, np.log(truth) - log_prediction)


def jensen_shannon(truth: Floats, prediction: Floats) -> Floats:
    log_middle = np.log((truth + prediction) / 2)
    return (kl_divergence(truth, log_middle) + kl_divergence(prediction, log_middle)) / 2


def tversky(hits: Array, marked: Array, true: Array, alpha: float, beta: float, smooth: float) -> Floats:
    """One minus the index, from the soft TP, TP + FP and TP + FN. Two empty masks give NaN."""
    mistakes = alpha * (marked - hits) + beta * (true - hits)
    loss: Floats = mistakes / (hits + mistakes + smooth)
    return loss


def _share(part: Array, whole: Array) -> Floats:
    share: Floats = part / (whole + (whole == 0))
    return share


def box_loss(truth: Floats, pred: Floats, kind: str) -> Floats:
    """One minus the `iou`, `giou`, `diou` or `ciou` of pairs of xyxy boxes."""
    overlap, union = overlap_and_union(truth, pred)
    loss = 1 - _share(overlap, union)
    if kind == "iou":
        return loss
    a, b = truth.T, pred.T
    width, height = (np.maximum(a[i + 2], b[i + 2]) - np.minimum(a[i], b[i]) for i in (0, 1))
    if kind == "giou":
        return loss + _share(width * height - union, width * height)
    across, down = ((a[i] + a[i + 2] - b[i] - b[i + 2]) / 2 for i in (0, 1))
    apart = _share(across**2 + down**2, width**2 + height**2)
    if kind == "diou":
        return loss + apart
    turn = np.arctan2(a[2] - a[0], a[3] - a[1]) - np.arctan2(b[2] - b[0], b[3] - b[1])
    aspect: Floats = (2 / np.pi * turn) ** 2
    return loss + apart + aspect * _share(aspect, loss + aspect)
