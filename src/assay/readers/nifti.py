"""Reads NIfTI volumes, and brings a prediction onto the truth's grid where that can be done exactly."""

import itertools
import math
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import deflate
import numpy as np

from assay.core.arrays import Array, Floats, as_array
from assay.core.errors import InputError
from assay.readers.folders import PathLike, read_bytes
from assay.readers.png import MAX_EXPANSION
from assay.readers.raster import check_size
from assay.readers.sources import in_memory

NIFTI_EXTENSIONS = (".nii", ".nii.gz")
GRID_TOLERANCE = 0.05
"""How far apart, in voxels, two grids may put any voxel. Headers hold rounded numbers."""

_MILLIMETRES = {"meter": 1e3, "micron": 1e-3}


class Volume(NamedTuple):
    values: Array
    affine: Floats
    """From a voxel's indices to millimetres."""
    spacing: tuple[float, ...]

    @property
    def sheared(self) -> bool:
        axes = self.affine[:3, :3] / np.linalg.norm(self.affine[:3, :3], axis=0)
        return not np.allclose(axes.T @ axes, np.eye(3), atol=1e-3)


def is_nifti(path: PathLike) -> bool:
    return str(path).lower().endswith(NIFTI_EXTENSIONS)


def read_nifti(path: PathLike) -> Volume:
    """Three axes, in the file's order. An unknown unit is taken for millimetres."""
    import nibabel
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError

    faults = ImageFileError, HeaderDataError
    try:
        image = nibabel.load(path, mmap=False)
        check_size(image.shape, path)
        if math.prod(image.shape[3:]) > 1:
            raise InputError(f"{path} has shape {image.shape}; save one label for each voxel, in three axes")
        if (
            math.prod(image.shape) * image.get_data_dtype().itemsize
            > MAX_EXPANSION * Path(path).stat().st_size
        ):
            raise EOFError("it is cut short")
        with in_memory(path):
            values = as_array(_voxels(image.dataobj, path), str(path))
        scale = _MILLIMETRES.get(image.header.get_xyzt_units()[0], 1)
    except InputError:
        raise
    except (*faults, OSError, EOFError, ValueError, KeyError, zlib.error, deflate.DeflateError) as error:
        fault = " ".join(str(error).split())
        raise InputError(f"{path} cannot be read as NIfTI ({fault}); write or copy it again") from None
    affine = np.diag([scale, scale, scale, 1.0]) @ image.affine
    lengths = np.linalg.norm(affine[:3, :3], axis=0)
    if not (np.isfinite(affine).all() and np.linalg.det(affine)):
        raise InputError(f"{path} has no usable affine; save it with the scan's header")
    # The affine places the voxels. The zooms say the same with less rounding, unless they are stale.
    zooms = image.header["pixdim"][1:4].astype(float) * scale
    spacing = zooms if np.allclose(zooms, lengths, rtol=1e-4, atol=0) else lengths
    return Volume(values.reshape((*values.shape, 1, 1)[:3], order="F"), affine, tuple(spacing.tolist()))


def _voxels(stored: Any, path: PathLike) -> Array:
    """Unpacking is most of the job, and libdeflate is several times faster at a file that is one stream."""
    size = stored.offset + math.prod(stored.shape) * stored.dtype.itemsize
    if str(path).lower().endswith(".gz") and (stored.slope, stored.inter) == (1, 0):
        packed = read_bytes(path)
        # A gzip stream ends with its unpacked size.
        if int.from_bytes(packed[-4:], "little") == size:
            values = np.frombuffer(deflate.gzip_decompress(packed, size), stored.dtype, offset=stored.offset)
            return values.reshape(stored.shape, order="F")
    return np.asarray(stored)


def on_grid(pred: Volume, truth: Volume, pred_name: PathLike, truth_name: PathLike) -> Array:
    """The prediction's voxels in the truth's order. Flips and swaps of axes are undone, and nothing else."""
    from nibabel import orientations

    to_truth = np.linalg.solve(truth.affine, pred.affine)
    turn = orientations.io_orientation(to_truth)
    values: Array = orientations.apply_orientation(pred.values, turn)
    if values.shape == truth.values.shape:
        to_truth = to_truth @ orientations.inv_ornt_aff(turn, pred.values.shape)
        corners = np.array(list(itertools.product(*((0, length) for length in values.shape), [1]))).T
        drift = np.abs(to_truth @ corners - corners).max()
        if drift > GRID_TOLERANCE:
            raise InputError(
                f"{pred_name} lies on another grid than {truth_name}, up to {drift:.3g} voxels away; "
                "save it with the truth's affine, or resample it"
            )
    return values
