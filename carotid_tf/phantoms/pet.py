"""A dynamic FDG study of a given head, whose arterial curve is known exactly."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal
from skimage.filters import threshold_otsu
from skimage.morphology import ball

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.motion import rigid_motion
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.measure.calibre import Calibre, trace_calibre
from carotid_tf.measure.regions import labelled_points_mm
from carotid_tf.vessel.sides import SIDES
from carotid_tf.vessel.tube import Tube

FRAME_DURATIONS_S = np.repeat([10.0, 30, 60, 300, 600], [12, 6, 5, 4, 3])
TICK_S = 0.25
VOXEL_MM = 2.0
FINE_MM = 0.5
VEIN_RADIUS_MM = 4.0
WALL_MM = 1.5  # Neither vein nor brain comes nearer than this to an artery's lumen.
BLOOD_FRACTION = 0.04
NOISE_BQ_S_PER_ML = 40_000  # A voxel's variance is this times its activity, over the frame's duration.
# K1, k2 and k3 of FDG, a minute.
RATES = {"grey": (0.102, 0.130, 0.062), "white": (0.054, 0.109, 0.045), "muscle": (0.03, 0.2, 0.015)}


@dataclass(frozen=True, eq=False)
class PetPhantom:
    """Frames along the last axis, in Bq/mL. `t1_to_pet` takes a point of the T1 into the PET."""

    frames: np.ndarray
    affine: np.ndarray
    start_s: np.ndarray
    duration_s: np.ndarray
    arterial: np.ndarray
    t1_to_pet: np.ndarray


def simulate_pet(
    head: Scan, mask: LabelMap, fwhm_mm: float, shift_mm: float = 0, turn_degrees: float = 0, seed: int = 0
) -> PetPhantom:
    """Fill the head with tissues, arteries and jugular veins, move it, and blur it as a scanner would."""
    random = np.random.default_rng(seed)
    t1_to_pet = _motion(random, shift_mm, turn_degrees, head.grid.centre_mm)
    extent_mm = np.minimum(np.ptp(head.grid.corners_mm, axis=0), 256)
    grid = Grid.centred(np.ceil(extent_mm / VOXEL_MM), VOXEL_MM * np.eye(3), head.grid.centre_mm)
    seen_from_t1 = Grid(grid.shape, np.linalg.solve(t1_to_pet, grid.affine))
    artery, vein, sheath = _vessels(mask)
    blood = artery.with_array(artery.array + vein.array)
    skull_base_mm = np.median(labelled_points_mm(mask), axis=0)
    fractions = {"artery": artery, "vein": vein, **_tissues(head, blood, sheath, skull_base_mm)}
    curves = _curves()
    maps = np.array([_scanned(fractions[name], fwhm_mm, seen_from_t1) for name in curves])
    frames = np.empty((*grid.shape, len(FRAME_DURATIONS_S)), np.float32, order="F")
    for frame, activities in enumerate(np.array(list(curves.values()), np.float32).T):
        clean = np.tensordot(activities, maps, 1)
        noise = ndimage.gaussian_filter(random.standard_normal(grid.shape, np.float32), 0.6, radius=1)
        spread = np.sqrt(clean * np.float32(NOISE_BQ_S_PER_ML / FRAME_DURATIONS_S[frame]))
        frames[..., frame] = clean + spread * noise / noise.std()
    start_s = np.cumsum(FRAME_DURATIONS_S) - FRAME_DURATIONS_S
    return PetPhantom(frames, grid.affine, start_s, FRAME_DURATIONS_S, curves["artery"], t1_to_pet)


def _motion(
    random: np.random.Generator, shift_mm: float, turn_degrees: float, pivot_mm: np.ndarray
) -> np.ndarray:
    direction, axis = (vector / np.linalg.norm(vector) for vector in random.normal(size=(2, 3)))
    return rigid_motion(axis * np.radians(turn_degrees), direction * shift_mm, pivot_mm)


def _curves() -> dict[str, np.ndarray]:
    """Each compartment's mean over each frame. The bolus has the form of Feng et al. (1993)."""
    time_min = np.arange(TICK_S / 2, FRAME_DURATIONS_S.sum(), TICK_S) / 60

    def convolved(curve: np.ndarray, response_per_min: np.ndarray) -> np.ndarray:
        return np.maximum(signal.fftconvolve(curve, response_per_min)[: len(curve)] * TICK_S / 60, 0)

    since = np.maximum(time_min - 0.25, 0)
    bolus = (851 * since - 42.7) * np.exp(-4.13 * since)
    artery = 500 * np.maximum(bolus + 21.9 * np.exp(-0.119 * since) + 20.8 * np.exp(-0.0104 * since), 0)
    curves = {"artery": artery, "vein": convolved(artery, time_min / 0.1**2 * np.exp(-time_min / 0.1))}
    for name, (k1, k2, k3) in RATES.items():
        uptake = convolved(artery, k1 * (k3 + k2 * np.exp(-(k2 + k3) * time_min)) / (k2 + k3))
        curves[name] = (1 - BLOOD_FRACTION) * uptake + BLOOD_FRACTION * artery
    ticks = np.rint(FRAME_DURATIONS_S / TICK_S).astype(int)
    return {name: np.add.reduceat(curve, np.cumsum(ticks) - ticks) / ticks for name, curve in curves.items()}


