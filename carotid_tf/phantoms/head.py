"""A cartoon T1 head with two carotids, their look-alikes and the landmarks round them.

The origin lies between the arteries, at the height of the skull base.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicSpline

from carotid_tf.annotations.boxes import boxes_around
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.phantoms.paint import blobs, paint, with_noise
from carotid_tf.vessel.sides import LEFT, NOT_SCORED, RIGHT
from carotid_tf.vessel.tube import Tube, ramp

SHAPE, CENTRE_MM = (152, 184, 160), (0, -8, 22)
# Right-sided courses, from the neck up.
CAROTID_MM = [
    *[(25, -4, -70), (26, -6, -45), (27, -8, -30), (28, -11, -14), (26, -10, -5), (18, -2, -2)],
    *[(11, 3, 3), (11, 2, 12), (12, 9, 16), (13, 16, 20), (12, 14, 27)],
]
JUGULAR_MM = [(38, -10, -70), (37, -14, -40), (34, -21, -15), (36, -26, -3)]
VERTEBRAL_MM = [(15, -20, -70), (19, -22, -45), (22, -28, -28), (6, -24, -10), (1, -14, 8)]
LOWEST_TRACED_MM = -32
# Ellipsoids, each also mirrored, in the order of painting: centre, half-axes and signal.
TISSUES = [
    ((0, -12, 38), (72, 85, 60), 0.85),  # Scalp.
    ((0, -14, -40), (58, 58, 110), 0.85),  # The neck's fat.
    ((0, -14, -40), (54, 54, 106), 0.33),  # Its muscle.
    ((0, 42, -12), (48, 38, 48), 0.36),  # Face.
    ((0, -12, 39), (67, 80, 54), 0.08),  # Skull.
    ((0, -13, 42), (62, 75, 46), 0.36),  # Cortex.
    ((0, -13, 48), (52, 64, 34), 0.55),  # White matter.
    ((36, 10, 17), (19, 28, 15), 0.42),  # Temporal lobe.
    ((20, -54, 2), (28, 26, 20), 0.44),  # Cerebellum.
    ((34, -12, -1), (22, 13, 9), 0.06),  # Petrous bone.
    ((0, -28, -25), (10, 10, 62), 0.52),  # Brainstem.
    ((10, -10, 52), (6, 26, 8), 0.12),  # Ventricle.
    ((0, 24, 6), (9, 14, 10), 0.02),  # Sphenoid sinus.
    ((0, 12, -36), (12, 9, 24), 0.02),  # Pharynx.
    ((25, 6, -26), (7, 8, 14), 0.8),  # The fat beside it.
    ((29, 52, 20), (15, 20, 14), 0.8),  # Orbit.
    ((30, 60, 20), (11, 11, 11), 0.15),  # Eye.
]


@dataclass(frozen=True)
class HeadPhantom:
    scan: Scan
    truth: LabelMap  # Below the lowest box the arteries go on, and are not scored.
    boxes: LabelMap


def simulate_head(seed: int) -> HeadPhantom:
    rng = np.random.default_rng(seed)
    grid = Grid.centred(SHAPE, np.eye(3), CENTRE_MM + rng.uniform(-3, 3, 3))
    image, labels = _tissues(rng, grid), np.zeros(SHAPE, np.uint8)
    blood = rng.uniform(0.65, 0.95)
    for side, mirror in ((LEFT, [-1, 1, 1]), (RIGHT, [1, 1, 1])):
        for course_mm, radius_mm, signal in ((JUGULAR_MM, 4, 0.25), (VERTEBRAL_MM, 1.5, blood)):
            paint(image, _vessel(rng, np.multiply(course_mm, mirror), radius_mm).fill(grid), signal)
        artery = _vessel(rng, np.multiply(CAROTID_MM, mirror), rng.uniform(2.1, 2.6))
        paint(image, artery.widened(1).fill(grid), 0.15)
        paint(image, lumen := artery.fill(grid), blood)
        labels[lumen > 0.5] = side
    below = np.s_[..., : round(grid.to_voxel((0, 0, LOWEST_TRACED_MM))[2])]
    labels[below] = 0
    boxes = boxes_around(LabelMap(labels, grid.affine), margin_mm=rng.integers(1, 3).item())
    labels[below] = NOT_SCORED
    scan = Scan(np.rint(250 * with_noise(rng, image, rng.uniform(0.01, 0.03))), grid.affine)
    return HeadPhantom(scan, LabelMap(labels, grid.affine), boxes)


def _tissues(rng: Generator, grid: Grid) -> np.ndarray:
    image = np.zeros(grid.shape, np.float32)
    for centre_mm, half_axes_mm, signal in TISSUES:
        centre, half_axes = rng.normal(centre_mm, (0, 1, 1)), half_axes_mm * rng.uniform(0.97, 1.03, 3)
        for middle in [centre, centre * [-1, 1, 1]] if centre[0] else [centre]:
            region = grid.around([middle - half_axes, middle + half_axes], 1)
            axes = zip(np.ogrid[region], grid.to_voxel(middle), half_axes, strict=True)
            reach = np.sqrt(sum(np.square((axis - at) / half, dtype=np.float32) for axis, at, half in axes))
            paint(image[region], ramp((1 - reach) * half_axes.min(), 1), signal)
    return image * (1 + 0.1 * blobs(rng, grid, 5))


def _vessel(rng: Generator, course_mm: np.ndarray, radius_mm: float) -> Tube:
    knots_mm = rng.normal(course_mm, 1.2)
    centerline_mm = CubicSpline(np.linspace(0, 1, len(knots_mm)), knots_mm)(np.linspace(0, 1, 150))
    return Tube.about(centerline_mm, radius_mm)
