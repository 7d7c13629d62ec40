"""A dynamic FDG study of a given head, whose arterial curve is known exactly."""

from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine
from numpy.random import Generator
from scipy import ndimage

from carotid_tf.imaging.motion import rigid_motion
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.measure.regions import labelled_points_mm
from carotid_tf.phantoms.pet_anatomy import compartments
from carotid_tf.phantoms.pet_kinetics import (
    HALF_LIFE_S,
    STUDY_S,
    arterial_at,
    frame_means,
)
from carotid_tf.phantoms.pet_scanner import FWHM_PER_SIGMA, SOURCE_SHARE, Scanner, rod_fwhm_mm

THIRTY_FRAMES_S = (10,) * 12 + (30,) * 6 + (60,) * 5 + (300,) * 4 + (600,) * 3
SEVENTEEN_FRAMES_S = (10,) * 6 + (30,) * 2 + (60,) * 3 + (300,) + (600,) * 5
BODY_VOXEL_MM = 4
AIR_MM = 8  # Round the head, in the image.
TURN_DEGREES_PER_MM = 0.5  # A head that moves also turns.
SUDDEN_MOVE_BETWEEN_S = (300, 2400)
BLURRING_MM = 0.5  # A frame in which the head moves further than this is the mean of two poses.
SAMPLE_TIMES_S = np.array([1200.0, 2100, 3300])
SAMPLE_NOISE = 0.03


@dataclass(frozen=True)
class Acquisition:
    """The head is set down `shift_mm`, `turn_degrees` and `pitch_degrees` away from its pose in the T1.

    By the end its arteries have moved `motion_mm` more: half in a steady drift and half at one moment.
    The field of view reaches `axial_fov_mm` down from the crown.
    """

    fwhm_mm: float = 5
    shift_mm: float = 3
    turn_degrees: float = 3
    pitch_degrees: float = 0
    motion_mm: float = 0
    axial_fov_mm: float = 180
    voxel_mm: float = 2.0
    frames_s: tuple[int, ...] = THIRTY_FRAMES_S

    @property
    def duration_s(self) -> np.ndarray:
        return np.array(self.frames_s, float)

    @property
    def start_s(self) -> np.ndarray:
        return np.cumsum(self.duration_s) - self.duration_s


@dataclass(frozen=True, eq=False)
class PetPhantom:
    """Frames along the last axis, in Bq/mL. `t1_to_pet` takes a point of the T1 into each frame."""

    acquisition: Acquisition
    frames: np.ndarray
    affine: np.ndarray
    t1_to_pet: np.ndarray
    truth: dict[str, np.ndarray]  # The activity of each compartment.
    samples: np.ndarray  # Of whole blood at `SAMPLE_TIMES_S`, with noise.
    rod_fwhm_mm: float


@dataclass(frozen=True, eq=False)
class _Course:
    """How the head moves during the scan."""

    start: np.ndarray
    turn_rad: np.ndarray
    shift_mm: np.ndarray
    pivot_mm: np.ndarray
    sudden_s: float

    def poses(self, start_s: float, duration_s: float) -> list[np.ndarray]:
        """The matrices from the T1 to the PET that, in equal parts, make up a stretch of time."""
        time_s = start_s + duration_s * (np.arange(8) + 0.5) / 8
        progress = (time_s / STUDY_S + (time_s > self.sudden_s)) / 2
        travel_mm = np.ptp(progress) * np.linalg.norm(self.shift_mm)
        parts = progress.reshape(2 if travel_mm > BLURRING_MM else 1, -1).mean(axis=1)
        return [self.start @ rigid_motion(p * self.turn_rad, p * self.shift_mm, self.pivot_mm) for p in parts]


