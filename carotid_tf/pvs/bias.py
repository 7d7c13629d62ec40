"""Bias correction: brightness relative to the tissue around, alike for any scanner and for T1w/T2w.

`xp` is NumPy or `keras.ops`, so that the exported graph runs this same code.
"""

from typing import Any

import numpy as np

from carotid_tf.imaging.intensity import grey_range
from carotid_tf.recipes.constants import PvsConstants


def bias_corrected(volume: Any, constants: PvsConstants, xp: Any = np) -> Any:
    """From 0 to 1, with white matter at about 0.5."""
    step, reach = constants.level_step_voxels, constants.level_reach_steps
    white = xp.maximum(grey_range(volume, xp)[1], 1e-30)
    coarse = xp.clip(volume[::step, ::step, ::step] / white, 0, 1)
    sizes = xp.shape(coarse)
    # A mean weighted by brightness itself follows the white matter, and ignores air and fluid.
    squares, total = (_spread(part, sizes, 1, reach, xp) for part in (xp.square(coarse), coarse))
    overall = (xp.sum(xp.square(coarse)) + 1e-6) / (xp.sum(coarse) + 1e-6)
    level = xp.maximum(squares / (total + 1e-6), constants.lowest_level * overall)
    return xp.clip(volume * _spread(0.5 / (level * white), xp.shape(volume), step, 1, xp), 0, 1)


def _spread(coarse: Any, sizes: Any, zoom: int, reach: int, xp: Any) -> Any:
    """Means under a tent `reach` coarse voxels wide each way, on a grid `zoom` times as fine."""
    for axis in range(3):
        sources = xp.arange(xp.shape(coarse)[0], dtype="float32")
        positions = xp.arange(sizes[axis], dtype="float32") / zoom
        weights = xp.maximum(reach - xp.abs(sources[:, None] - positions), 0)
        coarse = xp.tensordot(coarse, weights / xp.sum(weights, axis=0), ([0], [0]))
    return coarse
