"""A dynamic PET, on disk or in part in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.nifti import nifti_volumes, open_nifti
from carotid_tf.imaging.read import check_field_of_view, reading
from carotid_tf.imaging.stored import StoredImage
from carotid_tf.imaging.volume import Grid, Scan
from carotid_tf.pet.lumen import FWHM_PER_SIGMA
from carotid_tf.pet.metadata import Metadata, read_metadata

MOST_FRAMES = 1000
WIDEST_MM = 900  # A whole-body scanner reconstructs about 800 mm across.


@dataclass(frozen=True, eq=False)
class Series:
    """Frames along the last axis. `merged_voxels` of the scanner's make one of these, along each axis."""

    frames: np.ndarray
    affine: np.ndarray
    start_s: np.ndarray
    duration_s: np.ndarray
    exposure_s: np.ndarray
    merged_voxels: tuple[int, ...] = (1, 1, 1)

    @property
    def grid(self) -> Grid:
        return Grid(self.frames.shape[:3], self.affine)

    @property
    def middle_s(self) -> np.ndarray:
        return self.start_s + self.duration_s / 2

    @property
    def merging_mm(self) -> np.ndarray:
        """The blur that merging adds to the scanner's, as a FWHM. The two add in squares."""
        return FWHM_PER_SIGMA * self.grid.spacing_mm * np.sqrt((1 - 1 / np.square(self.merged_voxels)) / 12)

    def mean(self, frames: slice = slice(None)) -> Scan:
        """The mean over time, in which a frame counts by its duration."""
        weights = self.duration_s[frames] / self.duration_s[frames].sum()
        return Scan(np.einsum("...t,t", self.frames[..., frames], weights.astype(np.float32)), self.affine)

    def around(self, points_mm: np.ndarray, margin_mm: float) -> Self:
        region = self.grid.around(points_mm, margin_mm)
        return replace(self, frames=self.frames[region].copy(), affine=self.grid.crop(region).affine)


@dataclass(frozen=True, eq=False)
class Part:
    """A block of a grid, whose voxels are merged up to a size."""

    whole: Grid
    region: tuple[slice, ...]
    coarsest_mm: float

    @property
    def factors(self) -> np.ndarray:
        return np.maximum(self.coarsest_mm // self.whole.spacing_mm, 1).astype(int)

    @property
    def grid(self) -> Grid:
        block = self.whole.crop(self.region)
        affine = block.affine @ np.diag([*self.factors, 1])
        affine[:3, 3] = block.to_world((self.factors - 1) / 2)
        return Grid(tuple((block.shape // self.factors).tolist()), affine)

    def of(self, frame: np.ndarray) -> np.ndarray:
        merged = frame[self.region].T
        for axis, (count, factor) in enumerate(zip(self.grid.shape[::-1], self.factors[::-1], strict=True)):
            rows = np.moveaxis(merged, axis, 0)
            summed = np.add.reduce([rows[first : count * factor : factor] for first in range(factor)])
            merged = np.moveaxis(summed, 0, axis)
        return merged.T / np.float32(self.factors.prod())


@dataclass(frozen=True, eq=False)
class StoredSeries:
    """A PET whose header and sidecar have passed their checks, and whose voxels are still on disk.

    A series can be several GB, so it is only ever read a frame at a time.
    """

    path: Path
    grid: Grid
    metadata: Metadata

    def frames(self) -> Iterator[np.ndarray]:
        """Each frame, corrected for decay to TimeZero."""
        with reading(self.path):
            for frame, factor in zip(nifti_volumes(self.path), self.metadata.to_time_zero, strict=True):
                frame[~np.isfinite(frame)] = 0
                frame *= np.float32(factor)
                yield frame

    def survey(self) -> tuple[Scan, np.ndarray]:
        """The mean over time, in which a frame counts by its duration, and the sum of each frame."""
        mean, sums = np.zeros(self.grid.shape, np.float32, order="F"), []
        shares = self.metadata.duration_s / self.metadata.duration_s.sum()
        for frame, share in zip(self.frames(), shares, strict=True):
            sums.append(float(frame.sum()))
            mean += np.multiply(frame, np.float32(share), out=frame)
        return Scan(mean, self.grid.affine), np.array(sums)

    def read(self, parts: list[Part], kept: np.ndarray) -> list[Series]:
        """Several parts of the `kept` frames, in one pass."""
        arrays = [np.empty((*part.grid.shape, kept.sum()), np.float32, order="F") for part in parts]
        frames = (frame for frame, is_kept in zip(self.frames(), kept, strict=True) if is_kept)
        for number, frame in enumerate(frames):
            for array, part in zip(arrays, parts, strict=True):
                array[..., number] = part.of(frame)
        about = self.metadata
        start_s, duration_s, exposure_s = about.start_s[kept], about.duration_s[kept], about.exposure_s[kept]
        return [
            Series(array, part.grid.affine, start_s, duration_s, exposure_s, tuple(part.factors.tolist()))
            for array, part in zip(arrays, parts, strict=True)
        ]


def open_series(path: Path) -> StoredSeries:
    """Check a 4D NIfTI against the frame times in its sidecars."""
    with reading(path):
        image = _open_dynamic(path)
    return StoredSeries(path, image.grid, read_metadata(path, image.volumes))


def _open_dynamic(path: Path) -> StoredImage:
    if not path.name.lower().endswith((".nii", ".nii.gz")):
        raise CarotidError("the PET must be one 4D NIfTI file (.nii or .nii.gz)")
    image = open_nifti(path)
    if image.volumes < 2:
        raise CarotidError("is a static PET, with one frame; an input function needs a dynamic series")
    if image.volumes > MOST_FRAMES:
        raise CarotidError(f"has {image.volumes:,} frames; the limit is {MOST_FRAMES:,}")
    check_field_of_view(image.grid, WIDEST_MM)
    return image
