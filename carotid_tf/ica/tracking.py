"""Following one artery through a map of probabilities, across the stretches where it fades."""

import numpy as np
from scipy import ndimage

from carotid_tf.imaging.resample import resample, values_at
from carotid_tf.imaging.volume import Scan
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.paths import CheapestPaths
from carotid_tf.vessel.recentre import REACH_MM, STEP_MM, recentred
from carotid_tf.vessel.sections import equal_area_diameter_mm
from carotid_tf.vessel.tube import Tube

COARSE_MM = 2.0  # The path is only a first guess, and is found in an eighth of the voxels.
FEWEST_POINTS = 3  # Fewer have no direction.
ONWARD = (np.array([0, 0, -1]), np.array([0, 0.5, 1]))  # Down the neck; up and forward to the siphon.
LEAST_PROBABILITY = 0.002  # So that a gap can be crossed, at a price.
STEP_DISCOUNT = 0.95  # So that no step is free, and a sure path does not wander.
SPOT_VOXELS = 2  # About a lumen's width, over which the strongest spot is averaged.
RADIUS_SMOOTHING_MM = 6.0  # A carotid's calibre changes slowly, and one section holds few voxels.
TRUST_POWER = 8  # A section of probability 0.9 counts under half as much as a sure one.
MEAN_RADIUS_WEIGHT = 0.1  # Far from any sure section, the radius falls back to the artery's mean.
NO_TRUST = 1e-9


def track_artery(probabilities: Scan, constants: IcaConstants) -> Tube | None:
    """The tube along the likeliest path by the strongest spot, if any. The axes are the head's, in RAS."""
    grid = probabilities.grid
    coarse = resample(probabilities, grid.covered_by(grid.affine[:3, :3] / grid.spacing_mm, COARSE_MM))
    path_mm = _likeliest_path(coarse, constants)
    if len(path_mm) < FEWEST_POINTS:
        return None
    line = recentred(Centerline(path_mm), probabilities)
    return Tube(line, _radius_mm(line, probabilities))


def _likeliest_path(coarse: Scan, constants: IcaConstants) -> np.ndarray:
    """From the strongest spot down and up, for as long as the distance gained outweighs the path's cost."""
    surprise = -np.log(STEP_DISCOUNT * coarse.array.clip(LEAST_PROBABILITY, 1))
    start = _strongest_spot(coarse.array, constants.faintest_end)
    paths = CheapestPaths(COARSE_MM * surprise / constants.cost_scale, [start])
    ends = np.argwhere((coarse.array > constants.faintest_end) & (paths.totals < constants.max_cost))
    if not len(ends):
        return np.empty((0, 3))
    costs = paths.totals[tuple(ends.T)]
    down, up = (paths.to(ends[np.argmax(COARSE_MM * ends @ onward - costs)]) for onward in ONWARD)
    return coarse.grid.to_world(np.vstack([down[:0:-1], up]))


def _strongest_spot(probabilities: np.ndarray, faintest: float) -> tuple[np.intp, ...]:
    """The voxel to start from. It counts by its piece's height, so a bright lump cannot outdo an artery."""
    pieces, _ = ndimage.label(probabilities > faintest, np.ones((3, 3, 3)))
    heights = np.array([0, *(z.stop - z.start for *_, z in ndimage.find_objects(pieces))])
    strength = ndimage.gaussian_filter(probabilities**2, SPOT_VOXELS) * heights[pieces]
    return np.unravel_index(strength.argmax(), strength.shape)


def _radius_mm(line: Centerline, probabilities: Scan) -> np.ndarray:
    """The radius at each point, from the voxels that are nearest to it."""
    distance_mm, nearest = line.nearest(probabilities.grid.to_world(np.argwhere(probabilities.array > 0.5)))
    counts = np.bincount(nearest[distance_mm < REACH_MM], minlength=len(line.points_mm))
    sureness = values_at(probabilities, line.points_mm)
    sureness[[0, -1]] = 0  # The ends also gather what lies beyond them.
    return smooth_radius_mm(counts * probabilities.grid.voxel_mm3, np.gradient(line.along_mm), sureness)


def smooth_radius_mm(volumes_mm3: np.ndarray, lengths_mm: np.ndarray, sureness: np.ndarray) -> np.ndarray:
    """The radius of each slab of an artery. A doubtful stretch takes it from its surer neighbours."""
    trust = sureness**TRUST_POWER + NO_TRUST
    volume_mm3, length_mm = (
        ndimage.gaussian_filter1d(trust * values, RADIUS_SMOOTHING_MM / STEP_MM)
        + MEAN_RADIUS_WEIGHT * np.mean(trust * values)
        for values in (volumes_mm3, lengths_mm)
    )
    return equal_area_diameter_mm(volume_mm3 / length_mm) / 2
