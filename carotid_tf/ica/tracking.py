"""Following one artery through a map of probabilities, across the stretches where it fades."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.graph import MCP_Geometric

from carotid_tf.imaging.resample import canonical_grid, resample, values_at
from carotid_tf.imaging.volume import Scan
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.vessel.polyline import arc_length_mm, evenly_spaced
from carotid_tf.vessel.tube import Tube

STEP_MM = 1.0
COARSE_MM = 2.0
REACH_MM = 3.7  # No lumen lies farther from its centerline.
ONWARD = (np.array([0, 0, -1]), np.array([0, 0.5, 1]))  # Down the neck; up and forward to the siphon.
SMOOTH_MM = 1.8
RADIUS_SMOOTH_MM = 6.0


def track_artery(probabilities: Scan, constants: IcaConstants) -> Tube | None:
    """The tube along the likeliest path through the strongest spot, if there is any."""
    path_mm = _likeliest_path(
        resample(probabilities, canonical_grid(probabilities.grid, COARSE_MM)), constants
    )
    if len(path_mm) < 3:
        return None
    centerline_mm = recentre(path_mm, probabilities)
    return Tube.about(centerline_mm, _radius_mm(centerline_mm, probabilities))


def recentre(centerline_mm: np.ndarray, weights: Scan) -> np.ndarray:
    """Move each point sideways to the centroid of the weights round it, keeping the line smooth."""
    voxels = np.argwhere(weights.array > 0.02)
    voxels_mm, mass = weights.grid.to_world(voxels), weights.array[tuple(voxels.T)] ** 2
    for _ in range(4):
        centerline_mm = evenly_spaced(_smooth_line(centerline_mm), STEP_MM)
        distance_mm, nearest = KDTree(centerline_mm).query(voxels_mm, distance_upper_bound=REACH_MM)
        near = np.isfinite(distance_mm)
        sums = np.zeros((len(centerline_mm), 4))
        offsets_mm = voxels_mm[near] - centerline_mm[nearest[near]]
        np.add.at(sums, nearest[near], np.c_[offsets_mm, np.ones(near.sum())] * mass[near, None])
        sums = ndimage.gaussian_filter1d(sums, SMOOTH_MM / STEP_MM, axis=0)
        centerline_mm = centerline_mm + sums[:, :3] / (sums[:, 3:] + 0.1)
    return centerline_mm


def _likeliest_path(coarse: Scan, constants: IcaConstants) -> np.ndarray:
    """From the strongest spot down and up, for as long as the distance gained outweighs the doubt."""
    paths = MCP_Geometric(COARSE_MM * -np.log(0.95 * coarse.array.clip(0.002, 1)) / constants.cost_scale)
    costs, _ = paths.find_costs([_strongest_spot(coarse.array, constants.faintest_end)])
    ends = np.argwhere((coarse.array > constants.faintest_end) & (costs < constants.max_cost))
    if not len(ends):
        return np.empty((0, 3))
    down, up = (
        paths.traceback(ends[np.argmax(COARSE_MM * ends @ onward - costs[tuple(ends.T)])])
        for onward in ONWARD
    )
    return coarse.grid.to_world(down[:0:-1] + up)


def _strongest_spot(probabilities: np.ndarray, faintest: float) -> tuple[np.intp, ...]:
    """A spot counts by the height of its piece, so that a bright lump cannot outdo an artery."""
    pieces, _ = ndimage.label(probabilities > faintest, np.ones((3, 3, 3)))
    heights = np.array([0, *(z.stop - z.start for *_, z in ndimage.find_objects(pieces))])
    strength = ndimage.gaussian_filter(probabilities**2, 2) * heights[pieces]
    return np.unravel_index(strength.argmax(), strength.shape)


def _smooth_line(points_mm: np.ndarray) -> np.ndarray:
    reach = min(4, len(points_mm) - 1)
    extended = np.pad(points_mm, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(extended, 1.0, axis=0)[reach:-reach]


def _radius_mm(centerline_mm: np.ndarray, probabilities: Scan) -> np.ndarray:
    """The radius of each cross-section. A doubtful stretch takes it from its surer neighbours."""
    voxels = np.argwhere(probabilities.array > 0.5)
    distance_mm, nearest = KDTree(centerline_mm).query(probabilities.grid.to_world(voxels))
    counts = np.bincount(nearest[distance_mm < REACH_MM], minlength=len(centerline_mm))
    trust = values_at(probabilities, centerline_mm) ** 8 + 1e-9
    trust[[0, -1]] = 1e-9  # The ends also gather what lies beyond them.
    volume_mm3, length_mm = (
        ndimage.gaussian_filter1d(trust * values, RADIUS_SMOOTH_MM / STEP_MM) + 0.1 * np.mean(trust * values)
        for values in (counts * probabilities.grid.voxel_mm3, np.gradient(arc_length_mm(centerline_mm)))
    )
    return np.sqrt(volume_mm3 / length_mm / np.pi)
