"""What anatomy says of a predicted artery: its wall has no holes, and its lumen is one channel."""

import numpy as np
from scipy import ndimage
from skimage.graph import MCP_Geometric

from carotid_tf.measure.wall import Wall
from carotid_tf.recipes.constants import WallConstants
from carotid_tf.vessel.polyline import arc_length_mm
from carotid_tf.vessel.tube import Tube

LONGEST_GAP_MM = 10
CHANNEL_RADIUS_MM = 0.5


def tidied(artery: Wall, constants: WallConstants) -> Wall:
    spacing_mm = artery.grid.spacing_mm[0]
    pieces = ndimage.label(artery.inner > 0.5)[0]
    volumes_mm3 = np.bincount(pieces.ravel())[1:] * artery.grid.voxel_mm3
    main, *others = np.argsort(-volumes_mm3) + 1
    inner = artery.inner.copy()
    for piece in others:
        if volumes_mm3[piece - 1] < constants.island_mm3:
            inner[pieces == piece] = 0.4
        else:
            inner = np.maximum(inner, _channel(artery, pieces == main, pieces == piece))
    inside = artery.outer > 0.5
    outer = np.maximum(artery.outer, ndimage.binary_fill_holes(inside) & ~inside)
    return Wall(
        inner,
        np.maximum(ndimage.gaussian_filter(outer, constants.smoothing_mm / spacing_mm), inner),
        artery.affine,
    )


def _channel(artery: Wall, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Blood on both sides of a narrowing must pass through it: by the way that is most like lumen."""
    paths = MCP_Geometric(np.where(artery.outer > 0.5, 1 / (artery.inner + 1e-3), np.inf))
    costs = np.where(end, paths.find_costs(np.argwhere(start))[0], np.inf)
    if np.isfinite(costs.min()):
        line_mm = artery.grid.to_world(paths.traceback(np.unravel_index(costs.argmin(), costs.shape)))
        if arc_length_mm(line_mm)[-1] <= LONGEST_GAP_MM:
            return Tube.about(line_mm, CHANNEL_RADIUS_MM).fill(artery.grid)
    return np.zeros_like(artery.inner)
