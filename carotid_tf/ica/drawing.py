"""From tubes to a mask on a scan's own grid."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy import ndimage

from carotid_tf.imaging.resample import values_at
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.vessel.sides import SIDES
from carotid_tf.vessel.tube import Tube

BEYOND_TUBE_MM = 1.0  # Probabilities further out belong to a neighbour, such as the cavernous sinus.


def draw(tubes: Mapping[str, Tube], scan: Scan, lumen: Callable[[Tube, Grid], np.ndarray]) -> LabelMap:
    """Each side's label, in the voxels that `lumen` gives for its tube."""
    labels = np.zeros_like(scan.array, np.uint8)
    for side, tube in tubes.items():
        region = scan.grid.around(tube.points_mm, 2 * tube.radius_mm.max())
        if labels[region].size:
            labels[region][lumen(tube, scan.grid.crop(region))] = SIDES[side]
    return LabelMap(labels, scan.affine, scan.forms)


def inside_tube(tube: Tube, grid: Grid) -> np.ndarray:
    return tube.fill(grid) > 0.5


def blended_with(probabilities: Scan, level: float, tube: Tube, grid: Grid) -> np.ndarray:
    """The largest piece in which the mean of the tube and the probabilities round it is over `level`."""
    filled = tube.fill(grid)
    near = np.argwhere(inside_tube(tube.widened(BEYOND_TUBE_MM), grid))
    filled[tuple(near.T)] += values_at(probabilities, grid.to_world(near))
    pieces, _ = ndimage.label(filled / 2 > level, np.ones((3, 3, 3)))
    return pieces == np.bincount(pieces[pieces > 0], minlength=2)[1:].argmax() + 1
