"""Finds the photograph behind a case of the gallery."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from assay.core.arrays import Array
from assay.core.errors import InputError
from assay.readers.folders import PICTURE_EXTENSIONS, PathLike, relative_names, without_extension

Size = tuple[float, float]

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "JPEG2000", "PPM")


class Album:
    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        if not self.folder.is_dir():
            raise InputError(f"{folder} is not a folder; give the folder that holds the photographs")
        self.names = {_stem(name): name for name in relative_names(self.folder, PICTURE_EXTENSIONS)}

    def open(self, case: str, extent: Size | None) -> Image.Image | None:
        """Turned as its EXIF tag says, unless `extent` shows that it was labelled as it is stored."""
        if not (name := self._find(_stem(case))):
            return None
        try:
            with Image.open(self.folder / name, formats=_FORMATS) as stored:
                image = ImageOps.exif_transpose(stored)
                if extent and _lie(extent) == _lie(stored.size) != _lie(image.size):
                    image = stored
                return _stretched(np.asarray(image)) if image.mode[0] in "IF" else image.convert("RGB")
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            return None

    def _find(self, stem: str) -> str | None:
        """By path, else by base name, else with a suffix such as `_image`; never one of several."""
        if stem in self.names:
            return self.names[stem]
        base = stem.rpartition("/")[2]
        bases = [(key.rpartition("/")[2], name) for key, name in self.names.items() if base in key]
        same = [name for key, name in bases if key == base]
        found = same or [name for key, name in bases if _is_variant(key, base)]
        return found[0] if len(found) == 1 else None


def _stem(name: str) -> str:
    name = name.replace("\\", "/").casefold()
    return without_extension(name) if name.endswith(PICTURE_EXTENSIONS) else name


def _is_variant(name: str, base: str) -> bool:
    """`12_image`, nnU-Net's `12_0000` and COCO's `000000000012` are image 12, but `12_3` is another."""
    head, _, suffix = name.rpartition("_")
    padded = base.isdigit() and name.lstrip("0") == base.lstrip("0")
    return padded or (head == base and (suffix[:1].isalpha() or suffix == "0000"))


def _lie(size: Size) -> int:
    """1 if it is wide, -1 if it is tall."""
    return int(np.sign(size[0] - size[1]))


def _stretched(values: Array) -> Image.Image:
    """A deep grey image, such as a scan, with its usual range spread from black to white."""
    values = np.nan_to_num(values.astype(np.float32))
    low, high = np.percentile(values, [0.5, 99.5])
    return Image.fromarray((np.clip((values - low) / (high - low or 1), 0, 1) * 255).astype(np.uint8))
