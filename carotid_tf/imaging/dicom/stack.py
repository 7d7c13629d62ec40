"""A DICOM series as one volume. Every frame is placed by its own tags, whatever its file or its order."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.dicom.files import DicomFile
from carotid_tf.imaging.dicom.frames import Frame
from carotid_tf.imaging.dicom.pixels import stored_pixels
from carotid_tf.imaging.dicom.series import Series
from carotid_tf.imaging.stored import LPS_TO_RAS, UNKNOWN_SIDES, StoredImage

TOLERANCE_VOXELS = 0.15  # Positions rounded to 0.1 mm pass, down to voxels of 0.4 mm.
AXES_TOLERANCE_MM = 1e-3  # A voxel's edge; over 256 voxels it adds up to a quarter of a mm.
GAP_RATIO = 1.5  # Halfway between an even step and one that skips a slice.


@dataclass(frozen=True, eq=False)
class _Slice:
    file: DicomFile
    frame: Frame
    position_mm: np.ndarray
    axes_mm: np.ndarray

    def __str__(self) -> str:
        name = self.file.path.name
        return f"frame {self.frame.index + 1} of {name}" if self.file.frames[1:] else name


def open_series(series: Series) -> StoredImage:
    """The series as one evenly spaced stack, or a refusal that names the slices at fault."""
    slices = _magnitude_slices(series)
    if not all(_alike(one, slices[0]) for one in slices):
        raise CarotidError("the slices of the series differ in size or orientation, as in a localiser")
    if len(slices) == 1:
        raise CarotidError("the series has one slice only")
    normal = np.cross(*slices[0].axes_mm.T)
    normal /= np.linalg.norm(normal)
    slices.sort(key=lambda one: one.position_mm @ normal)
    _check_gaps(slices, np.diff([one.position_mm @ normal for one in slices]))
    shape = (*slices[0].frame.shape, len(slices))
    return StoredImage(shape, LPS_TO_RAS @ _fit_affine(slices), partial(_voxels, slices, shape))


def _magnitude_slices(series: Series) -> list[_Slice]:
    """The slices, less any phase, real and imaginary ones that come with a magnitude image."""
    frames = [(file, frame) for file in series for frame in file.frames]
    slices = []
    for file, frame in [(file, frame) for file, frame in frames if frame.is_magnitude] or frames:
        if frame.position_mm is None or frame.axes_mm is None or not np.cross(*frame.axes_mm.T).any():
            raise CarotidError(f"{file.path.name} has no position, orientation or spacing, {UNKNOWN_SIDES}")
        slices.append(_Slice(file, frame, frame.position_mm, frame.axes_mm))
    return slices


def _alike(one: _Slice, other: _Slice) -> bool:
    same_axes = np.allclose(one.axes_mm, other.axes_mm, rtol=0, atol=AXES_TOLERANCE_MM)
    return same_axes and one.frame.shape == other.frame.shape


def _check_gaps(slices: list[_Slice], gaps_mm: np.ndarray) -> None:
    narrowest, widest = gaps_mm.argmin(), gaps_mm.argmax()
    pixel_mm = np.linalg.norm(slices[0].axes_mm, axis=0).min()
    if gaps_mm[narrowest] < TOLERANCE_VOXELS * pixel_mm:
        raise CarotidError(
            f"{slices[narrowest]} and {slices[narrowest + 1]} lie in the same place: the series is 4D, or "
            "holds copies, and its tags do not single out one of its volumes as the magnitude"
        )
    usual_mm = np.quantile(gaps_mm, 0.5, method="lower")
    if gaps_mm[widest] > GAP_RATIO * usual_mm:
        raise CarotidError(
            f"slices are missing: {slices[widest]} and {slices[widest + 1]} have a gap of "
            f"{gaps_mm[widest]:.3g} mm between them, and others {usual_mm:.3g} mm"
        )


def _fit_affine(slices: list[_Slice]) -> np.ndarray:
    """The even stack nearest to the slices' positions, in LPS. It is sheared if they are."""
    positions_mm, numbers = np.array([one.position_mm for one in slices]), np.arange(len(slices))
    step_mm, origin_mm = np.polyfit(numbers, positions_mm, 1)
    affine = np.eye(4)
    affine[:3] = np.column_stack([slices[0].axes_mm, step_mm, origin_mm])
    errors_mm = positions_mm - origin_mm - np.outer(numbers, step_mm)
    errors_voxels = np.abs(np.linalg.solve(affine[:3, :3], errors_mm.T)).max(axis=0)
    if errors_voxels.max() > TOLERANCE_VOXELS:
        worst = errors_voxels.argmax()
        raise CarotidError(
            f"the slices do not form an even stack: {slices[worst]} lies "
            f"{np.linalg.norm(errors_mm[worst]):.2g} mm from its place"
        )
    return affine


def _voxels(slices: list[_Slice], shape: tuple[int, ...]) -> np.ndarray:
    voxels = np.empty(shape, np.float32, order="F")
    places = {one.frame: place for place, one in enumerate(slices)}
    files = list(dict.fromkeys(one.file for one in slices))
    for file, pixels in zip(files, stored_pixels(files), strict=True):
        for frame in filter(places.__contains__, file.frames):
            voxels[..., places[frame]] = pixels[frame.index].T * frame.slope + frame.intercept
    return voxels
