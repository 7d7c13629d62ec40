"""A small head with a brain and two winding arteries."""

import numpy as np
from scipy import ndimage

from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.vessel.tube import Tube


def small_head():
    grid = Grid.centred([100, 96, 116], np.eye(3))
    x, y, z = np.ogrid[-49.5:50, -47.5:48, -57.5:58]
    folds = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=grid.shape), 3) > 0
    inside = (x / 46) ** 2 + (y / 42) ** 2 + (z / 56) ** 4 < 1
    cranium = (x / 36) ** 2 + (y / 30) ** 2 + ((z - 28) / 22) ** 2
    t1 = inside * np.select(
        [cranium < 1, cranium < 1.3], [np.where(folds, 130, 90), 5], np.where(folds, 55, 20)
    )
    height_mm = np.linspace(-40, 2, 30)
    labels = np.zeros(grid.shape, np.uint8)
    for label, side in ((1, -1), (2, 1)):
        line_mm = np.column_stack(
            [side * (18 - 6 * np.tanh(height_mm / 8 + 2)), 4 * np.sin(height_mm / 9), height_mm]
        )
        labels[Tube.about(line_mm, 2.5).fill(grid) > 0.5] = label
    return Scan(t1.astype(np.float32), grid.affine), LabelMap(labels, grid.affine)
