"""An artery as the scanner would see it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from nibabel.affines import apply_affine
from numpy.typing import ArrayLike
from scipy.special import ndtr

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import Grid

FWHM_PER_SIGMA = np.sqrt(8 * np.log(2))
FWHM_RANGE_MM = (1.5, 10)


def as_fwhm(given_mm: ArrayLike) -> np.ndarray:
    """A width for each of the PET's axes, from one number or three."""
    fwhm_mm, (low_mm, high_mm) = np.ravel(given_mm).astype(float), FWHM_RANGE_MM
    if len(fwhm_mm) not in (1, 3):
        raise CarotidError(f"the FWHM must be one number or three, not {len(fwhm_mm)}")
    for width_mm in fwhm_mm:
        if not low_mm <= width_mm <= high_mm:
            raise CarotidError(f"the FWHM must be between {low_mm} and {high_mm} mm, not {width_mm:g}")
    return fwhm_mm * np.ones(3)


@dataclass(frozen=True, eq=False)
class Lumen:
    """The centres of a mask's voxels, which move without resampling."""

    points_mm: np.ndarray
    voxel_mm3: float

    def moved(self, matrix: np.ndarray) -> Self:
        return replace(self, points_mm=apply_affine(matrix, self.points_mm))

    def image(self, grid: Grid, fwhm_mm: ArrayLike) -> np.ndarray:
        """Each voxel's reading if the lumen alone were filled with activity 1.

        The FWHM is that measured in the image, so it includes the voxel's width. With 0, the result is the
        fraction of the voxel that the lumen fills. A Gaussian's integral over a voxel is a product of one
        factor an axis, so no finer grid is needed.
        """
        blur_mm2 = np.maximum(np.square(np.divide(fwhm_mm, FWHM_PER_SIGMA)) - grid.spacing_mm**2 / 12, 0)
        sigmas = np.sqrt(blur_mm2 + self.voxel_mm3 ** (2 / 3) / 12) / grid.spacing_mm
        image = np.zeros(grid.shape, np.float32)
        for points_ijk in np.array_split(grid.to_voxel(self.points_mm), len(self.points_mm) // 512 + 1):
            first, second, third = map(_shares, grid.shape, points_ijk.T, sigmas)
            image += ((first[:, None] * second).reshape(-1, len(points_ijk)) @ third.T).reshape(grid.shape)
        return image * np.float32(self.voxel_mm3 / grid.voxel_mm3)


def _shares(size: int, centres: np.ndarray, sigma: float) -> np.ndarray:
    """[voxel, point], along one axis. Far tails are cut, since products near underflow are slow."""
    edges = np.clip((np.arange(size + 1)[:, None] - 0.5 - centres) / sigma, -5, 5)
    shares = np.diff(ndtr(edges), axis=0)
    return (shares * (shares > 1e-7)).astype(np.float32)
