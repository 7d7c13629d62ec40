"""A head for perivascular spaces to be set into: a made-up one, or a real T1w."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.imaging.white_matter import find_white_matter
from carotid_tf.phantoms.paint import blobs, paint, with_noise
from carotid_tf.vessel.tube import ramp

BRAIN_SHAPE = np.array([0.8, 1.0, 0.75])  # Width, length and height.
CORTEX_MM, GYRUS_MM = 3.0, 13.0
FLUID, GREY, DEEP_GREY, BONE, FAT = 0.25, 0.62, 0.8, 0.1, 1.6  # In T1w, where white matter is 1.
WHITE_LABELS, PUTAMEN_LABELS = (2, 41), (12, 51)  # FreeSurfer's, left and right.


@dataclass(frozen=True, eq=False)
class Anatomy:
    t1: Scan
    mask: LabelMap  # Where spaces may lie.
    brain: np.ndarray
    white_level: np.ndarray  # How bright white matter is, or would be, at each voxel.


def real_anatomy(t1: Scan) -> Anatomy:
    white = find_white_matter(t1)
    share, brain, level = (
        resample(part, t1.grid).array for part in (white.share, white.hull(8), white.level)
    )
    return Anatomy(t1, LabelMap((share > 0.5).astype(np.uint8), t1.affine, t1.forms), brain > 0.5, level)


def synthetic_anatomy(rng: Generator, length_mm: float) -> Anatomy:
    """At 1 mm: a folded cortex, white matter, putamina and ventricles, in a skull and a scalp."""
    radii_mm = BRAIN_SHAPE * length_mm / 2 * rng.uniform(0.95, 1.05, 3)
    grid = Grid.centred(np.ceil(2 * radii_mm + 28), np.eye(3))
    x, y, z = np.ix_(*(np.arange(size, dtype=np.float32) - (size - 1) / 2 for size in grid.shape))

    def depth_mm(centre: list[float], radii: list[float]) -> np.ndarray:
        """About how far inside an ellipsoid, or its mirror image, measured in the brain's radii."""
        offsets = zip(
            (np.abs(x), y, z), (centre * radii_mm).tolist(), (radii * radii_mm).tolist(), strict=True
        )
        reach = np.sqrt(sum(np.square((axis - middle) / radius) for axis, middle, radius in offsets))
        return (1 - reach) * float(np.mean(radii * radii_mm))

    brain_mm = depth_mm([0, 0, 0], [1, 1, 1])
    folds_mm = np.minimum(_distance_to_folds_mm(rng, grid), np.abs(x) + 0.3)
    below_surface_mm = np.minimum(
        brain_mm, np.hypot(folds_mm, np.maximum(brain_mm - length_mm / 10, 0)) - 0.6
    )
    putamen_mm = depth_mm([0.35, 0.05, -0.2], [0.12, 0.25, 0.18])
    ventricle_mm = depth_mm([0.14, 0, 0.1], [0.1, 0.38, 0.14])
    image = np.zeros(grid.shape, np.float32)
    for inside_mm, brightness in (
        (brain_mm + 12, FAT),
        (brain_mm + 7, BONE),
        (brain_mm + 2, FLUID),
        (below_surface_mm, GREY),
        (below_surface_mm - CORTEX_MM, 1.0),
        (putamen_mm, DEEP_GREY),
        (ventricle_mm, FLUID),
    ):
        paint(image, ramp(inside_mm, 1), brightness)
    labels = np.where(putamen_mm > 0, np.where(x < 0, *PUTAMEN_LABELS), np.where(x < 0, *WHITE_LABELS))
    labels *= (below_surface_mm > CORTEX_MM) & (ventricle_mm < -1)
    level = 400 * np.exp(0.07 * blobs(rng, grid, 70))
    t1 = with_noise(rng, ndimage.gaussian_filter(image, 0.4) * level, 400 * rng.uniform(0.025, 0.05))
    return Anatomy(
        Scan(t1, grid.affine), LabelMap(labels.astype(np.uint8), grid.affine), brain_mm > -2, level
    )


def _distance_to_folds_mm(rng: Generator, grid: Grid) -> np.ndarray:
    """Sulci are the sheets where a smooth random field crosses zero."""
    field = blobs(rng, grid, GYRUS_MM)
    slope = np.sqrt(sum(map(np.square, np.gradient(field))))
    return np.abs(field) / np.maximum(slope, 1e-6)
