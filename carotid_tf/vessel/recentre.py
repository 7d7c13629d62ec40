"""Moving a centerline to the middle of what lies round it."""

import numpy as np
from scipy import ndimage

from carotid_tf.imaging.volume import Scan
from carotid_tf.vessel.centerline import Centerline

STEP_MM = 1.0
REACH_MM = 3.7  # No carotid's lumen lies farther from its centerline.
FAINTEST_WEIGHT = 0.02  # Fainter voxels are many, and their squares pull nothing.
PASSES = 4  # The line has settled by then.
SMOOTHING_MM = 1.8  # Less than the siphon's radius, or its bend would be cut.
EMPTY_SECTION_MASS = 0.1  # Where there is nothing to follow, the line stays where it is.
END_POINTS = 4  # As far as a Gaussian of one point reaches.


def recentred(line: Centerline, weights: Scan) -> Centerline:
    """The smooth line through the centroids of the squared weights, with points about `STEP_MM` apart."""
    voxels = np.argwhere(weights.array > FAINTEST_WEIGHT)
    voxels_mm, mass = weights.grid.to_world(voxels), weights.array[tuple(voxels.T)] ** 2
    for _ in range(PASSES):
        line = _smoothed_keeping_ends(line).resampled(STEP_MM)
        distance_mm, nearest = line.nearest(voxels_mm)
        masses, moments_mm = (
            ndimage.gaussian_filter1d(sums, SMOOTHING_MM / STEP_MM, axis=0)
            for sums in section_moments(line, voxels_mm, nearest, mass * (distance_mm < REACH_MM))
        )
        line = Centerline(line.points_mm + moments_mm / masses[:, None])
    return line


def section_moments(
    line: Centerline, samples_mm: np.ndarray, nearest: np.ndarray, mass: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mass of the samples `nearest` to each point, and their moment about that point."""
    count, offsets_mm = len(line.points_mm), samples_mm - line.points_mm[nearest]
    moments_mm = np.transpose([np.bincount(nearest, mass * axis, count) for axis in offsets_mm.T])
    return np.bincount(nearest, mass, count) + EMPTY_SECTION_MASS, moments_mm


def _smoothed_keeping_ends(line: Centerline) -> Centerline:
    reach = min(END_POINTS, len(line.points_mm) - 1)
    extended_mm = np.pad(line.points_mm, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return Centerline(Centerline(extended_mm).smoothed(1).points_mm[reach:-reach])
