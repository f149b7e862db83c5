"""Sorts the arrays that a caller passes into cases."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from assay.core.arrays import Array, ArrayLike, as_array, may_have_channels
from assay.core.errors import InputError
from assay.tasks.segmentation.masks import LabelMaps, as_labels, as_spacing, check_same_shape, stacks
from assay.tasks.segmentation.settings import Settings
from assay.tasks.segmentation.soft import cut_pred, cut_truth


def is_list_of_maps(values: ArrayLike) -> bool:
    return isinstance(values, list | tuple) and (not values or getattr(values[0], "ndim", 0) > 0)


def as_stacks(
    truth: ArrayLike, pred: ArrayLike, spacing: ArrayLike, settings: Settings
) -> Iterator[LabelMaps]:
    """A list holds a case in each item. So does an array of three axes, unless `spacing` has three values."""
    if is_list_of_maps(truth) or is_list_of_maps(pred):
        if len(truth) != len(pred):
            raise InputError(
                f"truth has {len(truth):,} label maps and pred has {len(pred):,}; give one for each"
            )
        yield from stacks(_listed(truth, pred, spacing, settings))
        return
    truth, pred, peak = _checked(truth, pred, "", settings)
    if truth.ndim > 3 and truth.shape[1] == 1:
        truth, pred = truth[:, 0], pred[:, 0]
    axes = np.shape(spacing)[-1:]
    if truth.ndim == 3 and not axes and settings.boundary_figures:
        raise InputError(
            f"truth has shape {truth.shape}, which may be one volume or a batch of images; "
            "say which with spacing=(1, 1, 1) or spacing=(1, 1)"
        )
    if may_have_channels(truth.shape) and not axes:
        raise InputError(
            f"truth has shape {truth.shape}, which may be one image with channels; give one label for each "
            "pixel, or say that it is a volume or a batch with spacing=(1, 1, 1) or spacing=(1, 1)"
        )
    if truth.ndim == 4 and not axes and any(_is_one_hot(truth[0], axis) for axis in (0, -1)):
        raise InputError(
            f"truth has shape {truth.shape} and looks one-hot; give the argmax over classes, "
            "or spacing=(1, 1, 1) if these are volumes"
        )
    if truth.ndim < 3 or (truth.ndim == 3 and axes == (3,)):
        truth, pred = truth[None], pred[None]
    if np.ndim(spacing) == 2:
        yield from stacks(case._replace(peak=peak) for case in _listed(truth, pred, spacing, Settings()))
    else:
        yield LabelMaps(truth, pred, _spacing(spacing, truth.shape[1:], "a case of the truth"), peak)


def _is_one_hot(case: Array, axis: int) -> bool:
    channels = np.moveaxis(case, axis, 0)
    # The first row settles it for nearly every volume.
    return len(channels) > 1 and all((part.sum(0) == 1).all() for part in (channels[:, 0], channels))


def _listed(truths: Any, preds: Any, spacing: ArrayLike, settings: Settings) -> Iterator[LabelMaps]:
    spacings = spacing if np.ndim(spacing) == 2 else [spacing] * len(truths)
    if len(spacings) != len(truths):
        raise InputError(
            f"spacing has {len(spacings):,} rows, but there are {len(truths):,} cases; give one for each"
        )
    for case, (truth, pred, steps) in enumerate(zip(truths, preds, spacings, strict=True)):
        truth, pred, peak = _checked(truth, pred, f"[{case}]", settings)
        if truth.ndim > 2 and len(truth) == 1 and np.size(steps) != truth.ndim:
            truth, pred = truth[0], pred[0]
        yield LabelMaps(truth, pred, _spacing(steps, truth.shape, f"truth[{case}]"), peak)


def _spacing(spacing: ArrayLike, shape: Sequence[int], name: str) -> tuple[float, ...]:
    if len(shape) > 3:
        raise InputError(
            f"{name} has shape {tuple(shape)}; give one label for each pixel, in two or three axes"
        )
    return as_spacing(spacing, shape, name)


def _checked(truth: ArrayLike, pred: ArrayLike, place: str, settings: Settings) -> tuple[Array, Array, float]:
    names = f"truth{place}", f"pred{place}"
    truth, pred = as_array(truth, names[0]), as_array(pred, names[1])
    if abs(truth.ndim - pred.ndim) == 1 and truth.squeeze().shape == pred.squeeze().shape:
        truth, pred = (side.reshape(min(truth.shape, pred.shape, key=len)) for side in (truth, pred))
    check_same_shape(truth, pred, *names)
    if settings.threshold is None:
        return as_labels(truth, names[0]), as_labels(pred, names[1]), 0.0
    read_truth = as_labels if settings.labelling.reads_truth_as_labels else cut_truth
    return read_truth(truth, names[0]), *cut_pred(pred, names[1], settings.threshold)


def decided(logits: ArrayLike) -> ArrayLike:
    """The labels of [case, class, ...] logits, found on their own device. One channel is cut at 0."""
    if not hasattr(logits, "argmax"):
        logits = as_array(logits, "logits")
    if logits.ndim < 4 or 0 in logits.shape:
        raise InputError(
            f"logits has shape {tuple(logits.shape)}; give [case, class, row, column], or one more axis"
        )
    if hasattr(logits, "detach"):
        # PyTorch's max is several times quicker than its argmax along this axis.
        top, labels = logits.detach().max(1)
        labels = labels.byte() if logits.shape[1] <= 256 else labels
    else:
        top, labels = logits.max(1), logits.argmax(1)
    if (top != top).any():
        raise InputError("logits holds NaN; check the model's output")
    return top >= 0 if logits.shape[1] == 1 else labels
