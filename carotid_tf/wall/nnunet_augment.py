"""The augmentation of nnU-Net's default trainer, for z-scored patches."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from carotid_tf.recipes.training import Augmentation

FOREGROUND = 0.5  # At its batch size of 2, one patch must hold some.


def warp_limits(rng: Generator) -> Augmentation | None:
    """A turn and a zoom, each at nnU-Net's chance and range, or None for neither."""
    turned, zoomed = rng.random(2) < 0.2
    limits = Augmentation(rotation_deg=30.0 * turned, zoom=0.25 * zoomed, elastic_voxels=0)
    return limits if turned or zoomed else None


def with_nnunet_intensities(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Noise, blur, brightness, contrast, low resolution and two gammas, at nnU-Net's chances and ranges."""
    if rng.random() < 0.1:
        image = image + rng.standard_normal(image.shape, np.float32) * rng.uniform(0, 0.1) ** 0.5
    if rng.random() < 0.1:
        image = ndimage.gaussian_filter(image, rng.uniform(0.5, 1))
    if rng.random() < 0.15:
        image = image * rng.uniform(0.75, 1.25)
    if rng.random() < 0.15:
        image = np.clip(
            (image - image.mean()) * rng.uniform(0.75, 1.25) + image.mean(), image.min(), image.max()
        )
    if rng.random() < 0.125:
        coarse = ndimage.zoom(image, rng.uniform(0.5, 1), order=0)
        image = ndimage.zoom(coarse, np.divide(image.shape, coarse.shape), order=1, mode="nearest")
    if rng.random() < 0.1:
        image = -_gamma(-image, rng.uniform(0.7, 1.5))
    if rng.random() < 0.3:
        image = _gamma(image, rng.uniform(0.7, 1.5))
    return image


def _gamma(image: np.ndarray, power: float) -> np.ndarray:
    """A gamma curve that keeps the mean and the spread."""
    bent = (image - image.min()) ** power
    return (bent - bent.mean()) / (bent.std() + 1e-7) * image.std() + image.mean()
