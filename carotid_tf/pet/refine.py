"""Laying the mask exactly on the arteries, in the frames that show the bolus's first pass."""

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage, optimize

from carotid_tf.imaging.motion import rigid_motion
from carotid_tf.imaging.volume import Grid, Scan
from carotid_tf.pet.lumen import FWHM_PER_SIGMA, Lumen
from carotid_tf.pet.series import Series

LEVER_MM = 30  # Turns are searched as mm of travel at this distance from the middle.
# Turns stay under 4 degrees, or the mask of an occluded artery would swing onto its vein.
LARGEST_STEPS_MM = np.array([6, 6, 6, 2, 2, 2])
SLAB_MM = 12
FIRST_PASS_S = 20


def first_pass(series: Series, lumen: Lumen, fwhm_mm: float) -> slice:
    """The frames that start within `FIRST_PASS_S` of the arteries lighting up."""
    template = _ridges(lumen.image(series.grid, fwhm_mm), series.grid, 2 * fwhm_mm)
    contrast = np.tensordot(template, series.frames, 3)
    first = int(np.argmax(contrast >= contrast.max() / 2))
    return slice(first, int(np.searchsorted(series.start_s, series.start_s[first] + FIRST_PASS_S)))


def refine(early: Scan, lumen: Lumen, fwhm_mm: float) -> np.ndarray:
    """The small rigid motion that lays the lumen on the ridges of an image, as far as the noise allows.

    Early frames are noisy, and chasing their noise would spoil a good registration. Two halves of the
    lumen are placed apart; the motion shrinks by the share of it that their disagreement explains.
    """
    points_mm = _well_inside(early, lumen.points_mm[:: len(lumen.points_mm) // 800 + 1])
    if not len(points_mm):
        return np.eye(4)
    pivot_mm = points_mm.mean(axis=0)
    steps_mm = np.zeros(6)
    for width in (1.5, 1, 0.5):  # Broad ridges reach further; sharp ones skip veins.
        ridges = _ridges(early.array, early.grid, width * fwhm_mm)
        spline = early.with_array(ndimage.spline_filter(ridges / (np.abs(ridges).max() or 1)))
        steps_mm = _climb(spline, points_mm, pivot_mm, steps_mm)
    odd = (points_mm[:, 2] // SLAB_MM + (points_mm[:, 0] > pivot_mm[0])) % 2 == 1
    if odd.any() and not odd.all():
        one, other = (_climb(spline, points_mm[half], pivot_mm, steps_mm) for half in (odd, ~odd))
        noise_mm2 = np.sum((one - other) ** 2) / 4
        steps_mm *= max(1 - noise_mm2 / (np.sum(steps_mm**2) or 1), 0)
    return _motion(steps_mm, pivot_mm)


def _well_inside(early: Scan, points_mm: np.ndarray) -> np.ndarray:
    """Points beyond the edge of the field of view would drag the mask into it."""
    holds_counts = ndimage.maximum_filter(early.array != 0, 3)
    inner = ndimage.minimum_filter(holds_counts, 3, mode="constant")
    return points_mm[ndimage.map_coordinates(inner, early.grid.to_voxel(points_mm).T, order=0)]


def _motion(steps_mm: np.ndarray, pivot_mm: np.ndarray) -> np.ndarray:
    """Three shifts and three turns as a matrix."""
    return rigid_motion(steps_mm[3:] / LEVER_MM, steps_mm[:3], pivot_mm)


def _climb(spline: Scan, points_mm: np.ndarray, pivot_mm: np.ndarray, start_mm: np.ndarray) -> np.ndarray:
    def cost(steps_mm: np.ndarray) -> float:
        points_ijk = spline.grid.to_voxel(apply_affine(_motion(steps_mm, pivot_mm), points_mm))
        height = ndimage.map_coordinates(spline.array, points_ijk.T, prefilter=False, mode="nearest").mean()
        return 0.002 * np.sum(steps_mm**2) - height  # The first term stops a straight artery from sliding.

    bounds = optimize.Bounds(-LARGEST_STEPS_MM, LARGEST_STEPS_MM)
    return optimize.minimize(cost, start_mm, method="L-BFGS-B", bounds=bounds, tol=1e-6).x


def likeness(early: Scan, lumen: Lumen, fwhm_mm: np.ndarray, ridge_mm: float) -> float:
    """The correlation, near the lumen, between the ridges of an image and those that the lumen would give."""
    seen = early.array != 0
    expected = lumen.image(early.grid, fwhm_mm) * seen
    around = lumen.image(early.grid, ridge_mm)
    near = (around > 0.03 * around.max()) & seen
    found, wanted = (_ridges(image, early.grid, ridge_mm)[near] for image in (early.array, expected))
    if not near.any() or not found.std():
        return 0.0
    return float(np.corrcoef(found, wanted)[0, 1])


def _ridges(image: np.ndarray, grid: Grid, width_mm: float) -> np.ndarray:
    """A difference of Gaussians, which keeps what is about `width_mm` across."""
    sigmas = width_mm / FWHM_PER_SIGMA / grid.spacing_mm
    return ndimage.gaussian_filter(image, 0.8 * sigmas) - ndimage.gaussian_filter(image, 1.6 * sigmas)
