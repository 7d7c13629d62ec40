"""Random patches of pseudo-labelled scans, which stay on disk so that any cohort fits in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from carotid_tf.engine.patches import Patch, augment_intensity, sample, warp
from carotid_tf.engine.targets import UNKNOWN, UNKNOWN_BYTE, UNKNOWN_CLASS, packed, unpacked
from carotid_tf.files import atomic
from carotid_tf.imaging.blocks import padded_block
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.measure.regions import bounding_region
from carotid_tf.measure.wall import WALL, Wall
from carotid_tf.recipes.training import Augmentation
from carotid_tf.recipes.wall import VolumeLearner
from carotid_tf.wall import nnunet_augment
from carotid_tf.wall.repaint import repaint

CENTRES = 5000  # Places for patches that a scan keeps: more than a fit draws from it.
THICKNESS_POWER = 4  # A plaque twice as thick is drawn 16 times as often.
ON_WALL_SHARE = 0.85  # The rest show the veins and the airway, which must be left alone.
WARPED_SHARE = 0.5  # Warping blurs, so half of the patches stay as sharp as a scan that is to be segmented.


@dataclass(frozen=True, eq=False)
class Stack:
    """A file of bytes, [image, inner field, outer field], at the network's spacing."""

    path: Path
    wall_ijk: np.ndarray
    mean: float
    spread: float

    @classmethod
    def write(cls, path: Path, image: Scan, labels: LabelMap, unknown: np.ndarray) -> Self:
        wall = Wall.from_labels(labels).on(image.grid)
        fields = packed(np.where(unknown, UNKNOWN, np.stack([wall.inner, wall.outer])))
        with atomic(path) as draft:
            np.save(draft, np.stack([image.array, *fields]).astype(np.uint8, order="C"))
        centres_ijk = _patch_centres((wall.labels.array == WALL) & ~unknown)
        return cls(path, centres_ijk, float(image.array.mean()), float(image.array.std()))

    def cut(
        self, rng: Generator, shape: Sequence[int], on_wall: bool, limits: Augmentation | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A mirrored patch's grey levels and its two fields. It is warped if there are `limits`."""
        layers = np.load(self.path, mmap_mode="r")
        if on_wall:
            centre_ijk = rng.choice(self.wall_ijk) + rng.integers(np.array(shape) // -4, np.array(shape) // 4)
        else:
            centre_ijk = rng.integers(layers.shape[1:])
        flips = rng.choice([-1, 1], 3).tolist()
        if limits is None:
            block = _block(layers, centre_ijk - np.array(shape) // 2, shape)
            image, *fields = block[:, :: flips[0], :: flips[1], :: flips[2]]
        else:
            positions = warp(rng, centre_ijk, shape, limits, flips)
            first, last = np.floor([positions.min(axis=(1, 2, 3)), positions.max(axis=(1, 2, 3))]).astype(int)
            positions -= first[:, None, None, None]
            image, *fields = (sample(layer, positions) for layer in _block(layers, first, last + 2 - first))
        return image, np.stack(fields, axis=-1)


def _patch_centres(wall: np.ndarray) -> np.ndarray:
    """Voxels of the wall, most of them where it is thick: plaque is rare, and the hardest part to learn."""
    region = bounding_region(wall, margin=1)
    weights = ndimage.distance_transform_edt(wall[region]).ravel() ** THICKNESS_POWER + 1e-9
    picks = np.searchsorted(np.cumsum(weights), (np.arange(CENTRES) + 0.5) * weights.sum() / CENTRES)
    return np.transpose(np.unravel_index(picks, wall[region].shape)) + [axis.start for axis in region]


def _block(layers: np.ndarray, first: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """A block of a stack, as floats. Beyond the scan the image is black, and nothing is known."""
    image = padded_block(layers[:1], first, shape)
    fields = padded_block(layers[1:], first, shape, outside=UNKNOWN_BYTE)
    return np.concatenate([image, unpacked(fields)])


@dataclass(frozen=True, eq=False)
class WallPatches:
    stacks: Sequence[Stack]
    learner: VolumeLearner

    def for_light_unet(self, rng: Generator) -> Patch:
        """Intensities from 0 to 1, and the two soft fields."""
        stack, limits = self._any(rng), self.learner.augmentation
        on_wall, warped = rng.random(2) < (ON_WALL_SHARE, WARPED_SHARE)
        image, fields = stack.cut(rng, self.learner.patch, on_wall, limits if warped else None)
        if image.shape[0] == image.shape[1] and rng.random() < 0.5:
            image, fields = image.swapaxes(0, 1), fields.swapaxes(0, 1)
        image = repaint(rng, image / 255, fields[..., 0], fields[..., 1], self.learner.spacing_mm)
        return augment_intensity(rng, image, fields, limits)

    def for_nnunet(self, rng: Generator) -> Patch:
        """Z-scores, and each voxel's class."""
        stack, on_wall = self._any(rng), rng.random() < nnunet_augment.FOREGROUND
        image, fields = stack.cut(rng, self.learner.patch, on_wall, nnunet_augment.warp_limits(rng))
        classes = Wall(fields[..., 0], fields[..., 1], np.eye(4)).labels.array.astype(np.int8)
        image = nnunet_augment.with_nnunet_intensities(rng, (image - stack.mean) / stack.spread)
        return image, np.where(fields[..., 0] < 0, UNKNOWN_CLASS, classes)

    def _any(self, rng: Generator) -> Stack:
        return self.stacks[int(rng.integers(len(self.stacks)))]
