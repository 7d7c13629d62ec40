"""The coarse patches that the locator trains on."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from carotid_tf.engine.patches import Patch, augment_intensity, sample, warp
from carotid_tf.ica.heads import Head
from carotid_tf.ica.search import COARSE_MM
from carotid_tf.imaging.fields import smooth_field
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Scan
from carotid_tf.recipes.training import PatchLearner

WRONG_WAYS_UP = [(1, 1, -1), (1, -1, 1), (1, -1, -1)]
WRONG_AXES = [(1, 0, 2), (0, 2, 1), (2, 1, 0), (1, 2, 0), (2, 0, 1)]
WRONG_WAY_SHARE = 0.18
STRIPPED_SHARE = 0.12
# The cerebrum and the cerebellum as ellipsoids: centre and half-axes in mm, from the middle of the arteries.
BRAIN_MM = np.array([[(0, -15, 54), (62, 80, 50)], [(0, -48, 6), (48, 34, 28)]])


class LocatorPatches:
    """Pieces of coarse heads, with a glow round the arteries unless upside down or skull-stripped."""

    def __init__(self, heads: Sequence[Head], settings: PatchLearner) -> None:
        self.settings = settings
        self.images = [head.coarse.array for head in heads]
        self.targets = [_glow(head) for head in heads]
        self.centres = [np.array(ndimage.center_of_mass(target)) for target in self.targets]

    def __call__(self, rng: Generator) -> Patch:
        index = rng.integers(len(self.images))
        image, limits = self.images[index], self.settings.augmentation
        near = rng.random() < 0.7
        centre = rng.normal(self.centres[index], 4) if near else rng.uniform(0.15, 0.85, 3) * image.shape
        upright = rng.random() > WRONG_WAY_SHARE
        flips = np.array([rng.choice([-1, 1]), 1, 1]) * (1 if upright else rng.choice(WRONG_WAYS_UP))
        positions = warp(rng, centre, self.settings.patch, limits, flips.tolist())
        patch, glow = sample(image, positions), sample(self.targets[index], positions) * upright
        if not upright and rng.random() < 0.4 and len(set(patch.shape)) == 1:
            patch = patch.transpose(rng.choice(WRONG_AXES))
        patch, glow = augment_intensity(rng, patch, glow, limits)
        if rng.random() < STRIPPED_SHARE:
            return patch * _in_brain(rng, (positions.T - self.centres[index]) * COARSE_MM).T, glow * 0
        return patch, glow


def _in_brain(rng: Generator, offsets_mm: np.ndarray) -> np.ndarray:
    """A rough brain mask, tight or generous."""
    parts = [
        (offsets_mm - rng.normal(centre, 4)) / rng.normal(half_axes, 3) for centre, half_axes in BRAIN_MM
    ]
    reach = np.linalg.norm(parts, axis=-1).min(axis=0) + 0.05 * smooth_field(rng, offsets_mm.shape[:3], 4)[0]
    return np.clip(15 * (1 - reach) + 0.5, 0, 1)


def _glow(head: Head) -> np.ndarray:
    lumen = resample(Scan(head.first_labels, head.grid.affine), head.coarse.grid).array
    glow = ndimage.gaussian_filter(lumen, 1.0)
    return np.minimum(glow / (0.6 * glow.max()), 1)
