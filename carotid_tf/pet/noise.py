"""The noise in a weighted sum of voxels, frame by frame."""

import numpy as np

from carotid_tf.pet.series import Series

SLAB_MM = 12  # The noise in slabs this thick is all but independent.


def noise_sd(series: Series, weights: np.ndarray, courses: np.ndarray) -> np.ndarray:
    """The standard deviation in each frame.

    A voxel's variance is its activity over the exposure, times a factor. That factor comes from the sums
    over slabs: each should be a fixed blend of the `courses` [course, frame], and what is left is noise.
    """
    variance = np.maximum(np.tensordot(weights**2, series.frames, 3), 0) / series.exposure_s
    spread = np.sqrt(variance + 1e-3 * variance.mean())
    heights_mm = series.grid.points_mm[..., 2]
    slabs = (heights_mm - heights_mm.min()) // SLAB_MM
    sums = np.array([weights[slabs == slab] @ series.frames[slabs == slab] for slab in np.unique(slabs)])
    design, scaled = (courses / spread).T, (sums / spread).T
    left = scaled - design @ np.linalg.lstsq(design, scaled)[0]
    return spread * np.sqrt(np.sum(left**2) / max(len(spread) - len(courses), 1))
