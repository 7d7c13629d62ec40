"""Carotids of straight limbs, so that their bends are known: they are the corners."""

import numpy as np

from carotid_tf.imaging.volume import Grid, LabelMap
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.tube import Tube

GENU, LACERUM, ANTERIOR_GENU = (24, -21, -25), (5, -8, -24), (3, 5, -7)
CORNERS_MM = [(18, -17, -70), (20, -19, -45), GENU, LACERUM, (3, -8, -9), ANTERIOR_GENU, (2, 1, 4)]
RIGHT = Centerline(np.array(CORNERS_MM, float)).resampled(0.5).smoothed(5).resampled(0.5)
RADIUS_MM = 2.2


def mask_of(keep=lambda points_mm: True):
    grid = Grid.centred((70, 44, 86), np.eye(3), (0, -8, -32))
    left, right = (Tube.about(RIGHT.points_mm * [x, 1, 1], RADIUS_MM).fill(grid) > 0.5 for x in (-1, 1))
    return LabelMap(((left + 2 * right) * keep(grid.points_mm)).astype(np.uint8), grid.affine)
