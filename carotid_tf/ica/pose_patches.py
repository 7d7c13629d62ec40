"""The turned and resized coarse heads that the pose network trains on."""

from collections.abc import Collection

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from carotid_tf.engine.patches import Patch, augment_intensity, bent_offsets, sample
from carotid_tf.ica.heads import Head
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.training import PatchLearner

LARGEST_TURNS_DEG = np.array([50, 25, 25])  # Pitch, roll and yaw. A head coil leaves most room to nod.
LOG_SIZES = (-0.45, 0.25)  # From an infant to more than any adult.
LOCATOR_ERROR_VOXELS = 1.5


class PosePatches:
    """The cohort's heads, as they were scanned, define the usual pose and size."""

    def __init__(self, heads: Collection[Head], settings: PatchLearner, constants: IcaConstants) -> None:
        self.settings = settings
        self.images = [head.coarse.array for head in heads]
        self.centres = [head.coarse.grid.to_voxel(head.grid.centre_mm) for head in heads]

    def __call__(self, rng: Generator) -> Patch:
        index, limits = rng.integers(len(self.images)), self.settings.augmentation
        turn_rad, log_size = np.radians(LARGEST_TURNS_DEG * rng.uniform(-1, 1, 3)), rng.uniform(*LOG_SIZES)
        mirror = np.diag([rng.choice([-1, 1]), 1, 1])
        to_head = mirror @ Rotation.from_rotvec(turn_rad).as_matrix() / np.exp(log_size)
        centre = rng.normal(self.centres[index], LOCATOR_ERROR_VOXELS).reshape(3, 1, 1, 1)
        positions = np.tensordot(to_head, bent_offsets(rng, self.settings.patch, limits), 1) + centre
        image = sample(self.images[index], positions)
        return augment_intensity(rng, image, image, limits)[0], np.reshape(
            [*turn_rad, log_size], (1, 1, 1, 4)
        )