def _vessels(mask: LabelMap) -> tuple[Scan, Scan, LabelMap]:
    """The arteries, carried on past the mask's ends; a vein beside each; the arteries with their walls."""
    lines = [line for label in SIDES.values() if (line := trace_calibre(mask, label))]
    if not lines:
        raise CarotidError("the mask holds no artery to simulate")
    middle_mm = np.mean([line.centerline.points_mm.mean(axis=0) for line in lines], axis=0)
    onward, veins = zip(*(_unmasked_vessels(line, middle_mm) for line in lines), strict=True)
    arteries = [tube for pair in onward for tube in pair]
    points_mm = np.vstack(
        [line.centerline.points_mm for line in lines] + [tube.points_mm for tube in (*arteries, *veins)]
    )
    fine = canonical_grid(mask.grid, FINE_MM)
    fine = fine.crop(fine.around(points_mm, 15))
    masked = np.isin(resample(mask, fine).array, list(SIDES.values()))
    artery = np.max([masked, *(tube.fill(fine, FINE_MM) for tube in arteries)], axis=0)
    sheath = ndimage.binary_dilation(artery > 0.5, ball(round(WALL_MM / FINE_MM)))
    vein = np.max([tube.fill(fine, FINE_MM) for tube in veins], axis=0) * ~sheath
    return Scan(artery, fine.affine), Scan(vein, fine.affine), LabelMap(sheath, fine.affine)


def _unmasked_vessels(calibre: Calibre, middle_mm: np.ndarray) -> tuple[list[Tube], Tube]:
    line, radius_mm = calibre.centerline, np.nanmedian(calibre.diameter_mm) / 2
    above_mm = _bend(line.points_mm[-1], line.tangents[-1], np.array([0, -0.6, 0.8]), 15)
    below_mm = _bend(line.points_mm[0], -line.tangents[0], np.array([0, 0, -1]), 50)
    onward = [
        Tube.about(above_mm, 0.8 * radius_mm),
        Tube.about(below_mm, radius_mm),
    ]
    neck_mm = np.vstack([line.points_mm[line.along_mm < 0.4 * line.length_mm][::-1], below_mm])
    outwards_and_back = np.array([0.7 * np.sign(neck_mm[-1, 0] - middle_mm[0]), -0.7, 0])
    vein_mm = neck_mm + outwards_and_back * (radius_mm + WALL_MM + VEIN_RADIUS_MM)
    return onward, Tube.about(vein_mm, VEIN_RADIUS_MM)


def _bend(start_mm: np.ndarray, first: np.ndarray, last: np.ndarray, length_mm: int) -> np.ndarray:
    """A path in steps of 1 mm that sets out in one direction and turns to another."""
    steps = last + np.exp(-np.arange(length_mm) / 8)[:, None] * (first - last)
    steps /= np.linalg.norm(steps, axis=1, keepdims=True)
    return start_mm + np.cumsum(steps, axis=0) - steps[0]


def _tissues(head: Scan, blood: Scan, sheath: LabelMap, skull_base_mm: np.ndarray) -> dict[str, Scan]:
    """Rough classes from the T1's brightness. Dark voxels are air, bone or fluid, and take up nothing."""
    grid = canonical_grid(head.grid)
    t1 = resample(head, grid).array
    coarse = t1[::2, ::2, ::2]
    brain = _brain(coarse, lowest_slice=max(round(grid.to_voxel(skull_base_mm)[2] / 2), 0))
    grey_level, white_level = np.percentile(coarse[brain], [30, 80])
    brain = brain.repeat(2, 0).repeat(2, 1).repeat(2, 2)[tuple(map(slice, t1.shape))]
    soft = np.clip((t1 / np.float32(grey_level) - 0.4) / 0.3, 0, 1)
    region = grid.around(blood.grid.corners_mm)
    soft[region] *= 1 - resample(blood, grid.crop(region)).array
    brain[region] &= ~resample(sheath, grid.crop(region)).array
    white = brain & (t1 > (grey_level + white_level) / 2)
    classes = {"grey": brain & ~white, "white": white, "muscle": ~brain}
    return {name: Scan(soft * inside, grid.affine) for name, inside in classes.items()}


def _brain(t1: np.ndarray, lowest_slice: int) -> np.ndarray:
    """At 2 mm: the largest thick, bright body above the neck, grown back to its surface."""
    bright = t1 > threshold_otsu(np.minimum(t1, np.percentile(t1, 99)))
    depth = ndimage.distance_transform_cdt(bright, "taxicab")
    depth[..., :lowest_slice] = 0
    cores, _ = ndimage.label(depth > min(4, depth.max() - 1))
    core = cores == np.bincount(cores[cores > 0]).argmax()
    return ndimage.binary_dilation(core, iterations=7, mask=bright)


def _scanned(fraction: Scan, fwhm_mm: float, grid: Grid) -> np.ndarray:
    """Blurred by the scanner and by the width of a PET voxel, then read off at the voxels' centres."""
    step_mm = fraction.grid.spacing_mm[0]
    # The fine voxels and the interpolation between them add a variance of 1/12 and 1/6 of a step squared.
    variance_mm2 = fwhm_mm**2 / (8 * np.log(2)) + VOXEL_MM**2 / 12 - step_mm**2 / 4
    blurred = ndimage.gaussian_filter(fraction.array, np.sqrt(variance_mm2) / step_mm, truncate=3.5)
    to_fine = np.linalg.solve(fraction.affine, grid.affine)
    return ndimage.affine_transform(blurred, to_fine, output_shape=grid.shape, order=1)
