"""Spoiling a scan as a worse scanner, or a restless patient, would. A severity runs from 0 to 1."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from carotid_tf.imaging.intensity import grey_range
from carotid_tf.imaging.volume import Scan

WORST_NOISE = 0.2  # As a share of the brightest tissue: over half the brightness of muscle.
WORST_BLUR_MM = 2.5  # The Gaussian's standard deviation: about a carotid's radius.
WORST_GHOSTS = 0.7  # The share of the signal that lands in the wrong place.
GHOSTS, GHOST_SHIFTS_MM = 3, (4, 30)


def with_noise(scan: Scan, severity: float, rng: Generator) -> Scan:
    """Rician noise, which also lifts the darkest parts."""
    black, white = grey_range(scan.array)
    real, imaginary = rng.standard_normal((2, *scan.array.shape), np.float32)
    spread = np.float32(severity * WORST_NOISE * (white - black))
    return scan.with_array(np.hypot(scan.array - black + spread * real, spread * imaginary))


def with_blur(scan: Scan, severity: float, rng: Generator) -> Scan:
    """A blur that differs by axis, as with thick slices."""
    sigma_mm = severity * WORST_BLUR_MM * rng.uniform(0.5, 1, 3)
    return scan.with_array(
        ndimage.gaussian_filter(scan.array, sigma_mm / scan.grid.spacing_mm, output=np.float32)
    )


def with_ghosts(scan: Scan, severity: float, rng: Generator) -> Scan:
    """Faint copies along one axis, as motion makes along a phase-encoded one."""
    axis, share = int(rng.integers(3)), np.float32(severity * WORST_GHOSTS)
    shifts_mm = rng.uniform(*GHOST_SHIFTS_MM, GHOSTS) * rng.choice([-1, 1], GHOSTS)
    copies = (np.roll(scan.array, round(shift / scan.grid.spacing_mm[axis]), axis) for shift in shifts_mm)
    return scan.with_array(sum((share / GHOSTS * copy for copy in copies), (1 - share) * scan.array))


ARTEFACTS: dict[str, Callable[[Scan, float, Generator], Scan]] = {
    "noise": with_noise,
    "blur": with_blur,
    "ghosts": with_ghosts,
}