def simulate_pet(head: Scan, mask: LabelMap, acquisition: Acquisition, seed: int = 0) -> PetPhantom:
    """Fill the head with tissues, arteries and jugular veins, lay it in a scanner, and scan it."""
    random = np.random.default_rng(seed)
    course = _course(random, acquisition, head.grid.centre_mm, labelled_points_mm(mask).mean(axis=0))
    fractions, curves = compartments(head, mask), frame_means(acquisition.duration_s)
    body = _body([fractions[name] for name in ("grey", "white", "muscle")])
    grid = _field_of_view(body, course.start, acquisition)
    at_start = _posed(body, course.start, grid)
    source = canonical_grid(head.grid)
    in_view_mm = apply_affine(np.linalg.solve(course.start, grid.affine), np.argwhere(at_start))
    source = source.crop(source.around(in_view_mm, AIR_MM + acquisition.motion_mm))
    source_fwhm_mm = SOURCE_SHARE * acquisition.fwhm_mm
    maps = np.array([_blurred(fractions[name], source_fwhm_mm, source).ravel() for name in curves])
    reach = int(np.ceil((AIR_MM / 2 + acquisition.motion_mm) / acquisition.voxel_mm))
    support = ndimage.binary_dilation(at_start.any(axis=2), iterations=reach)
    scanner = Scanner(support, at_start, acquisition.fwhm_mm, acquisition.voxel_mm)
    transmission, transmission_pose = scanner.measured, course.start
    frames = np.empty((*grid.shape, len(acquisition.frames_s)), np.float32, order="F")
    t1_to_pet = []
    for frame, activities in enumerate(np.column_stack(list(curves.values())).astype(np.float32)):
        start_s, duration_s = acquisition.start_s[frame], acquisition.duration_s[frame]
        poses = course.poses(start_s, duration_s)
        t1_to_pet.append(np.mean(poses, axis=0))
        in_head = Scan((activities @ maps).reshape(source.shape), source.affine)
        activity = np.mean([_posed(in_head, pose, grid) for pose in poses], axis=0)
        if np.abs(t1_to_pet[-1] - transmission_pose).max() > BLURRING_MM:
            transmission_pose = t1_to_pet[-1]
            transmission = scanner.transmission(_posed(body, transmission_pose, grid))
        exposure_s = duration_s * 0.5 ** ((start_s + duration_s / 2) / HALF_LIFE_S)
        frames[..., frame] = scanner.scan(activity, transmission, exposure_s, random)
    samples = arterial_at(SAMPLE_TIMES_S) * random.normal(1, SAMPLE_NOISE, len(SAMPLE_TIMES_S))
    measured_mm = rod_fwhm_mm(acquisition.fwhm_mm, acquisition.voxel_mm)
    return PetPhantom(acquisition, frames, grid.affine, np.array(t1_to_pet), curves, samples, measured_mm)


def _course(
    random: Generator, acquisition: Acquisition, centre_mm: np.ndarray, arteries_mm: np.ndarray
) -> _Course:
    shift, turn, move, swivel = (vector / np.linalg.norm(vector) for vector in random.normal(size=(4, 3)))
    pitch = rigid_motion(np.radians([acquisition.pitch_degrees, 0, 0]), np.zeros(3), centre_mm)
    offset = rigid_motion(
        turn * np.radians(acquisition.turn_degrees), shift * acquisition.shift_mm, centre_mm
    )
    return _Course(
        start=offset @ pitch,
        turn_rad=swivel * np.radians(TURN_DEGREES_PER_MM * acquisition.motion_mm),
        shift_mm=move * acquisition.motion_mm,
        pivot_mm=arteries_mm,
        sudden_s=random.uniform(*SUDDEN_MOVE_BETWEEN_S),
    )


def _body(tissues: list[Scan]) -> Scan:
    """The head with its bone and cavities filled, which attenuates as water does."""
    soft = tissues[0].with_array(np.sum([tissue.array for tissue in tissues], axis=0))
    coarse = resample(soft, canonical_grid(soft.grid, BODY_VOXEL_MM))
    closed = ndimage.binary_closing(np.pad(coarse.array > 0.3, 3), iterations=2)[3:-3, 3:-3, 3:-3]
    filled = np.stack([ndimage.binary_fill_holes(plane) for plane in np.moveaxis(closed, 2, 0)], axis=2)
    return coarse.with_array(filled.astype(np.float32))


def _field_of_view(body: Scan, t1_to_pet: np.ndarray, acquisition: Acquisition) -> Grid:
    points_mm = apply_affine(t1_to_pet, body.grid.to_world(np.argwhere(body.array)))
    top_mm = points_mm[:, 2].max() + BODY_VOXEL_MM / 2
    points_mm = points_mm[points_mm[:, 2] > top_mm - acquisition.axial_fov_mm]
    air_mm = AIR_MM + acquisition.motion_mm
    low_mm, high_mm = points_mm.min(axis=0) - [air_mm, air_mm, 0], points_mm.max(axis=0) + air_mm
    high_mm[2] = top_mm
    shape = np.ceil((high_mm - low_mm) / acquisition.voxel_mm)
    return Grid.centred(shape, acquisition.voxel_mm * np.eye(3), (low_mm + high_mm) / 2)


def _blurred(fraction: Scan, fwhm_mm: float, source: Grid) -> np.ndarray:
    """On the source grid, so that it has this blur once `_posed` has interpolated it."""
    fraction = fraction.crop(fraction.grid.around(source.corners_mm))
    step_mm = fraction.grid.spacing_mm[0]
    # Voxels add a variance of 1/12 of a step squared, and each linear interpolation 1/6 of the source's.
    interpolations = 1 if np.isclose(step_mm, source.spacing_mm[0]) else 2
    added_mm2 = step_mm**2 / 12 + interpolations * source.spacing_mm[0] ** 2 / 6
    sigma_mm = np.sqrt(max((fwhm_mm / FWHM_PER_SIGMA) ** 2 - added_mm2, 0))
    blurred = ndimage.gaussian_filter(fraction.array, sigma_mm / step_mm, truncate=3.5)
    return resample(fraction.with_array(blurred), source).array


def _posed(volume: Scan, t1_to_pet: np.ndarray, grid: Grid) -> np.ndarray:
    to_volume = np.linalg.solve(t1_to_pet @ volume.affine, grid.affine)
    return ndimage.affine_transform(volume.array, to_volume, output_shape=grid.shape, order=1)
