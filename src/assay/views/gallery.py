"""The worst cases as small pictures, over their photographs where those are given."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageColor

from assay.core.arrays import Array
from assay.core.errors import a_few
from assay.core.exhibits import GALLERY_CASES, Box, Case, Gallery, Outcome
from assay.readers.folders import PathLike
from assay.views.photographs import Album, Size

# Okabe and Ito's colours again, far apart in brightness too.
COLOURS = {
    Outcome.HIT: "#0072b2",
    Outcome.MISS: "#f0e442",
    Outcome.FALSE_ALARM: "#d55e00",
    Outcome.WRONG_CLASS: "#cc79a7",
    Outcome.IGNORED: "#6b7280",
}
_NO_MISTAKE = (Outcome.HIT, Outcome.IGNORED)
_BOXES = 60
_SIDE = 480


@dataclass(frozen=True)
class Picture:
    case: Case
    size: Size
    photograph: str
    outcomes: str
    """This and the photograph are data addresses, or empty."""
    boxes: Sequence[Box]

    @property
    def letter(self) -> float:
        """The height of a label, which comes out alike on pictures of any size."""
        return max(self.size[0] / 25, self.size[1] / 19)

    @property
    def labels(self) -> list[tuple[float, float, Box]]:
        """Where to write each mistake's label that covers no other. The rest show on hover."""
        placed: list[tuple[float, float, float, Box]] = []
        for box in (box for box in reversed(self.boxes) if box.outcome not in _NO_MISTAKE):
            width = 0.6 * self.letter * len(box.label)
            x = max(0, min(box.x, self.size[0] - width))
            y = max(self.letter, box.y - self.letter / 4)
            if all(
                abs(y - base) > self.letter or x > end or x + width < start for start, end, base, _ in placed
            ):
                placed.append((x, x + width, y, box))
        return [(x, y, box) for x, _, y, box in placed]


@dataclass(frozen=True)
class Wall:
    gallery: Gallery
    pictures: Sequence[Picture]
    legend: dict[str, str]
    remarks: Sequence[str]


def hang(gallery: Gallery, images: PathLike | None) -> Wall:
    """A photograph that is missing or damaged costs a remark, and not the whole report."""
    album = None if images is None else Album(images)
    pictures, lacking = [], []
    for case in gallery.cases[:GALLERY_CASES]:
        photograph = album.open(case.name, _extent(case)) if album else None
        if images is not None and photograph is None:
            lacking.append(case.name)
        pictures.append(_picture(case, photograph))
    seen = {box.outcome for picture in pictures for box in picture.boxes}
    maps = [picture.case.outcomes for picture in pictures if picture.case.outcomes is not None]
    legend = {
        outcome.name.lower().replace("_", " "): colour
        for outcome, colour in COLOURS.items()
        if outcome in seen or any((each == outcome.value).any() for each in maps)
    }
    remarks = [f"No readable photograph was found for {a_few(lacking)}."] if lacking else []
    if any(len(picture.case.boxes) > _BOXES for picture in pictures):
        remarks.append(f"At most {_BOXES} boxes are drawn on each.")
    return Wall(gallery, pictures, legend, remarks)


def _extent(case: Case) -> Size | None:
    """The width and height that the case says it has."""
    if case.size and min(case.size) > 0:
        return case.size
    return None if case.outcomes is None else (case.outcomes.shape[1], case.outcomes.shape[0])


def _picture(case: Case, photograph: Image.Image | None) -> Picture:
    """It has the photograph's shape, whatever the case was measured in."""
    # Mistakes are kept first and drawn last.
    boxes = sorted(case.boxes, key=lambda box: box.outcome in _NO_MISTAKE)[:_BOXES][::-1]
    reach = (
        1.05 * max([1, *(box.x + box.width for box in boxes)]),
        1.05 * max([1, *(box.y + box.height for box in boxes)]),
    )
    extent = _extent(case) or (photograph.size if photograph else reach)
    shape = photograph.size if photograph else extent
    width, height = (_SIDE * side / max(shape) for side in shape)
    across, down = width / extent[0], height / extent[1]
    boxes = [
        replace(box, x=box.x * across, y=box.y * down, width=box.width * across, height=box.height * down)
        for box in boxes
    ]
    if photograph:
        photograph.thumbnail((_SIDE, _SIDE))
    backdrop = _address(photograph, "jpeg", quality=70) if photograph else ""
    outcomes = "" if case.outcomes is None else _outcome_map(case.outcomes)
    return Picture(case, (width, height), backdrop, outcomes, boxes)


def _outcome_map(outcomes: Array) -> str:
    image = Image.fromarray(np.ascontiguousarray(outcomes, np.uint8))
    image.putpalette([part for each in Outcome for part in ImageColor.getrgb(COLOURS.get(each, "black"))])
    image.thumbnail((_SIDE, _SIDE), Image.Resampling.NEAREST, reducing_gap=None)
    # What is right is seen through, so that mistakes stand out by brightness as well as by hue.
    opacity = bytes(0 if each is Outcome.NOTHING else 150 if each in _NO_MISTAKE else 255 for each in Outcome)
    return _address(image, "png", transparency=opacity)


def _address(image: Image.Image, format: str, **options: int | bytes) -> str:
    data = io.BytesIO()
    image.save(data, format, **options)
    return f"data:image/{format};base64,{base64.b64encode(data.getvalue()).decode()}"
