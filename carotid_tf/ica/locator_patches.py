"""The coarse patches that the locator trains on."""

from collections.abc import Collection

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from carotid_tf.engine.patches import Patch, augment_intensity, sample, warp
from carotid_tf.ica.heads import Head
from carotid_tf.ica.search import COARSE_MM
from carotid_tf.imaging.fields import smooth_field
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Scan
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.training import PatchLearner

WRONG_WAYS_UP = [(1, 1, -1), (1, -1, 1), (1, -1, -1)]
WRONG_AXES = [(1, 0, 2), (0, 2, 1), (2, 1, 0), (1, 2, 0), (2, 0, 1)]
WRONG_WAY_SHARE = 0.18
STRIPPED_SHARE = 0.12
SWAPPED_AXES_SHARE = 0.4  # Of those the wrong way up.
NEAR_SHARE, NEAR_SD_VOXELS = 0.7, 4  # Patches aimed at the arteries. The others lie anywhere in the head.
ANYWHERE = (0.15, 0.85)
HEAT_BLUR_VOXELS, FULL_HEAT = 1.0, 0.6  # A heatmap is the blurred lumen, saturated at this share of its peak.
BRAIN_CENTRE_SD_MM, BRAIN_SIZE_SD_MM, BRAIN_ROUGHNESS, BRAIN_EDGE_SLOPE = 4, 3, 0.05, 15
# The cerebrum and the cerebellum as ellipsoids: centre and half-axes in mm, from the middle of the arteries.
BRAIN_MM = np.array([[(0, -15, 54), (62, 80, 50)], [(0, -48, 6), (48, 34, 28)]])


class LocatorPatches:
    """Pieces of coarse heads, with a heatmap of the arteries unless upside down or skull-stripped."""

    def __init__(self, heads: Collection[Head], settings: PatchLearner, constants: IcaConstants) -> None:
        self.settings = settings
        self.images = [head.coarse.array for head in heads]
        self.targets = [_heatmap(head) for head in heads]
        self.centres = [np.array(ndimage.center_of_mass(target)) for target in self.targets]

    def __call__(self, rng: Generator) -> Patch:
        index = rng.integers(len(self.images))
        image, limits = self.images[index], self.settings.augmentation
        near = rng.random() < NEAR_SHARE
        centre = (
            rng.normal(self.centres[index], NEAR_SD_VOXELS)
            if near
            else rng.uniform(*ANYWHERE, 3) * image.shape
        )
        upright = rng.random() > WRONG_WAY_SHARE
        flips = np.array([rng.choice([-1, 1]), 1, 1]) * (1 if upright else rng.choice(WRONG_WAYS_UP))
        positions = warp(rng, centre, self.settings.patch, limits, flips.tolist())
        patch, heat = sample(image, positions), sample(self.targets[index], positions) * upright
        if not upright and rng.random() < SWAPPED_AXES_SHARE and len(set(patch.shape)) == 1:
            patch = patch.transpose(rng.choice(WRONG_AXES))
        patch, heat = augment_intensity(rng, patch, heat, limits)
        if rng.random() < STRIPPED_SHARE:
            return patch * _in_brain(rng, (positions.T - self.centres[index]) * COARSE_MM).T, heat * 0
        return patch, heat


def _in_brain(rng: Generator, offsets_mm: np.ndarray) -> np.ndarray:
    """A rough brain mask, tight or generous."""
    parts = [
        (offsets_mm - rng.normal(centre, BRAIN_CENTRE_SD_MM)) / rng.normal(half_axes, BRAIN_SIZE_SD_MM)
        for centre, half_axes in BRAIN_MM
    ]
    reach = np.linalg.norm(parts, axis=-1).min(axis=0)
    reach += BRAIN_ROUGHNESS * smooth_field(rng, offsets_mm.shape[:3], 4)[0]
    return np.clip(BRAIN_EDGE_SLOPE * (1 - reach) + 0.5, 0, 1)


def _heatmap(head: Head) -> np.ndarray:
    lumen = resample(Scan(head.first_labels, head.grid.affine), head.coarse.grid).array
    heat = ndimage.gaussian_filter(lumen, HEAT_BLUR_VOXELS)
    return np.minimum(heat / (FULL_HEAT * heat.max()), 1)
