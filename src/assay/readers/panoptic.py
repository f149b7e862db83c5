"""Reads COCO panoptic files: a JSON list of each image's segments, and a PNG of their ids."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from assay.core.arrays import Array
from assay.core.errors import InputError, a_few
from assay.core.labels import label_key
from assay.readers.class_tables import read_json
from assay.readers.folders import PathLike, without_extension
from assay.readers.images import read_image
from assay.readers.label_maps import packed_colours
from assay.tasks.segmentation.masks import as_labels
from assay.tasks.segmentation.panoptic import Segments


class Annotation(NamedTuple):
    picture: Path
    segments: Array
    """[segment, (id, category, is a crowd)]."""

    def read(self, categories: Array) -> Segments:
        """Classes are positions among the sorted `categories`."""
        raster, name = read_image(self.picture), str(self.picture)
        values = raster.values if raster.palette is None else raster.palette[raster.values]
        if raster.lossy or (values.ndim == 3 and (values.shape[2] < 3 or values.dtype != np.uint8)):
            raise InputError(f"{name} cannot hold segment ids; save them as an 8-bit RGB PNG")
        ids, classes, crowds = self.segments.T
        id_map = packed_colours(values) if values.ndim == 3 else as_labels(values, name)
        return Segments(name, id_map, ids, categories.searchsorted(classes), crowds != 0)


class PanopticFile(NamedTuple):
    name: str
    annotations: dict[str, Annotation]
    """By image id."""
    names: dict[int, str]
    things: dict[int, bool]
    """Empty unless every category says which it is."""

    def image_names(self) -> list[str]:
        return [without_extension(annotation.picture.name) for annotation in self.annotations.values()]


def read_panoptic(path: PathLike, folder: PathLike | None = None) -> PanopticFile:
    """The pictures are in `folder`, which by default has the file's name without `.json`."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder; for panoptic quality, give the COCO JSON file")
    document = read_json(path)
    pictures = Path(folder or without_extension(str(path)))
    place = "the top level"
    try:
        annotations: dict[str, Annotation] = {}
        for index, entry in enumerate(document if isinstance(document, list) else document["annotations"]):
            place = f"annotation {index}"
            rows = [(s["id"], s["category_id"], s.get("iscrowd") or 0) for s in entry["segments_info"]]
            annotation = Annotation(pictures / entry["file_name"], _whole(rows).reshape(-1, 3))
            if annotations.setdefault(str(label_key(str(entry["image_id"]))), annotation) is not annotation:
                raise ValueError(f"image {entry['image_id']!r} has two annotations")
        place = "categories"
        categories = document.get("categories", []) if isinstance(document, dict) else []
        ids = _whole([category["id"] for category in categories]).tolist()
        names = [str(category.get("name") or category["id"]) for category in categories]
        things = [bool(_whole([category["isthing"]])[0]) for category in categories if "isthing" in category]
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        fault = f"there is no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}, {place}: {fault}; give a file in COCO's panoptic format") from None
    if not annotations:
        raise InputError(f"{path} has no annotations; give one for each image")
    if not pictures.is_dir():
        raise InputError(f"the PNGs of {path} are not in {pictures}; see --truth-folder and --pred-folder")
    kinds = dict(zip(ids, things, strict=True)) if len(things) == len(ids) else {}
    return PanopticFile(str(path), annotations, dict(zip(ids, names, strict=True)), kinds)


def paired(truth: PanopticFile, pred: PanopticFile) -> list[tuple[Annotation, Annotation]]:
    """Each image's two annotations, in the truth's order."""
    if not truth.names:
        raise InputError(f"{truth.name} lists no categories; give the truth first, with its categories")
    for ours, theirs in ((truth, pred), (pred, truth)):
        if alone := [image for image in ours.annotations if image not in theirs.annotations]:
            raise InputError(
                f"{theirs.name} lacks {len(alone):,} of the images in {ours.name} ({a_few(alone)}); add them"
            )
        used = np.concatenate([annotation.segments[:, 1] for annotation in ours.annotations.values()])
        if unknown := sorted(set(used.tolist()) - truth.names.keys()):
            raise InputError(f"{ours.name} uses the categories {a_few(unknown)}; list them in {truth.name}")
    return [(annotation, pred.annotations[image]) for image, annotation in truth.annotations.items()]


def _whole(values: list[Any]) -> Array:
    numbers = np.array(values, np.float64)
    if not (np.abs(numbers) < 2**53).all() or (numbers % 1).any():
        raise ValueError("an id or a flag is not a whole number")
    return numbers.astype(np.int64)
