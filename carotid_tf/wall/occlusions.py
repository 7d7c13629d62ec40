"""Where an artery goes on but its lumen does not: it is occluded, or too tight for the scan to show."""

import numpy as np
from scipy import ndimage

from carotid_tf.measure.wall import Wall
from carotid_tf.vessel.paths import CheapestPaths, cheapest_path

THICKEST_PLAQUE_MM = 10  # About a bulb's width. Wall farther than this from any lumen has none of its own.
LEAST_LUMEN = 1e-3  # So that a path can cross solid wall.


def occlusions_mm(artery: Wall) -> list[np.ndarray]:
    """The RAS point of each place where the lumen vanishes, whether or not it comes back."""
    return [artery.grid.to_world(voxel) for voxel in (*_gaps_ijk(artery), *_dead_ends_ijk(artery))]


def _gaps_ijk(artery: Wall) -> list[np.ndarray]:
    """For each lumen that is cut off from the largest, the middle of the likeliest way between them."""
    pieces, count = ndimage.label(artery.inner > 0.5)
    main = np.bincount(pieces[pieces > 0]).argmax()
    costs = 1 / (artery.inner.clip(0, 1) + LEAST_LUMEN)
    gaps = []
    for piece in sorted(set(range(1, count + 1)) - {main}):
        path = cheapest_path(costs, np.argwhere(pieces == piece), np.argwhere(pieces == main))
        closed = path[pieces[tuple(path.T)] == 0]
        gaps.append(closed[len(closed) // 2] if len(closed) else path[0])  # They may touch at a corner.
    return gaps


def _dead_ends_ijk(artery: Wall) -> list[np.ndarray]:
    """For each stretch of solid artery, the last voxel of lumen before it."""
    steps = np.where(artery.outer > 0.5, 1, np.inf)  # Not straight across to the other branch's lumen.
    paths = CheapestPaths(steps, np.argwhere(artery.inner > 0.5), spacing=artery.grid.spacing_mm)
    distance_mm = np.nan_to_num(paths.totals, posinf=0)
    solid, count = ndimage.label(distance_mm > THICKEST_PLAQUE_MM)
    return [paths.to(tip)[0] for tip in ndimage.maximum_position(distance_mm, solid, range(1, count + 1))]
