"""Per-image arrays and tensors, as torchvision's models return them, become checked columns."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from assay.core.arrays import Array, ArrayLike, Floats, as_array, as_floats, refuse_rows
from assay.core.errors import InputError, a_few
from assay.metrics.boxes import BoxFormat, as_boxes
from assay.tasks.detection.masks import Masks, from_dense
from assay.tasks.detection.masks_coco import from_coco
from assay.tasks.detection.records import IouType, keypoint_boxes

Image = Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Side:
    """The truth or the detections of some images, one image's rows after another's."""

    counts: Array
    """Each image's rows."""
    columns: Mapping[str, Array]
    """Named as the fields of `Truths` and `Detections`, but `label` holds the user's own labels."""
    masks: Masks | None


def per_image(images: Image | Sequence[Image], name: str) -> list[Image]:
    listed = [images] if isinstance(images, Mapping) else images
    if not isinstance(listed, list | tuple) or not all(
        issubclass(kind, Mapping) for kind in set(map(type, listed))
    ):
        raise InputError(
            f"{name} must be a list with a dict for each image, such as {{'boxes': ..., 'labels': ...}}, and "
            "'scores' for detections; the columns of a bare array cannot be told apart"
        )
    return list(listed)


def side(images: Sequence[Image], name: str, iou_type: IouType, box_format: BoxFormat) -> Side:
    """`name` is "truth" or "pred". The result shares no memory with the caller."""
    try:
        return _Reader(images, name, name == "truth", box_format).side(iou_type)
    except InputError:
        for index, image in enumerate(images):
            _Reader([image], f"{name}[{index}]", name == "truth", box_format).side(iou_type)
        raise


