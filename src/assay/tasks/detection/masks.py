"""Object masks, kept as COCO's run-length strings and decoded only for the pairs that are compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from assay.core.arrays import Array, ArrayLike, Flags, Floats, Integers, as_array
from assay.core.errors import InputError
from assay.core.radix import sort
from assay.core.threads import parallel, spans
from assay.tasks.detection import masks_flips_kernel, masks_kernel

MAX_SIDE = 1_000_000
MAX_FLIPS = 1 << 27
# A pixel's number fits in this many bits; the kernels keep the mask or ring in the bits above.
PIXEL_BITS = 40


@dataclass(frozen=True, eq=False)
class Masks:
    """Any number of masks, each on a canvas of its own size."""

    text: Array
    """uint8: the strings, in any order."""
    span: Integers
    """int64 [masks, 2]: where each string starts and stops."""
    size: Integers
    """int32 [masks, 2]: height and width."""
    area: Floats
    box: Floats
    """[masks, 4]: the tight x, y, width and height, all 0 for an empty mask."""

    def __len__(self) -> int:
        return len(self.area)

    def counts(self, row: int) -> bytes:
        """One mask's run-length string."""
        start, stop = self.span[row]
        return self.text[start:stop].tobytes()

    def take(self, rows: Array | slice) -> "Masks":
        """These rows, sharing the text."""
        return Masks(self.text, self.span[rows], self.size[rows], self.area[rows], self.box[rows])

    @staticmethod
    def join(parts: Sequence["Masks"]) -> "Masks":
        """All rows of all parts, holding no text but their own."""
        parts = parts or [measured(np.empty(0, np.uint8), np.empty(0, np.int64), np.empty((0, 2), np.int32))]
        span = end_to_end(np.concatenate([part.span[:, 1] - part.span[:, 0] for part in parts]))
        text = np.empty(span[-1, 1] if len(span) else 0, np.uint8)
        row = 0
        for part in filter(len, parts):
            masks_kernel.gather(part.text, np.ascontiguousarray(part.span), text[span[row, 0] :])
            row += len(part)
        size, area, box = zip(*((part.size, part.area, part.box) for part in parts), strict=True)
        return Masks(text, span, np.concatenate(size), np.concatenate(area), np.concatenate(box))


def end_to_end(length: Integers) -> Integers:
    """[items, 2]: the start and stop of items of these lengths."""
    stop = np.cumsum(length, dtype=np.int64)
    return np.stack([stop - length, stop], axis=1)


def _scratch(span: Integers) -> Integers:
    return np.empty((span[:, 1] - span[:, 0]).max(), np.int64)


def measured(text: Array, length: Integers, size: Integers) -> Masks:
    """Masks from strings laid end to end. The caller must refuse those of area -1, which are faulty."""
    span, area, box = end_to_end(length), np.empty(len(length)), np.empty((len(length), 4))

    def measure(rows: slice) -> None:
        masks_kernel.measure(text, span[rows], size[rows], _scratch(span[rows]), area[rows], box[rows])

    parallel(measure, spans(len(length), 1 << 13))
    return Masks(text, span, size, area, box)


def traced(trace: Callable[[Integers], int], owner: Integers, size: Integers, name: str) -> Masks:
    """Masks from a kernel that writes the flips of rings. Mask `owner[ring]` is the union of its rings."""
    flips = np.empty(1024 * min(len(owner), 4096), np.int64)
    count = trace(flips)
    if count > MAX_FLIPS:
        raise InputError(f"{name} has masks with over {MAX_FLIPS:,} runs; simplify them")
    if count > len(flips):
        flips = np.empty(count, np.int64)
        trace(flips)
    events = flips[:count]
    sort(events.view(np.uint64))
    united = not np.array_equal(owner, np.arange(len(size)))
    if united:
        events += ((owner - np.arange(len(owner))) << PIXEL_BITS)[events >> PIXEL_BITS]
    events <<= 1
    events[1::2] |= 1
    if united:
        sort(events.view(np.uint64))
    # No run takes more than nine characters.
    text, length = np.empty(9 * (count + len(size)), np.uint8), np.empty(len(size), np.int64)
    used = masks_kernel.encode(events, size.prod(axis=1, dtype=np.int64), text, length)
    return measured(text[:used].copy(), length, size)


