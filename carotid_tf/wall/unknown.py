"""Where a centerline does not tell artery from background, so that training must not either."""

import numpy as np
from scipy.spatial import KDTree

from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import Grid, LabelMap
from carotid_tf.vessel.tree import VesselTree

COARSE_MM = 1.2  # The border of the unknown need not be exact.
SHORT_OF_END_MM = 1.2  # A reconstructed surface is least exact at its open end.
ARTERY_REACH_MM = 7  # From a centerline to the outside of a diseased bulb.
CONE_MOUTH_MM = 8  # Wider than the artery, which may turn any way from there.
SIDES_APART_MM = 20  # The two carotids lie farther apart, and one's branches closer.


def unknown_voxels(centerline: VesselTree, grid: Grid) -> np.ndarray:
    """True in a cone beyond each end and, if only one carotid has a centerline, wherever the other may be."""
    coarse = canonical_grid(grid, COARSE_MM)
    points_mm = coarse.points_mm.reshape(-1, 3)
    line_mm = centerline.points_mm
    distance_mm, nearest = KDTree(line_mm).query(points_mm, distance_upper_bound=ARTERY_REACH_MM)
    nearest_mm = line_mm[np.minimum(nearest, len(line_mm) - 1)]
    unknown = np.zeros(len(points_mm), bool)
    for end_mm, direction in centerline.ends:
        ahead_mm = (points_mm - end_mm) @ direction
        aside_mm = np.linalg.norm(np.cross(points_mm - end_mm, direction), axis=1)
        in_cone = (ahead_mm > -SHORT_OF_END_MM) & (aside_mm < CONE_MOUTH_MM + ahead_mm)
        # A longer branch that passes through the cone is still known.
        at_this_end = np.linalg.norm(nearest_mm - end_mm, axis=1) < 2 * SHORT_OF_END_MM
        unknown |= in_cone & (np.isinf(distance_mm) | at_this_end)
    middles_mm = [root.points_mm[:, 0].mean() for root in centerline.roots]
    if np.ptp(middles_mm) < SIDES_APART_MM:
        unknown |= np.abs(points_mm[:, 0] - np.mean(middles_mm)) > SIDES_APART_MM
    known = LabelMap((~unknown).reshape(coarse.shape).astype(np.uint8), coarse.affine)
    return resample(known, grid).array == 0
