"""The pseudo-RGB slices that the folds train on."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from carotid_tf.engine.scoped import environment_variable
from carotid_tf.engine.targets import UNKNOWN_CLASS
from carotid_tf.ica.heads import Head
from carotid_tf.ica.search import axial_slices

with environment_variable("NO_ALBUMENTATIONS_UPDATE", "1"):  # Or the import asks PyPI for a newer version.
    import albumentations

LARGE_DRAWS, SMALL_DRAWS = 7, 1.3
ANYWHERE = 0.2  # The share of crops that are not aimed at an artery.


def draws_per_epoch(areas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One epoch's slice indices, shuffled. The rare slices along an artery's length come up more often."""
    is_large = areas > areas.mean() + areas.std()
    large, small = np.flatnonzero(is_large), np.flatnonzero(~is_large)
    again = rng.choice(small, round((SMALL_DRAWS - 1) * len(small)), replace=False)
    return rng.permutation(np.concatenate([np.repeat(large, LARGE_DRAWS), small, again]))


def augmentation(seed: int) -> albumentations.Compose:
    """The paper's transformations at its probabilities."""
    moving = {"mask_interpolation": cv2.INTER_NEAREST, "fill_mask": UNKNOWN_CLASS}
    steps = [
        albumentations.Rotate(limit=15, p=0.9, **moving),
        albumentations.HorizontalFlip(p=0.5),
        albumentations.VerticalFlip(p=0.5),
        albumentations.RandomBrightnessContrast(brightness_limit=0, contrast_limit=0.3, p=0.8),
        albumentations.RandomGamma(p=0.5),
        albumentations.Blur(blur_limit=(3, 3), p=0.05),
        albumentations.GaussNoise(std_range=(0.01, 0.04), p=0.05),
        albumentations.Affine(scale=(0.9, 1.1), translate_percent=(-0.06, 0.06), p=0.5, **moving),
    ]
    return albumentations.Compose(steps, seed=seed)


class SliceBatches:
    """Each step's augmented squares, cut from the slices that hold a label."""

    def __init__(
        self, heads: Sequence[Head], labels: Sequence[np.ndarray], size: int, count: int, rgb: bool, seed: int
    ) -> None:
        self.size, self.count, self.seed = size, count, seed
        self.images: list[np.ndarray] = []
        self.targets: list[np.ndarray] = []
        for head, label in zip(heads, labels, strict=True):
            inside = head.window[:2]
            targets = np.where(head.known, label > 0.5, UNKNOWN_CLASS).astype(np.int8)[inside]
            labelled = np.flatnonzero((targets > 0).any(axis=(0, 1)))
            self.images += list(axial_slices(head.for_slices, rgb)[labelled])
            self.targets += list(targets.transpose(2, 0, 1)[labelled])
        self.areas = np.array([np.count_nonzero(target > 0) for target in self.targets])
        self.steps_per_pass = math.ceil(len(self._draws(0)) / count)

    def __call__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        epoch, place = divmod(step, self.steps_per_pass)
        indices = self._draws(epoch).take(place * self.count + np.arange(self.count), mode="wrap")
        rng = np.random.default_rng([self.seed, step, 1])
        augment = augmentation(int(rng.integers(2**31)))
        pairs = [augment(**self._square(index, rng)) for index in indices]
        images, targets = (np.stack([pair[key] for pair in pairs]) for key in ("image", "mask"))
        return images / np.float32(255), targets[..., None]

    def _draws(self, epoch: int) -> np.ndarray:
        return draws_per_epoch(self.areas, np.random.default_rng([self.seed, epoch]))

    def _square(self, index: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        target = self.targets[index]
        room = np.subtract(target.shape, self.size)
        aimed = rng.choice(np.argwhere(target > 0)) - self.size * rng.uniform(0.25, 0.75, 2)
        x, y = rng.integers(room + 1) if rng.random() < ANYWHERE else np.clip(aimed, 0, room).astype(int)
        square = np.s_[x : x + self.size, y : y + self.size]
        return {"image": self.images[index][square], "mask": target[square].astype(np.float32)}
