"""Volumes as NIfTI, in a file or as a nibabel image."""

from pathlib import Path

import numpy as np
from isal import igzip
from nibabel import Nifti1Header, Nifti1Image

from carotid_tf.files import atomic
from carotid_tf.imaging.nifti import MM_PER_UNIT
from carotid_tf.imaging.volume import Forms, Volume

SCANNER_CODE = 1


def write_volume(volume: Volume, path: Path) -> None:
    """Write a .nii or .nii.gz with the qform and sform that the volume came with.

    Scans are float32. Labels are uint8, or int32 if they do not fit. Equal volumes give equal files.
    """
    array = volume.array.astype(_stored_type(volume), copy=False)
    with atomic(path) as draft, draft.open("wb") as file:
        compressed = path.suffix.lower() == ".gz"
        with igzip.IGzipFile("", "wb", 1, file, mtime=0) if compressed else file as stream:
            _header(volume, array.dtype).write_to(stream)
            for plane in array.T:
                stream.write(plane.tobytes())


def to_nibabel(volume: Volume) -> Nifti1Image:
    """A copy of the volume as the image that nibabel would load from `write_volume`'s file."""
    array = volume.array.astype(_stored_type(volume))
    header = _header(volume, array.dtype)
    return Nifti1Image(array, header.get_best_affine(), header)


def _stored_type(volume: Volume) -> type[np.generic]:
    if volume.interpolates:
        return np.float32
    return np.uint8 if volume.array.itemsize == 1 or volume.array.max() <= 255 else np.int32


def _header(volume: Volume, stored_type: np.dtype) -> Nifti1Header:
    forms = volume.forms or Forms(volume.affine, SCANNER_CODE, volume.affine, SCANNER_CODE)
    header = Nifti1Header()
    header.set_data_shape(volume.array.shape)
    header.set_data_dtype(stored_type)
    header.set_slope_inter(1, 0)
    header.set_qform(forms.qform, forms.qform_code)
    header.set_sform(forms.sform, forms.sform_code)
    # The forms are in their file's unit, and the affine is in mm.
    mm_per_unit = volume.grid.spacing_mm[0] / np.linalg.norm(header.get_best_affine()[:3, 0])
    header.set_xyzt_units(min(MM_PER_UNIT, key=lambda unit: abs(np.log(MM_PER_UNIT[unit] / mm_per_unit))))
    return header
