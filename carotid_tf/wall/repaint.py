"""A small cohort shows few kinds of plaque and of flow artefact, so training paints in others."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from carotid_tf.imaging.fields import smooth_field

SHARE = 0.5  # The other patches keep the look that the cohort has.
LUMP_MM = 3.6  # About the size of a calcification or a bleed.
RIM_MM = 0.6  # The cap over a plaque, and the adventitia round it, keep their look.
PLAQUE_CONTRAST = 0.7  # A logarithm: about half or twice the signal.
PLAQUE_OFFSETS = (-1, 0.5)  # Dark plaque is the harder to tell from lumen, so it is the commoner.
DENSEST_FLOW = 1.5  # In standard deviations of its field, so that no lumen turns as bright as wall.
BRIGHTEST_FLOW = 0.4  # Of the wall's signal.


def repaint(
    rng: Generator, image: np.ndarray, inner: np.ndarray, outer: np.ndarray, spacing_mm: float
) -> np.ndarray:
    """Now and then, darken or brighten parts of a thick wall, and fog parts of the lumen. 2D or 3D."""
    lumen, wall = inner.clip(0, 1), (outer.clip(0, 1) - inner.clip(0, 1)).clip(0, 1)
    plaque, flow = smooth_field(rng, image.shape, round(LUMP_MM / spacing_mm), channels=2)
    if rng.random() < SHARE:
        core = ndimage.minimum_filter(wall, 2 * round(RIM_MM / spacing_mm) + 1) ** 2
        image = image * np.exp(
            core * PLAQUE_CONTRAST * rng.random() * (plaque + rng.uniform(*PLAQUE_OFFSETS))
        )
    if rng.random() < SHARE:
        signal = np.sum(image * wall) / (np.sum(wall) + 1)
        image = image + lumen**2 * flow.clip(0, DENSEST_FLOW) * (signal * BRIGHTEST_FLOW * rng.random())
    return image
