"""How much of an artery's contrast OSEM has yet to reach when it is stopped.

Each update closes a share x / (pi f p) of what is missing at the spatial frequency f, where x is the activity
at that place and p the mean of the line integrals through it. So an artery is sharp in the first pass, when
it outshines all else on its lines, and blurred in late frames, most of all in slices that hold the brain.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from carotid_tf.imaging.volume import Grid
from carotid_tf.pet.series import Series

SLOWING = 1.4  # Random and scattered counts add about this much to a line's true ones.
LEAST_RECOVERY = 0.4  # Dividing by less would only magnify the noise.


@dataclass(frozen=True, eq=False)
class Osem:
    updates: int
    head: Series  # Coarse, with whole slices.

    def recovery(self, series: Series, artery: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each frame, the share of the image `artery` that a sum with these weights finds."""
        axial = _axial(series.grid)
        spectra = [
            fft.fft2(np.moveaxis(image, axial, 0)).reshape(image.shape[axial], -1)
            for image in (artery, weights)
        ]
        shares = (spectra[0] * spectra[1].conj()).real  # [slice, frequency]
        across = [
            fft.fftfreq(series.grid.shape[axis], series.grid.spacing_mm[axis])
            for axis in range(3)
            if axis != axial
        ]
        per_mm = np.maximum(np.hypot(across[0][:, None], across[1]).ravel(), 1e-6).astype(np.float32)
        rates = self._rates_per_mm(series, artery, axial).astype(np.float32)
        missing = [np.vdot(shares, np.exp(-rate[:, None] / per_mm)) for rate in rates.T]
        return np.clip(1 - np.array(missing) / shares.sum(), LEAST_RECOVERY, 1)

    def _rates_per_mm(self, series: Series, artery: np.ndarray, axial: int) -> np.ndarray:
        """[slice, frame]: updates * x / (pi p)."""
        core = np.moveaxis(artery**2, axial, 0) + np.float32(1e-12)
        core /= core.sum(axis=(1, 2), keepdims=True)
        activity = np.einsum("zab,zabt->zt", core, np.moveaxis(series.frames, axial, 0))
        centres_mm = np.einsum("zab,zabx->zx", core, np.moveaxis(series.grid.points_mm, axial, 0))
        integrals = np.array([self._mean_line_integral(centre_mm, axial) for centre_mm in centres_mm])
        has_counts = (activity > 0) & (integrals > 0)
        ratio_per_mm = np.divide(activity, integrals, out=np.ones_like(integrals), where=has_counts)
        return self.updates * ratio_per_mm / (np.pi * SLOWING)

    def _mean_line_integral(self, point_mm: np.ndarray, axial: int) -> np.ndarray:
        """Over the lines through a point in its slice, for each frame. A pixel counts by 1 / (pi r)."""
        grid = self.head.grid
        point_ijk = grid.to_voxel(point_mm)
        level = int(np.clip(np.rint(point_ijk[axial]), 0, grid.shape[axial] - 1))
        plane = np.moveaxis(self.head.frames, axial, 0)[level]
        spacing_mm, centre = np.delete(grid.spacing_mm, axial), np.delete(point_ijk, axial)
        offsets_mm = (np.moveaxis(np.indices(plane.shape[:2]), 0, -1) - centre) * spacing_mm
        distance_mm = np.maximum(np.linalg.norm(offsets_mm, axis=-1), spacing_mm.mean() / 2)
        return np.einsum("ab,abt->t", spacing_mm.prod() / (np.pi * distance_mm), plane)


def _axial(grid: Grid) -> int:
    """The image's axis that runs along the scanner's."""
    return int(np.abs(grid.affine[2, :3] / grid.spacing_mm).argmax())