class _Reader:
    """Joins each field over the images before checking it, so that a GPU's tensors cross in one piece."""

    def __init__(self, images: Sequence[Image], name: str, is_truth: bool, box_format: BoxFormat) -> None:
        self.name, self.is_truth, self.box_format = name, is_truth, box_format
        self.labels, self.counts = self._field(images, "labels")
        self.images, self.rows = images, sum(self.counts)

    def side(self, iou_type: IouType) -> Side:
        columns, masks = {"label": self._labels()}, None
        if iou_type == "segm":
            masks = self._masks()
            columns |= {"box": masks.box, "area": masks.area}
        else:
            if iou_type == "keypoints":
                columns["keypoints"] = self._keypoints()
            outlined = iou_type == "keypoints" and not self.is_truth
            box = keypoint_boxes(columns["keypoints"]) if outlined else self._boxes()
            columns |= {"box": box, "area": box[:, 2] * box[:, 3]}
        if not self.is_truth:
            return Side(np.array(self.counts, int), {**columns, "score": self._numbers("scores")}, masks)
        # OKS is scaled by the object's own area, which its box does not tell.
        columns["area"] = self._numbers("area", None if iou_type == "keypoints" else columns["area"])
        refuse_rows(columns["area"] < 0, f"{self.name}['area']", "negative")
        for field, key in (("crowd", "iscrowd"), ("difficult", "difficult")):
            columns[field] = self._numbers(key, np.zeros(self.rows)) != 0
        return Side(np.array(self.counts, int), columns, masks)

    def _field(self, images: Sequence[Image], key: str) -> tuple[list[Any], list[int]]:
        """The parts that are not empty, and every part's length."""
        try:
            parts = [image[key] for image in images]
            # A tensor's len() is several times slower.
            lengths = [part.shape[0] for part in parts] if _are_tensors(parts) else list(map(len, parts))
            return list(compress(parts, lengths)), lengths
        except KeyError:
            cure = (
                "; are truth and pred swapped?"
                if key == "scores" or (self.is_truth and "score" in images[0])
                else ""
            )
            others = (
                f", only {a_few(images[0], 8)}" if images[0] else "; give empty arrays where there is nothing"
            )
            raise InputError(f"{self.name} has no {key!r}{others}{cure}") from None
        except (IndexError, TypeError):
            raise InputError(f"{self.name}[{key!r}] must have a row for each object") from None

    def _parts(self, key: str, images: Sequence[Image], counts: list[int]) -> list[Any]:
        parts, lengths = self._field(images, key)
        if lengths != counts:
            raise InputError(f"{self.name} has {sum(counts):,} labels but {sum(lengths):,} rows of {key!r}")
        return parts

    def _joined(self, key: str, parts: list[Any] | None = None) -> Array:
        parts = self._parts(key, self.images, self.counts) if parts is None else parts
        name = f"{self.name}[{key!r}]"
        try:
            if _are_tensors(parts):
                return as_array(sys.modules["torch"].cat(parts), name)
            return np.concatenate([as_array(part, name) for part in parts]) if parts else np.empty(0, int)
        except InputError:
            raise
        except (RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{name} differs in shape, type or device between images: {error}") from None

    def _finite(self, values: Array, key: str) -> Floats:
        numbers = as_floats(values, f"{self.name}[{key!r}]").astype(np.float64, copy=False)
        if not (finite := np.isfinite(numbers)).all():
            refuse_rows(~finite, f"{self.name}[{key!r}]", "NaN or infinite")
        return numbers

    def _column(self, values: Array, key: str) -> Array:
        if values.size != len(values):
            raise InputError(f"{self.name}[{key!r}] has shape {values.shape}; give one value for each object")
        return values.reshape(-1)

    def _numbers(self, key: str, default: Floats | None = None) -> Floats:
        given = [default is None or key in image for image in self.images]
        if default is None or all(given):
            return self._finite(self._column(self._joined(key), key), key)
        if any(given):
            images, counts = list(compress(self.images, given)), list(compress(self.counts, given))
            default = default.copy()
            values = self._column(self._joined(key, self._parts(key, images, counts)), key)
            default[np.repeat(given, self.counts)] = self._finite(values, key)
        return default

    def _labels(self) -> Array:
        labels = self._column(self._joined("labels", self.labels), "labels")
        if labels.dtype.kind == "f":
            refuse_rows(
                ~(np.isfinite(labels) & (labels == np.rint(labels))),
                f"{self.name}['labels']",
                "not a whole number",
            )
        return labels.astype(np.int64, copy=False) if labels.dtype.kind in "biuf" else labels

    def _boxes(self) -> Floats:
        parts = self._parts("boxes", self.images, self.counts)
        # torchvision's BoundingBoxes name their own format.
        for own in {part.format.name.lower() for part in parts if hasattr(part, "canvas_size")} - {
            self.box_format
        }:
            raise InputError(
                f"{self.name}['boxes'] says that it is {own}, not {self.box_format}; set box_format"
            )
        boxes = self._joined("boxes", parts)
        if self.rows and boxes.ndim != 2:
            raise InputError(
                f"{self.name}['boxes'] has shape {boxes.shape}; give a row of four numbers for each box"
            )
        return as_boxes(boxes, f"{self.name}['boxes']", self.box_format, "xywh")

    def _keypoints(self) -> Floats:
        points = self._finite(self._joined("keypoints"), "keypoints")
        if not self.rows:
            return np.empty((0, 1, 3))
        if (
            points.ndim != 3
            or not points.shape[1]
            or points.shape[2] not in ((3,) if self.is_truth else (2, 3))
        ):
            raise InputError(
                f"{self.name}['keypoints'] has shape {points.shape}; "
                "give [objects, points, 3]: x, y and visibility"
            )
        return points if points.shape[2] == 3 else np.dstack([points, np.ones(points.shape[:2])])

    def _masks(self) -> Masks:
        name = f"{self.name}['masks']"
        return Masks.join([_masks(part, name) for part in self._parts("masks", self.images, self.counts)])


def _masks(masks: ArrayLike, name: str) -> Masks:
    if isinstance(masks, list | tuple) and isinstance(masks[0], Mapping):
        return from_coco(masks, name=name)
    is_tensor = hasattr(masks, "detach")
    masks = masks.detach() if is_tensor else as_array(masks, name)
    if masks.ndim == 4 and masks.shape[1] == 1:
        masks = masks[:, 0]
    if (masks.is_floating_point() if is_tensor else masks.dtype.kind == "f") and all(masks.shape):
        if not (masks.min() >= 0 and masks.max() <= 1):
            raise InputError(
                f"{name} is not within 0 and 1; give probabilities, or apply your threshold first"
            )
        masks = masks >= 0.5
    return from_dense(masks, name)


def _are_tensors(parts: list[Any]) -> bool:
    return bool(parts) and all(hasattr(kind, "detach") for kind in set(map(type, parts)))
