"""Where a head takes up tracer: its arteries, a vein beside each, and tissues told apart by the T1."""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import ball

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.measure.calibre import Calibre, trace_calibre
from carotid_tf.measure.regions import labelled_points_mm
from carotid_tf.vessel.sides import SIDES
from carotid_tf.vessel.tube import Tube

FINE_MM = 0.5
VEIN_RADIUS_MM = 4.0
WALL_MM = 1.5  # Neither vein nor brain comes nearer than this to an artery's lumen.


def compartments(head: Scan, mask: LabelMap) -> dict[str, Scan]:
    """The share of each voxel that is artery, vein, grey matter, white matter and muscle."""
    artery, vein, sheath = _vessels(mask)
    blood = artery.with_array(artery.array + vein.array)
    skull_base_mm = np.median(labelled_points_mm(mask), axis=0)
    return {"artery": artery, "vein": vein, **_tissues(head, blood, sheath, skull_base_mm)}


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
    fine = fine.crop(fine.around(points_mm, 13))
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
