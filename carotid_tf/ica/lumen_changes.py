"""Augmentations that change an artery within a patch. Tissue's brightness is about 0.36, and fat's 1."""

import numpy as np
from numpy.random import Generator

from carotid_tf.engine.patches import Patch, blur
from carotid_tf.imaging.fields import smooth_field

LUMP_VOXELS = 16  # The size of a grafted region, and the length over which blood's brightness changes.
# A region round a lumen is where its blur is over a small level: the blur's range, and the ramp's slope.
WALL_BLUR_VOXELS, WALL_SLOPE = (1, 2.5), 8
ERASED_BLUR_VOXELS, ERASED_SLOPE = (1.7, 4), 12
FILLING_LEVELS, FILLING_TEXTURE = (0, 0.45), (0, 0.5)  # From bone to muscle.
# Most blood is dark or grey, up to the brightness of fat. Fresh inflow is far brighter.
USUAL_BLOOD, INFLOW_LEVELS, INFLOW_SHARE = 0.9, (0.9, 3), 0.15
BLOOD_DRIFT = 0.17  # Along the vessel.
KEPT_TEXTURE, STRONGEST_TEXTURE = 0.6, 0.1  # Of the real lumen: as a share, and as a standard deviation.
FLOW_PROFILE = 0.15  # The standard deviation of the core's brightness over the rim's.


def graft(rng: Generator, host: Patch, donor: Patch) -> Patch:
    """Take from the donor its artery and wall, random regions, or a share of everything."""
    kind = rng.integers(3)
    if kind == 0:
        lumens = np.maximum(np.maximum(host[1], donor[1]), 0)
        share = np.clip(WALL_SLOPE * blur(lumens, np.full(3, rng.uniform(*WALL_BLUR_VOXELS))) - 0.5, 0, 1)
    elif kind == 1:
        share = np.clip(0.5 + 3 * smooth_field(rng, host[0].shape, LUMP_VOXELS)[0], 0, 1)
    else:
        share = np.array(rng.random(), np.float32)
    return host[0] + share * (donor[0] - host[0]), host[1] * (1 - share) + share * donor[1]


def erase(rng: Generator, image: np.ndarray, target: np.ndarray) -> Patch:
    """Paint the artery out. Or a network would draw one where one belongs, even if it is not there."""
    spread = blur(np.maximum(target, 0), np.full(3, rng.uniform(*ERASED_BLUR_VOXELS)))
    share = np.clip(ERASED_SLOPE * spread - 0.2, 0, 1)
    filling = rng.uniform(*FILLING_LEVELS) + rng.uniform(*FILLING_TEXTURE) * (np.flip(image) - image.mean())
    return image + share * (filling - image), np.minimum(target, 0)


def repaint(rng: Generator, image: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Give the lumen other blood: bright or dark, and changing along the vessel and across it."""
    lumen = np.maximum(target, 0)
    weights = lumen / (lumen.sum() + 1e-3)
    texture = image - (image * weights).sum()
    strength = np.sqrt((texture**2 * weights).sum()) + 1e-3
    texture *= min(rng.uniform(0, KEPT_TEXTURE), STRONGEST_TEXTURE / strength)
    level = rng.uniform(*INFLOW_LEVELS) if rng.random() < INFLOW_SHARE else USUAL_BLOOD * rng.random() ** 2
    drift = smooth_field(rng, image.shape, LUMP_VOXELS)[0] * (BLOOD_DRIFT * rng.random() * max(level, 1))
    core = np.clip((blur(lumen, np.ones(3)) - 0.5) / 0.4, 0, 1)
    blood = level + drift + (core - 0.5) * rng.normal(0, FLOW_PROFILE)
    return image + lumen * (np.maximum(blood, 0) + texture - image)
