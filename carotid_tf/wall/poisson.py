"""Poisson surface reconstruction (Kazhdan et al. 2006), solved on a voxel grid by cosine transforms.

The function that is 1 inside a surface has the inward normals for its gradient. So its Laplacian is their
divergence, and the cosine basis turns that equation into a division.
"""

import numpy as np
from scipy import fft, ndimage

from carotid_tf.imaging.volume import Grid

NORMAL_PASSES = 2  # The first solution's slopes are already close to the surface's.
GAP_SIGMAS, LEAST_SIGMA_VOXELS = 0.6, 1.2  # A blur that is just enough to bridge the gap between contours.
FAR_DENSITY = 0.003  # Of the greatest. Where points are sparser, the level is that of the whole surface.


def inside_field(points_mm: np.ndarray, normals: np.ndarray, grid: Grid, gap_mm: float) -> np.ndarray:
    """From 1 inside to 0 outside, crossing one half on the surface. `grid` is isotropic.

    The points lie on contours about `gap_mm` apart. Their outward `normals` may be rough, such as a
    contour's own, which miss the surface's slope: each pass takes better ones from the last one's solution.
    """
    points_ijk = grid.to_voxel(points_mm).T
    normals_ijk = (normals @ grid.affine[:3, :3] / grid.spacing_mm).T
    sigma = max(GAP_SIGMAS * gap_mm / grid.spacing_mm[0], LEAST_SIGMA_VOXELS)
    density = ndimage.gaussian_filter(_splat(points_ijk, 1.0, grid), sigma)
    areas = 1 / (np.sqrt(2 * np.pi) * sigma * _at(density, points_ijk))
    for _ in range(NORMAL_PASSES):
        field = _solve([_splat(points_ijk, -areas * part, grid) for part in normals_ijk], sigma)
        steps = np.eye(3)[..., None]
        slopes = np.array([_at(field, points_ijk - step) - _at(field, points_ijk + step) for step in steps])
        normals_ijk = slopes / np.maximum(np.linalg.norm(slopes, axis=0), 1e-9)
    return np.clip(0.5 + field - _level(field, points_ijk, density, sigma, grid), 0, 1)


def _solve(gradient: list[np.ndarray], sigma: float) -> np.ndarray:
    """The smoothed field whose gradient is nearest to the given one."""
    divergence = sum(np.gradient(part, axis=axis) for axis, part in enumerate(gradient))
    waves = np.ix_(*(np.linspace(0, np.pi, size, False, dtype=np.float32) for size in gradient[0].shape))
    laplacian = sum(2 * np.cos(wave) - 2 for wave in waves) - np.float32(1e-9)
    spectrum = fft.dctn(divergence) * np.exp(laplacian * np.float32(sigma**2 / 4)) / laplacian
    spectrum[0, 0, 0] = 0
    return fft.idctn(spectrum)


def _level(
    field: np.ndarray, points_ijk: np.ndarray, density: np.ndarray, sigma: float, grid: Grid
) -> np.ndarray:
    """The field's mean at the nearby points, so that the surface follows them even at an open end."""
    values, far = _at(field, points_ijk), np.float32(FAR_DENSITY * density.max())
    nearby = ndimage.gaussian_filter(_splat(points_ijk, values, grid), sigma)
    return (nearby + far * np.median(values)) / (density + far)


def _splat(points_ijk: np.ndarray, values: np.ndarray | float, grid: Grid) -> np.ndarray:
    """Each value shared among its point's eight voxels."""
    total = np.zeros(grid.shape, np.float32)
    for corner in np.ndindex(2, 2, 2):
        voxels = np.floor(points_ijk).astype(int) + np.array(corner)[:, None]
        shares = np.prod(1 - np.abs(points_ijk - voxels), axis=0) * values
        np.add.at(total.ravel(), np.ravel_multi_index(voxels, grid.shape, "clip"), shares.astype(np.float32))
    return total


def _at(field: np.ndarray, points_ijk: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(field, points_ijk, order=1, mode="nearest")
