"""Box formats, and the overlap of boxes."""

from typing import Literal, get_args

import numpy as np

from assay.core.arrays import Array, ArrayLike, Floats, as_floats, refuse_rows
from assay.core.errors import InputError

BoxFormat = Literal["xyxy", "xywh", "cxcywh"]


def check_format(box_format: str) -> None:
    if box_format not in get_args(BoxFormat):
        raise InputError(f"box_format is {box_format!r}; use 'xyxy', 'xywh' or 'cxcywh'")


def convert(boxes: Array, source: BoxFormat, target: BoxFormat) -> Array:
    """Boxes, four numbers on the last axis, in another format."""
    if source == target:
        return boxes
    first, second = boxes[..., :2], boxes[..., 2:]
    sides = second - first if source == "xyxy" else second
    corner = first - sides / 2 if source == "cxcywh" else first
    if target == "xyxy":
        return np.concatenate([corner, corner + sides], axis=-1)
    return np.concatenate([corner if target == "xywh" else corner + sides / 2, sides], axis=-1)


def as_boxes(values: ArrayLike, name: str, source: BoxFormat, target: BoxFormat) -> Floats:
    """Checked float64 boxes of shape [boxes, 4]. They may share the caller's memory."""
    check_format(source)
    boxes = as_floats(values, name).astype(np.float64, copy=False)
    if boxes.size == 0 or boxes.shape == (4,):
        boxes = boxes.reshape(-1, 4)
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise InputError(f"{name} has shape {boxes.shape}; give one row of four numbers for each box")
    refuse_rows(~np.isfinite(boxes), name, "NaN or infinite")
    reversed_sides = boxes[:, 2:] < (boxes[:, :2] if source == "xyxy" else 0)
    refuse_rows(reversed_sides, f"{name}, read as {source},", "of negative width or height")
    return convert(boxes, source, target)


def overlap_and_union(a: Array, b: Array) -> tuple[Array, Array]:
    """The areas that xyxy boxes share and that they cover together, pair by pair with broadcasting."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    overlap = np.maximum(width, 0) * np.maximum(height, 0)
    return overlap, _area(a) + _area(b) - overlap


def _area(boxes: Array) -> Array:
    area: Array = (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
    return area
