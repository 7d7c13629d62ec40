"""What anatomy says of a predicted artery: its wall has no holes, and a dark speck in it is no lumen."""

import numpy as np
from scipy import ndimage

from carotid_tf.measure.wall import Wall
from carotid_tf.recipes.constants import WallConstants

JUST_OUTSIDE = 0.4  # Under one half, so that it is wall, but still the likeliest way for a path.


def tidied(artery: Wall, constants: WallConstants) -> Wall:
    """The artery with its holes and its islands of lumen turned to wall, and a smooth outer surface."""
    pieces = ndimage.label(artery.inner > 0.5)[0]
    volumes_mm3 = np.bincount(pieces.ravel())[1:] * artery.grid.voxel_mm3
    is_island = np.append(False, volumes_mm3 < min(constants.island_mm3, volumes_mm3.max()))
    inner = np.where(is_island[pieces], JUST_OUTSIDE, artery.inner)
    inside = artery.outer > 0.5
    outer = np.maximum(artery.outer, ndimage.binary_fill_holes(inside) & ~inside)
    outer = ndimage.gaussian_filter(outer, constants.smoothing_mm / artery.grid.spacing_mm)
    return Wall(inner, np.maximum(outer, inner), artery.affine)
