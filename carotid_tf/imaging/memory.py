"""Images that are already in memory, offered as a file's are, so that they pass the same checks."""

import zlib
from functools import partial
from typing import Any

import numpy as np
from nibabel import AnalyzeImage, Nifti1Pair
from nibabel.spatialimages import SpatialImage

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.nifti import nifti_geometry
from carotid_tf.imaging.stored import NOT_ONE_NUMBER, UNKNOWN_SIDES, StoredImage
from carotid_tf.imaging.volume import Forms, Volume


def open_in_memory(image: SpatialImage | Volume) -> StoredImage:
    """The image's geometry now, and a copy of its voxels on demand."""
    if isinstance(image, Volume):
        return _stored(np.asarray(image.array), image.affine, image.forms)
    if isinstance(image, Nifti1Pair):  # Any NIfTI.
        # A new image has a header of its own, brought into line with the affine as saving would.
        header = type(image)(image.dataobj, image.affine, image.header).header
        return _stored(image.dataobj, *nifti_geometry(header))
    if isinstance(image, AnalyzeImage):  # nibabel makes up its affine.
        raise CarotidError(f"is an Analyze image, which has no orientation, {UNKNOWN_SIDES}")
    if isinstance(image, SpatialImage):
        return _stored(image.dataobj, image.affine)
    raise CarotidError("is not a path, a nibabel image, a Scan or a LabelMap; an array needs its affine")


def _stored(voxels: Any, affine: np.ndarray | None, forms: Forms | None = None) -> StoredImage:
    if affine is None:
        raise CarotidError("has no affine, so left and right are unknown")
    if np.shape(affine) != (4, 4) or not np.allclose(np.asarray(affine)[3], (0, 0, 0, 1)):
        raise CarotidError("its affine must be a 4 x 4 matrix whose last row is 0, 0, 0, 1")
    return StoredImage(tuple(map(int, voxels.shape)), np.array(affine, float), partial(_copy, voxels), forms)


def _copy(voxels: Any) -> np.ndarray:
    try:
        array = np.asarray(voxels)  # nibabel reads a loaded image's file only now.
    except (EOFError, zlib.error) as error:
        raise CarotidError(f"is truncated or damaged: {error}") from error
    if array.dtype.kind not in "biuf":
        raise CarotidError(NOT_ONE_NUMBER)
    return array.astype(np.float32)
