"""Box formats, and the overlap of boxes."""

from typing import Literal, get_args

import numpy as np

from assay.core.arrays import Array, ArrayLike, Floats, as_floats, refuse_rows
from assay.core.errors import InputError
from assay.metrics.boxes_kernel import reformat

BoxFormat = Literal["xyxy", "xywh", "cxcywh"]
_CODES = {name: code for code, name in enumerate(get_args(BoxFormat))}


def check_format(box_format: str) -> None:
    if box_format not in _CODES:
        raise InputError(f"box_format is {box_format!r}; use 'xyxy', 'xywh' or 'cxcywh'")


def _converted(boxes: Array, source: BoxFormat, target: BoxFormat) -> tuple[Floats, bool]:
    converted = np.empty(boxes.shape)
    return converted, reformat(
        np.ascontiguousarray(boxes, np.float64), _CODES[source], _CODES[target], converted
    )


def convert(boxes: Array, source: BoxFormat, target: BoxFormat) -> Floats:
    """Boxes of shape [boxes, 4] in another format, unchecked."""
    return boxes if source == target else _converted(boxes, source, target)[0]


def as_boxes(values: ArrayLike, name: str, source: BoxFormat, target: BoxFormat) -> Floats:
    """A checked float64 copy, of shape [boxes, 4]."""
    check_format(source)
    boxes = as_floats(values, name)
    if boxes.size == 0 or boxes.shape == (4,):
        boxes = boxes.reshape(-1, 4)
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise InputError(f"{name} has shape {boxes.shape}; give one row of four numbers for each box")
    converted, sound = _converted(boxes, source, target)
    if not sound:
        refuse_rows(~np.isfinite(boxes), name, "NaN or infinite")
        reversed_sides = boxes[:, 2:] < (boxes[:, :2] if source == "xyxy" else 0)
        refuse_rows(reversed_sides, f"{name}, read as {source},", "of negative width or height")
        refuse_rows(abs(boxes) > 1e149, name, "too large for its area to be a number")
    return converted


def overlap_and_union(a: Array, b: Array) -> tuple[Array, Array]:
    """The areas that xyxy boxes share and that they cover together, pair by pair with broadcasting."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    overlap = np.maximum(width, 0) * np.maximum(height, 0)
    return overlap, _area(a) + _area(b) - overlap


def _area(boxes: Array) -> Array:
    area: Array = (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
    return area
