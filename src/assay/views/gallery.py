"""The worst cases as small pictures, over their photographs where those are given."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageOps

from assay.core.arrays import Array
from assay.core.errors import InputError, a_few
from assay.core.exhibits import GALLERY_CASES, Box, Case, Gallery, Outcome
from assay.readers.folders import PICTURE_EXTENSIONS, PathLike, list_files, without_extension

# Okabe and Ito's colours again, far apart in brightness too.
COLOURS = {
    Outcome.HIT: "#56b4e9",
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
    size: tuple[float, float]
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
    files = {} if images is None else _photographs(Path(images))
    pictures, lacking = [], []
    for case in gallery.cases[:GALLERY_CASES]:
        path = _find(case.name, files)
        photograph = _open(path) if path else None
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


def _photographs(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the folder that holds the photographs")
    paths = list_files(folder, PICTURE_EXTENSIONS)
    return {without_extension(path.relative_to(folder).as_posix()).casefold(): path for path in paths}


def _find(name: str, files: dict[str, Path]) -> Path | None:
    """By path, else by base name, else with a suffix such as `_image`; never one of several."""
    name = name.casefold()
    stem = without_extension(name) if name.endswith(PICTURE_EXTENSIONS) else name
    if stem in files:
        return files[stem]
    base = stem.rpartition("/")[2]
    bases = [(key.rpartition("/")[2], path) for key, path in files.items()]
    same = [path for key, path in bases if key == base]
    found = same or [path for key, path in bases if _has_suffix(key, base)]
    return found[0] if len(found) == 1 else None


def _has_suffix(name: str, base: str) -> bool:
    """`12_image` is image 12, but `12_3` is another."""
    head, _, suffix = name.rpartition("_")
    return head == base and (suffix[:1].isalpha() or suffix == "0000")


def _open(path: Path) -> Image.Image | None:
    try:
        with Image.open(
            path, formats=("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "JPEG2000", "PPM")
        ) as file:
            image = ImageOps.exif_transpose(file)
            return _stretched(np.asarray(image)) if image.mode[0] in "IF" else image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None


def _stretched(values: Array) -> Image.Image:
    """A deep grey image, such as a scan, with its usual range spread from black to white."""
    values = np.nan_to_num(values.astype(np.float32))
    low, high = np.percentile(values, [0.5, 99.5])
    return Image.fromarray((np.clip((values - low) / (high - low or 1), 0, 1) * 255).astype(np.uint8))


def _picture(case: Case, photograph: Image.Image | None) -> Picture:
    # Mistakes are kept first and drawn last.
    boxes = sorted(case.boxes, key=lambda box: box.outcome in _NO_MISTAKE)[:_BOXES][::-1]
    if case.size and min(case.size) > 0:
        size = case.size
    elif photograph:
        size = photograph.size
    elif case.outcomes is not None:
        size = case.outcomes.shape[1], case.outcomes.shape[0]
    else:
        corners = [(1.0, 1.0), *((box.x + box.width, box.y + box.height) for box in boxes)]
        size = 1.05 * max(x for x, _ in corners), 1.05 * max(y for _, y in corners)
    if photograph:
        photograph.thumbnail((_SIDE, _SIDE))
    backdrop = _address(photograph, "jpeg", quality=70) if photograph else ""
    return Picture(case, size, backdrop, "" if case.outcomes is None else _outcome_map(case.outcomes), boxes)


def _outcome_map(outcomes: Array) -> str:
    image = Image.fromarray(np.ascontiguousarray(outcomes, np.uint8))
    image.putpalette([part for each in Outcome for part in ImageColor.getrgb(COLOURS.get(each, "black"))])
    image.thumbnail((_SIDE, _SIDE), Image.Resampling.NEAREST, reducing_gap=None)
    return _address(image, "png", transparency=Outcome.NOTHING.value)


def _address(image: Image.Image, format: str, **options: int) -> str:
    data = io.BytesIO()
    image.save(data, format, **options)
    return f"data:image/{format};base64,{base64.b64encode(data.getvalue()).decode()}"
