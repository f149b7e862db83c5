"""The boundary figures of every class in one pair of label maps."""

from collections.abc import Collection, Sequence

import numpy as np

from assay.core.arrays import Array, Floats
from assay.core.threads import parallel
from assay.tasks.segmentation import surfaces
from assay.tasks.segmentation.surfaces import Gaps

FIGURES = ("hd95", "hausdorff", "assd", "nsd", "boundary_iou")
_WORTH_THREADS = 1 << 18
_WORTH_CROPPING = 1 << 14


class Outlines:
    """Two maps of small whole numbers. Large ones are cut to the box that holds all but the label `skip`."""

    def __init__(self, truth: Array, pred: Array, spacing: Sequence[float], skip: int) -> None:
        # A slice saved as a volume would be all border.
        if truth.ndim == 3 and 1 in truth.shape:
            flat = truth.shape.index(1)
            truth, pred = truth.squeeze(flat), pred.squeeze(flat)
            spacing = [step for axis, step in enumerate(spacing) if axis != flat]
        if truth.flags.f_contiguous:
            truth, pred, spacing = truth.T, pred.T, spacing[::-1]
        self._spacing, self._skip = spacing, skip
        self._diagonal = surfaces.diagonal(truth.shape, spacing)
        self._reach = surfaces.band_reach(truth.shape, spacing)
        box = surfaces.extent((truth, pred), skip) if truth.size > _WORTH_CROPPING else ...
        self._maps = [np.ascontiguousarray(side[box]) for side in (truth, pred)]
        self._borders = [surfaces.borders(side, skip) for side in self._maps]

    def has_both(self, label: int) -> bool:
        return all(label in side for side in self._borders)

    def has_either(self, label: int) -> bool:
        return any(label in side for side in self._borders)

    def gaps(self, label: int) -> Gaps:
        """A label that one side lacks is the image's diagonal away."""
        if not self.has_both(label):
            return Gaps(np.array([self._diagonal]), np.array([self._diagonal]))
        truth, pred = (side[label] for side in self._borders)
        return surfaces.gaps(truth, pred, self._maps[0].shape, self._spacing)

    def figures(
        self, labels: Sequence[int], wanted: Collection[str], tolerance: float, joined: bool
    ) -> Floats:
        """[label, figure], in the order of FIGURES."""
        truth, pred = self._maps
        bands = (
            surfaces.boundary_ious(truth, pred, self._reach, self._skip) if "boundary_iou" in wanted else {}
        )

        def row(label: int) -> list[float]:
            gaps = self.gaps(label)
            within = gaps.surface_dice(tolerance) if self.has_both(label) else 0
            return [gaps.hd95(joined), gaps.hausdorff(), gaps.assd(), within, bands.get(label, 0)]

        rows = parallel(row, labels) if self._maps[0].size > _WORTH_THREADS else list(map(row, labels))
        return np.array(rows, float).reshape(-1, len(FIGURES))
