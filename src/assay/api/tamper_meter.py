"""Tamper localisation, a batch at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np

from assay.api.accumulator import Accumulator, gathered
from assay.core.arrays import Array, ArrayLike, as_array, as_floats, may_have_channels, refuse_rows
from assay.core.errors import InputError
from assay.core.exhibits import GALLERY_CASES
from assay.core.lists import figure_names
from assay.core.threads import KEEPING, stream
from assay.core.units import UnitColumns, Units
from assay.readers.raster import Raster, check_size
from assay.stats.evidence import Study
from assay.stats.options import Options
from assay.tasks.tamper.edits import Edits
from assay.tasks.tamper.figures import GRID
from assay.tasks.tamper.gallery import Seen, Sketch, look_at, worst
from assay.tasks.tamper.images import Images
from assay.tasks.tamper.maps import as_heat, tampered_pixels
from assay.tasks.tamper.measure import Measure, scene_of
from assay.tasks.tamper.settings import WHITE, Settings
from assay.tasks.tamper.study import Origin, study

# Below this many pixels, threads only wait for each other.
_THREADED_PIXELS = 1 << 17


class Tamper(Accumulator[Sequence[Measure]]):
    """Keeps a few kB for each image. It takes the fields of `Settings`, such as `protocol`."""

    def __init__(self, *, metrics: Iterable[str] | None = None, **settings: Any) -> None:
        super().__init__(Settings(**settings))
        self.metrics = None if metrics is None else figure_names(metrics)
        self._sketches: dict[Measure, Sketch] = {}
        self._origin = Origin()

    def update(
        self, truth: ArrayLike, pred: ArrayLike, *, score: ArrayLike = None, **columns: Unpack[UnitColumns]
    ) -> Self:
        """Takes one image, a list of images, or a batch [image, row, column] or [image, 1, row, column].

        In a list, a truth of None is an authentic image. `score` is the model's score for each whole image.
        """
        truths, preds = _paired(truth, pred)
        units = Units.of(len(preds), **columns)
        labels = range(len(preds)) if units.ids is None else units.ids.decoded().tolist()

        def see(index: int) -> Seen:
            truth_name, pred_name = (f"{side}[{labels[index]!r}]" for side in ("truth", "pred"))
            edits = None
            if truths[index] is not None:
                mask = _plane(truths[index], truth_name)
                edits = Edits(tampered_pixels(mask, self.settings, truth_name))
            heat = as_heat(_plane(preds[index], pred_name), pred_name)
            return look_at(scene_of(edits, heat, self.settings, pred_name), self.settings, pred_name)

        large = len(preds) > 1 and np.prod(np.shape(preds[0])) >= _THREADED_PIXELS
        self._add((stream if large else map)(see, range(len(preds))), units, score)
        return self

    def _add(self, seen: Iterable[Seen], units: Units, score: ArrayLike = None) -> None:
        scores = None if score is None else _image_scores(score, units.count)
        measures, sketches = [], {}
        for index, (measure, sketch) in enumerate(seen):
            measures.append(measure if scores is None else replace(measure, score=scores[index]))
            if sketch:
                sketches[measures[-1]] = sketch
            if len(sketches) > 5 * GALLERY_CASES:
                sketches = worst(sketches, self.settings)
        self._keep(measures, units)
        self._add_sketches(sketches, 5 * GALLERY_CASES)

    def _add_sketches(self, sketches: dict[Measure, Sketch], most: int) -> None:
        with KEEPING:
            every = self._sketches | sketches
            self._sketches = worst(every, self.settings) if len(every) > most else every

    def _check_fits(self, batch: Sequence[Measure], units: Units) -> None:
        super()._check_fits(batch, units)
        if self._kept and (self._kept[0][0][0].score is None) != (batch[0].score is None):
            raise InputError("some batches have a score and others do not; give it with every batch or none")

    def merge(self, other: Self) -> Self:
        super().merge(other)
        self._add_sketches(other._sketches, 0)
        return self

    def reset(self) -> None:
        super().reset()
        self._sketches = {}

    def _study(self, batches: Sequence[Sequence[Measure]], units: Units, options: Options) -> Study:
        images = Images([measure for batch in batches for measure in batch], self.settings)
        sketches = self._sketches
        if (originals := units.originals()) is not None:
            traits = {"truth": images.each("checksum"), "map": images.histograms.sum(1) @ GRID}
            _, units = gathered([traits | {"score": images.scores}], units)
            first = dict(zip(images.measures, (images.measures[row] for row in originals), strict=True))
            sketches = {first[measure]: sketch for measure, sketch in sketches.items()}
            images = Images([images.measures[row] for row in np.unique(originals)], self.settings)
        return study(images, units, sketches, self.metrics, self._origin)


def _paired(truth: ArrayLike, pred: ArrayLike) -> tuple[Sequence[Any], Sequence[Any]]:
    if not _is_list_of_images(pred):
        pred = as_array(pred, "pred")
        if pred.ndim <= 2:
            return [truth], [pred]
        if may_have_channels(pred.shape):
            raise InputError(
                f"pred has shape {pred.shape}, which could be one image with channels or a batch; "
                "pass a list of images"
            )
    if truth is None:
        return [None] * len(pred), pred
    if not isinstance(truth, list | tuple):
        truth = np.atleast_1d(as_array(truth, "truth"))
    if len(truth) != len(pred):
        raise InputError(
            f"there are {len(truth):,} truth masks and {len(pred):,} maps; give a map for each mask"
        )
    return truth, pred


def _is_list_of_images(values: ArrayLike) -> bool:
    """Nested lists two deep are the rows of one image."""
    if not isinstance(values, list | tuple):
        return False
    first = values[0] if values else [[]]
    if isinstance(first, list | tuple):
        return bool(first) and hasattr(first[0], "__len__")
    return getattr(first, "ndim", 0) > 0 or (hasattr(first, "__array_interface__") and not np.isscalar(first))


def _plane(image: ArrayLike, name: str) -> Array:
    """[row, column], or [row, column, 3] if it is in colour."""
    values = as_array(image, name)
    if values.dtype.kind not in "biuf" or values.ndim == 0:
        raise InputError(f"{name} is {image!r:.40}; give an array of numbers, or two folders to assay.tamper")
    check_size(values.shape, name)
    if values.ndim == 3 and 1 in (values.shape[0], values.shape[2]):
        return values[0] if values.shape[0] == 1 else values[..., 0]
    if values.ndim > 3 or (values.ndim == 3 and values.shape[2] not in (3, 4)):
        raise InputError(f"{name} has shape {values.shape}; give one channel, as [row, column]")
    return Raster(np.atleast_2d(values), WHITE).without_alpha()


def _image_scores(score: ArrayLike, count: int) -> list[float]:
    scores = np.atleast_1d(as_floats(score, "score"))
    if scores.size != count or len(scores) != count:
        raise InputError(f"score has shape {scores.shape}, but there are {count:,} images; give one for each")
    refuse_rows(np.isnan(scores), "score", "NaN")
    return [float(each) for each in scores.flat]