def from_dense(masks: ArrayLike, name: str = "masks") -> Masks:
    """Masks from an array [masks, height, width] of booleans, or of 0 and one other whole number."""
    array = as_array(masks, name)
    if array.shape[:1] == (0,):
        return Masks.join([])
    if array.ndim != 3 or not 0 < min(array.shape) <= max(array.shape[1:]) <= MAX_SIDE:
        raise InputError(f"{name} has shape {array.shape}; give [masks, height, width]")

    def pack(rows: slice) -> Masks:
        part = _binary(array[rows], name)
        size = np.tile(np.array(part.shape[1:], np.int32), (len(part), 1))
        return traced(partial(masks_flips_kernel.trace_dense, part), np.arange(len(part)), size, name)

    return Masks.join(parallel(pack, spans(len(array), min(1 + (1 << 23) // array[0].size, 1024))))


def _binary(array: Array, name: str) -> Array:
    if array.dtype != bool:
        on = array != 0
        if (
            array.dtype.kind not in "iuf"
            or (on & (array != (array.max() if array.dtype.kind != "f" else 1))).any()
        ):
            raise InputError(f"{name} must hold only 0 and 1; apply your threshold first, as in masks > 0.5")
        array = on
    return np.ascontiguousarray(array).view(np.uint8)


def mask_iou(
    found: Masks, truth: Masks, found_row: Integers, truth_row: Integers, crowd: Flags, floor: float = 0.0
) -> Floats:
    """The IoU of each listed pair. Against a true mask that is a `crowd`, the divisor is the found area.

    A pair whose areas and boxes show that it is below `floor` gets 0 without being decoded.
    """
    iou = np.zeros(len(found_row))

    def compare(pairs: slice) -> None:
        a, b = found_row[pairs], truth_row[pairs]
        _check_canvases(found.size.take(a, axis=0), truth.size.take(b, axis=0))
        own, other, in_crowd = found.area[a], truth.area[b], crowd[b]

        def ratio(shared: Floats, at: Array | slice) -> Floats:
            return shared / np.maximum(np.where(in_crowd[at], own[at], own[at] + other[at] - shared), 1)

        most = np.minimum(
            _box_overlap(found.box.take(a, axis=0), truth.box.take(b, axis=0)), np.minimum(own, other)
        )
        near = np.flatnonzero((most > 0) & (ratio(most, slice(None)) >= floor))
        if len(near):
            near = near[np.argsort(b[near], kind="stable")]
            span_a, span_b, shared = found.span[a[near]], truth.span[b[near]], np.empty(len(near))
            masks_kernel.intersect(
                found.text, span_a, truth.text, span_b, _scratch(span_a), _scratch(span_b), shared
            )
            iou[pairs][near] = ratio(shared, near)

    parallel(compare, spans(len(iou), 1 << 14))
    return iou


def _box_overlap(a: Floats, b: Floats) -> Floats:
    width, height = (
        np.maximum(np.minimum(a[:, k] + a[:, k + 2], b[:, k] + b[:, k + 2]) - np.maximum(a[:, k], b[:, k]), 0)
        for k in (0, 1)
    )
    overlap: Floats = width * height
    return overlap


def _check_canvases(found: Integers, truth: Integers) -> None:
    if not np.array_equal(found, truth):
        pair = (found != truth).any(axis=1).argmax()
        raise InputError(
            f"a detected mask has height and width {found[pair].tolist()}, but a true mask of its image has "
            f"{truth[pair].tolist()}; resize the detected masks to the original image"
        )
