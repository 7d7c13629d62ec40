"""A PET scanner that works slice by slice: it projects, attenuates, counts, and reconstructs by OSEM.

As in a real one, the image's resolution is no single Gaussian. It is worse along the axis and away from it,
and OSEM stops short of convergence, so it also depends on how bright the surroundings are.
"""

import numpy as np
from numpy.random import Generator
from scipy import ndimage, optimize, sparse, special

FWHM_PER_SIGMA = np.sqrt(8 * np.log(2))
ANGLES, SUBSETS, ITERATIONS = 96, 16, 3
WATER_PER_MM = 0.0096
# Counts a decay, before attenuation. With a quarter of these, OSEM loses a tenth of the first pass.
SENSITIVITY = 0.1
STRAY_SHARE = 0.4  # Random and scattered counts for each true one. OSEM is told their mean.
# Parts of the nominal FWHM, which add in squares: the blur before detection, in it, and of the last filter.
SOURCE_SHARE, DETECTOR_SHARE, FILTER_SHARE = 0.7, 0.39, 0.6
AXIAL_SHARE = 0.6  # In place of the detector's share, so the FWHM along the axis is a tenth wider.
PARALLAX_MM = 75  # This far from the axis, the detector's blur has grown by a factor of the root of two.


class Scanner:
    """`support` marks the pixels of a slice that may hold activity. The axis runs through its middle.

    `body` is where there is water when the attenuation is measured, which happens once.
    """

    def __init__(self, support: np.ndarray, body: np.ndarray, fwhm_mm: float, voxel_mm: float) -> None:
        self.support, self.voxel_mm = support, voxel_mm
        self.sigma_voxels = fwhm_mm / FWHM_PER_SIGMA / self.voxel_mm
        pixels = np.argwhere(support) - (np.array(support.shape) - 1) / 2
        self.bins = 2 * int(np.linalg.norm(pixels, axis=1).max()) + 7
        angles = (np.arange(ANGLES) + 0.5) * np.pi / ANGLES
        order = np.arange(SUBSETS) * 5 % SUBSETS  # Each subset looks from far away from the last.
        self.projectors = [_projector(pixels, angles[first::SUBSETS], self.bins) for first in order]
        self.measured = self.transmission(body)
        self.sensitivities = [
            projector.T @ lines for projector, lines in zip(self.projectors, self.measured, strict=True)
        ]

    def transmission(self, body: np.ndarray) -> np.ndarray:
        """The share of photon pairs that get through a body of water, along each line."""
        return np.exp(-np.float32(WATER_PER_MM * self.voxel_mm) * self._project(body))

    def scan(
        self,
        activity: np.ndarray,
        transmission: np.ndarray,
        exposure_s: float,
        random: Generator | None,
    ) -> np.ndarray:
        """The image of an activity in Bq/mL that is already blurred by `SOURCE_SHARE` of the FWHM.

        Without `random` it is free of noise.
        """
        counts_per_unit = np.float32(SENSITIVITY * exposure_s * self.voxel_mm**3 / 1000 / ANGLES)
        true = self._detect(self._project(activity) * transmission) * counts_per_unit
        stray = STRAY_SHARE * true.mean(axis=(0, 1)) + np.float32(1e-4)
        counts = random.poisson(true + stray).astype(np.float32) if random else true + stray
        image = np.zeros(activity.shape, np.float32)
        image[self.support] = self._osem(counts, stray) / counts_per_unit
        return ndimage.gaussian_filter(image, FILTER_SHARE * self.sigma_voxels)

    def _project(self, image: np.ndarray) -> np.ndarray:
        """[subset, line, slice]"""
        pixels = image[self.support].astype(np.float32)
        return np.array([projector @ pixels for projector in self.projectors])

    def _detect(self, sinograms: np.ndarray) -> np.ndarray:
        slices = sinograms.shape[-1]
        off_axis_mm = (np.arange(self.bins) - self.bins // 2) * self.voxel_mm
        across = _spread(DETECTOR_SHARE * self.sigma_voxels * np.hypot(1, off_axis_mm / PARALLAX_MM))
        along = _spread(np.full(slices, AXIAL_SHARE * self.sigma_voxels))
        return (across @ sinograms.reshape(ANGLES, self.bins, slices) @ along.T).reshape(sinograms.shape)

    def _osem(self, counts: np.ndarray, stray: np.ndarray) -> np.ndarray:
        subsets = list(zip(self.projectors, counts, self.measured, self.sensitivities, strict=True))
        level = (counts.sum(axis=(0, 1)) + 1) / (SUBSETS * self.sensitivities[0].sum(axis=0))
        image = np.ones_like(self.sensitivities[0]) * level
        for _ in range(ITERATIONS):
            for projector, counted, passed, sensitivity in subsets:
                image *= projector.T @ (passed * counted / (passed * (projector @ image) + stray))
                image /= sensitivity
                image += np.float32(1e-12)  # Numbers near underflow are slow.
        return image


def rod_fwhm_mm(fwhm_mm: float, voxel_mm: float) -> float:
    """The resolution that a physicist would measure: of a thin hot rod in warm water, 30 mm off the axis."""
    x, y = np.mgrid[-48:49, -48:49, 0:1][:2] * voxel_mm
    water, squared_mm2 = np.hypot(x, y) < 80, (x - 30) ** 2 + y**2
    scanner = Scanner(np.hypot(x, y)[..., 0] < 90, water, fwhm_mm, voxel_mm)

    def profile(squared_mm2: np.ndarray, height: float, width_mm: float, floor: float) -> np.ndarray:
        return floor + height * np.exp(-squared_mm2 / 2 / (width_mm / FWHM_PER_SIGMA) ** 2)

    activity = 1000 * water * profile(squared_mm2, 10, SOURCE_SHARE * fwhm_mm, 1)
    image = scanner.scan(activity, scanner.measured, 600, None)
    near = squared_mm2 < (3 * fwhm_mm) ** 2
    return float(optimize.curve_fit(profile, squared_mm2[near], image[near], (5000, fwhm_mm, 1000))[0][1])


def _projector(pixels: np.ndarray, angles: np.ndarray, bins: int) -> sparse.csc_array:
    """[line, pixel]: at each angle, a pixel is shared between the two nearest lines."""
    places = pixels @ np.array([np.cos(angles), np.sin(angles)]) + bins // 2 + bins * np.arange(len(angles))
    below, share = np.divmod(places, 1)
    lines = np.stack([below, below + 1], axis=-1).astype(np.int32).ravel()
    shares = np.stack([1 - share, share], axis=-1).astype(np.float32).ravel()
    firsts = np.arange(len(pixels) + 1, dtype=np.int32) * 2 * len(angles)
    return sparse.csc_array((shares, lines, firsts), shape=(bins * len(angles), len(pixels)))


def _spread(sigmas: np.ndarray) -> np.ndarray:
    """A blur with its own width at each place. The discrete Gaussian is exact even below a voxel."""
    steps = np.abs(np.subtract.outer(np.arange(len(sigmas)), np.arange(len(sigmas))))
    matrix = special.ive(steps, sigmas[:, None] ** 2) * (steps < 10)
    return (matrix / matrix.sum(axis=1, keepdims=True)).astype(np.float32)
