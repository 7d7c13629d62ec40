"""What every phantom is painted with."""

import numpy as np
from numpy.random import Generator

from carotid_tf.imaging.fields import interpolated_noise
from carotid_tf.imaging.volume import Grid


def paint(tissue: np.ndarray, share: np.ndarray, signal: np.ndarray | float) -> None:
    tissue += share * (signal - tissue)


def blobs(rng: Generator, grid: Grid, size_mm: float | tuple[float, float, float]) -> np.ndarray:
    """Smooth noise of unit spread, whose lumps are about `size_mm` across."""
    cells = np.ceil(np.array(grid.shape) * grid.spacing_mm / size_mm).astype(int) + 1
    field = interpolated_noise(rng, cells.tolist(), grid.shape, order=3)[0]
    return field / field.std()


def with_noise(rng: Generator, image: np.ndarray, sigma: float) -> np.ndarray:
    """Rician, as in a magnitude image."""
    real, imaginary = (rng.standard_normal(image.shape, np.float32) * np.float32(sigma) for _ in range(2))
    return np.sqrt(np.square(image + real) + np.square(imaginary))
