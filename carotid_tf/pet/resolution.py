"""The image's resolution, from the first pass, in which the lumen is known and outshines all else."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize

from carotid_tf.imaging.volume import Scan
from carotid_tf.pet.background import background_of
from carotid_tf.pet.lumen import FWHM_RANGE_MM, Lumen
from carotid_tf.pet.refine import likeness
from carotid_tf.pet.series import Series

STIFFENING = 8  # There is little tissue in the first pass, and a loose background would take the lumen's rim.
ROUNDS, STEPS = 2, 50
NUDGE = 0.03
SHARPER_FIRST_PASS = (
    1.05  # OSEM draws a hot vessel on a cold ground this much finer than a rod in warm water.
)
ROUGH_RIDGE_MM = 6


def fit_fwhm(parts: Sequence[tuple[Series, Lumen]], early_frames: slice, shape: np.ndarray) -> np.ndarray:
    """The FWHM by axis, in the proportions of `shape`, that best explains the first pass in the lumens."""
    shape, merging_mm = shape / shape.mean(), parts[0][0].merging_mm
    earlies = [(series.mean(early_frames), lumen) for series, lumen in parts]
    width_mm = _rough_width_mm(earlies, shape)
    models = [
        background_of(series.mean(), lumen, np.hypot(width_mm * shape, merging_mm)) for series, lumen in parts
    ]
    for model in models:
        model.stiffness_mm2 *= STIFFENING
    for _ in range(ROUNDS):
        normal = np.zeros((2, 3))
        for model, (early, lumen) in zip(models, earlies, strict=True):
            narrow, wide = (
                lumen.image(early.grid, np.hypot(width_mm * factor * shape, merging_mm)) * (model.gain != 0)
                for factor in (1 - NUDGE, 1 + NUDGE)
            )
            artery, widening = (wide + narrow) / 2, (wide - narrow) / (2 * NUDGE)
            rows = [model.unexplained(image, STEPS) for image in (artery, widening)]
            normal += [[np.vdot(row, image) for image in (artery, widening, early.array)] for row in rows]
        blood, widened = np.linalg.solve(normal[:, :2], normal[:, 2])
        width_mm = np.clip(width_mm * np.exp(np.clip(widened / blood, -0.4, 0.4)), *FWHM_RANGE_MM)
    return SHARPER_FIRST_PASS * width_mm * shape


def _rough_width_mm(earlies: Sequence[tuple[Scan, Lumen]], shape: np.ndarray) -> float:
    def unlikeness(width_mm: float) -> float:
        return -sum(likeness(early, lumen, width_mm * shape, ROUGH_RIDGE_MM) for early, lumen in earlies)

    return optimize.minimize_scalar(unlikeness, bounds=FWHM_RANGE_MM, options={"xatol": 0.5}).x
