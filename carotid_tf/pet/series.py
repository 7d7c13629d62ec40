"""A dynamic PET and its BIDS sidecar."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from carotid_tf.errors import CarotidError, Problems
from carotid_tf.imaging.nifti import nifti_volumes, open_nifti
from carotid_tf.imaging.read import check_field_of_view, reading
from carotid_tf.imaging.stored import StoredImage
from carotid_tf.imaging.volume import Grid, Scan
from carotid_tf.outputs.sidecars import read_sidecar, sidecar_path

# Converters round times to whole seconds.
OVERLAP_TOLERANCE_S = 1.0
LONGEST_STUDY_S = 24 * 3600
MOST_FRAMES = 1000
WIDEST_MM = 900  # A whole-body scanner reconstructs about 800 mm across.
COARSEST_MM = 2.5  # Smaller voxels are merged up to this size, which no scanner resolves.


@dataclass(frozen=True, eq=False)
class Series:
    """Frames along the last axis."""

    frames: np.ndarray
    affine: np.ndarray
    start_s: np.ndarray
    duration_s: np.ndarray
    units: str

    @property
    def grid(self) -> Grid:
        return Grid(self.frames.shape[:3], self.affine)

    @property
    def middle_s(self) -> np.ndarray:
        return self.start_s + self.duration_s / 2

    def mean(self, frames: slice = slice(None)) -> Scan:
        """The mean over time, in which a frame counts by its duration."""
        weights = self.duration_s[frames] / self.duration_s[frames].sum()
        return Scan(np.einsum("...t,t", self.frames[..., frames], weights.astype(np.float32)), self.affine)

    def around(self, points_mm: np.ndarray, margin_mm: float) -> Self:
        region = self.grid.around(points_mm, margin_mm)
        return replace(self, frames=self.frames[region].copy(), affine=self.grid.crop(region).affine)


@dataclass(frozen=True, eq=False)
class StoredSeries:
    """A PET whose header and sidecar have passed their checks, and whose voxels are still on disk.

    A series can be several GB, so it is only ever read a frame at a time.
    """

    path: Path
    grid: Grid
    start_s: np.ndarray
    duration_s: np.ndarray
    sidecar: dict[str, Any]

    def mean(self) -> Scan:
        """The mean over time, in which a frame counts by its duration."""
        mean = np.zeros(self.grid.shape, np.float32, order="F")
        for frame, share in zip(self._frames(), self.duration_s / self.duration_s.sum(), strict=True):
            mean += frame * np.float32(share)
        return Scan(mean, self.grid.affine)

    def around(self, points_mm: np.ndarray, margin_mm: float) -> Series:
        """The part round the points, with small voxels merged. It is empty if the points lie outside."""
        region = self.grid.around(points_mm, margin_mm)
        part = self.grid.crop(region)
        factors = np.maximum(COARSEST_MM // part.spacing_mm, 1).astype(int)
        counts = part.shape // factors
        whole_blocks, blocks = tuple(map(slice, counts * factors)), np.transpose([counts, factors]).ravel()
        frames = [
            frame[region][whole_blocks].reshape(blocks).mean(axis=(1, 3, 5)) for frame in self._frames()
        ]
        affine = part.affine @ np.diag([*factors, 1])
        affine[:3, 3] = part.to_world((factors - 1) / 2)
        return Series(np.stack(frames, 3), affine, self.start_s, self.duration_s, self.sidecar["Units"])

    def _frames(self) -> Iterator[np.ndarray]:
        with reading(self.path):
            for frame in nifti_volumes(self.path):
                frame[~np.isfinite(frame)] = 0
                yield frame


def open_series(path: Path) -> StoredSeries:
    """Check a 4D NIfTI against the frame times in the JSON beside it."""
    with reading(path):
        image = _open_dynamic(path)
    if not sidecar_path(path).exists():
        raise CarotidError(
            f"{path}: its frame times are missing: there is no {sidecar_path(path).name} beside it"
        )
    sidecar = read_sidecar(path)
    problems = Problems()
    times_s = []
    for key in ("FrameTimesStart", "FrameDuration"):
        with problems.gather(str(sidecar_path(path))):
            times_s.append(_times_s(sidecar, key, image.volumes))
    with problems.gather(str(sidecar_path(path))):
        if len(times_s) == 2:
            _check_order(*times_s)
    with problems.gather(str(sidecar_path(path))):
        if not isinstance(sidecar.get("Units"), str):
            raise CarotidError('has no Units, such as "Bq/mL"')
    problems.raise_any()
    return StoredSeries(path, image.grid, times_s[0], times_s[1], sidecar)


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


def _times_s(sidecar: dict[str, Any], key: str, frames: int) -> np.ndarray:
    if key not in sidecar:
        raise CarotidError(f"has no {key}, so the frame times are unknown")
    try:
        times_s = np.array(sidecar[key], float).ravel()
    except (TypeError, ValueError) as error:
        raise CarotidError(f"{key} is not a list of numbers") from error
    if len(times_s) != frames:
        raise CarotidError(f"{key} has {len(times_s)} values, but the image has {frames} frames")
    if not (np.abs(times_s) < LONGEST_STUDY_S).all():
        raise CarotidError(f"{key} must be in seconds, each a number below {LONGEST_STUDY_S}")
    return times_s


def _check_order(start_s: np.ndarray, duration_s: np.ndarray) -> None:
    if duration_s.min() <= 0:
        raise CarotidError(f"FrameDuration must be positive, but frame {duration_s.argmin() + 1}'s is not")
    step_s = np.diff(start_s)
    overlapping = np.flatnonzero((step_s <= 0) | (duration_s[:-1] - step_s > OVERLAP_TOLERANCE_S))
    if len(overlapping):
        raise CarotidError(
            f"frame {overlapping[0] + 2} starts before frame {overlapping[0] + 1} ends: "
            "FrameTimesStart and FrameDuration do not match"
        )
