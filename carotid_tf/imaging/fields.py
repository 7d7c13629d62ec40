"""Smooth random fields, for augmentation and for phantoms."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy import ndimage


def smooth_field(rng: Generator, shape: Sequence[int], cell_voxels: int, channels: int = 1) -> np.ndarray:
    """[channel, ...]: a random field whose lumps are about `cell_voxels` across."""
    return interpolated_noise(rng, [max(size // cell_voxels + 1, 2) for size in shape], shape, channels)


def interpolated_noise(
    rng: Generator, corners: Sequence[int], shape: Sequence[int], channels: int = 1, order: int = 1
) -> np.ndarray:
    """[channel, ...]: normal noise at the corners of coarse cells, interpolated over `shape`."""
    return stretch(rng.standard_normal((channels, *corners), np.float32), shape, order)


def stretch(fields: np.ndarray, shape: Sequence[int], order: int = 1) -> np.ndarray:
    """A stack of coarse fields, interpolated by splines so that their corners become those of `shape`."""
    for size in shape:
        fields = np.tensordot(fields, _weights(fields.shape[1], size, order), (1, 0))
    return fields


@cache
def _weights(corners: int, size: int, order: int) -> np.ndarray:
    """Interpolation along one axis as a matrix, which is far faster than a zoom of the whole field."""
    return ndimage.zoom(np.eye(corners, dtype=np.float32), (1, size / corners), order=order, mode="mirror")
