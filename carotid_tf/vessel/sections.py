"""Cross-sections of a vessel, and their diameter."""

import numpy as np
from numpy.typing import ArrayLike

from carotid_tf.imaging.volume import Grid
from carotid_tf.vessel.centerline import perpendicular


def plane(centre_mm: np.ndarray, normal: np.ndarray, pixels: int, pixel_mm: float) -> Grid:
    """A square grid, one voxel thick, at right angles to the unit vector `normal`."""
    across = perpendicular(normal)
    axes = np.column_stack([across, np.cross(normal, across), normal])
    return Grid.centred((pixels, pixels, 1), axes * pixel_mm, centre_mm)


def polar_offsets_mm(radii_mm: np.ndarray, rays: int) -> np.ndarray:
    """[ray, radius, 2]: points on spokes all round the middle of a cross-section."""
    angles = np.linspace(0, 2 * np.pi, rays, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])[:, None] * radii_mm[:, None]


def square_offsets_mm(pixels: int, pixel_mm: float) -> np.ndarray:
    """[u, v, 2]: the pixels of a square about the middle of a cross-section."""
    return (np.moveaxis(np.indices((pixels, pixels)), 0, -1) - (pixels - 1) / 2) * pixel_mm


def equal_area_diameter_mm(area_mm2: ArrayLike) -> np.ndarray:
    """The diameter of the circle with a cross-section's area."""
    return 2 * np.sqrt(np.maximum(area_mm2, 0) / np.pi)
