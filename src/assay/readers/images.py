"""Reads an image file to the values that it stores. The contents, not the name, decide the format."""

import io
from tokenize import TokenError

import numpy as np

from assay.core.arrays import Array, as_array
from assay.core.errors import InputError
from assay.readers.folders import PathLike, read_bytes
from assay.readers.png import SIGNATURE, decode_png
from assay.readers.raster import Raster, check_size
from assay.readers.sources import in_memory

_FORMATS = ("JPEG", "TIFF", "BMP", "GIF", "WEBP", "JPEG2000", "PPM")
_WHITE = {"1": 1, "I;16": 65535, "I;16B": 65535, "I;16L": 65535, "I": None, "F": None}
_TIFF_BITS = 258


def read_image(path: PathLike) -> Raster:
    """PNG, JPEG, JPEG 2000, TIFF, BMP, GIF, WebP, PGM or `.npy`. A TIFF's pages are a first axis."""
    with in_memory(path):
        data = read_bytes(path)
        if data.startswith(SIGNATURE):
            return decode_png(data, path)
        if data.startswith(np.lib.format.MAGIC_PREFIX):
            return Raster(_decode_npy(path))
        return _decode_with_pillow(data, path)


def read_grey(path: PathLike) -> tuple[Array, int | None]:
    """A mask or heat map's brightness, [row, column], and the value of white if its format has one."""
    raster = read_image(path)
    grey = raster.colours()
    if grey.ndim > 2 and raster.white is None:
        grey = grey.squeeze()
    if grey.ndim != 2:
        fault = f"has shape {grey.shape}" if raster.white is None else "is in colour"
        raise InputError(f"{path} {fault}; save it as one grey channel")
    return grey, raster.white


def image_size(path: PathLike) -> tuple[int, int]:
    """A photo's width and height as it is shown, from its header alone."""
    from PIL import ExifTags, Image

    try:
        with Image.open(path, formats=("PNG", *_FORMATS)) as image:
            # Asked for EXIF, a PNG would be decoded whole.
            turned = image.format != "PNG" and image.getexif().get(ExifTags.Base.Orientation, 1) in (
                5,
                6,
                7,
                8,
            )
            return (image.height, image.width) if turned and image.format != "TIFF" else image.size
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the size of {path}: {error}") from None


def _decode_npy(path: PathLike) -> Array:
    try:
        # Mapping checks the header's promise against the file's length before anything is allocated.
        values = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, OverflowError, TokenError, SyntaxError, TypeError) as error:
        raise InputError(f"{path} is not a whole array of numbers ({error}); save it again") from None
    if values.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {values.dtype}; save an array of numbers")
    check_size(values.shape, path)
    return as_array(np.array(values, order="C"), str(path))


def _decode_with_pillow(data: bytes, path: PathLike) -> Raster:
    from PIL import Image, ImageSequence, UnidentifiedImageError

    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            tags = getattr(image, "tag_v2", {})
            frames = ImageSequence.Iterator(image) if tags else [image]
            check_size((getattr(image, "n_frames", 1), image.height, image.width), path)
            pages = [
                np.asarray(page.convert("RGB") if page.mode in ("CMYK", "YCbCr") else page) for page in frames
            ]
            values = as_array(pages[0] if len(pages) == 1 else np.stack(pages), str(path))
            white = _WHITE.get(image.mode, 255)
            if image.mode == "1":
                values = (values.view(np.uint8) > 0).view(np.uint8)
            elif image.mode == "L" and tags.get(_TIFF_BITS, (8,))[0] < 8:
                # Pillow stretches 2- and 4-bit grey to 0-255.
                white = (1 << tags[_TIFF_BITS][0]) - 1
                values = values // (255 // white)
            elif image.mode == "I" and image.format == "PPM":
                white = 65535
            if len(pages) > 1:
                return Raster(values)
            entries = bytes(image.getpalette() or ()) if image.mode == "P" else b""
            palette = np.frombuffer(entries.ljust(768, b"\0"), np.uint8).reshape(256, 3) if entries else None
            lossy = image.format in ("JPEG", "MPO") or (image.format == "WEBP" and b"VP8L" not in data[:64])
            return Raster(values, white, palette, lossy)
    except InputError:
        raise
    except UnidentifiedImageError:
        fault = "is not an image that can be read" if data else "is empty"
        raise InputError(f"{path} {fault}; save it as PNG, TIFF or .npy") from None
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large ({error}); save it as PNG or .npy, or in tiles") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise InputError(f"{path} is a damaged image ({error}); write or copy it again") from None
