"""Partial-volume correction: the activity in one artery, free of spill-out and spill-in.

A frame is modelled as

    frame = blood * blurred(lumen) + blurred(background outside the lumen)

with one unknown for the blood and one for each voxel of the background, whose edges are found once, in the
mean image. After that the least-squares blood value is a fixed weighted sum of a frame's voxels, so the curve
is not biased in the noisy frames.
"""

from dataclasses import dataclass

import numpy as np

from carotid_tf.pet.background import background_of
from carotid_tf.pet.convergence import Osem
from carotid_tf.pet.lumen import Lumen
from carotid_tf.pet.noise import noise_sd
from carotid_tf.pet.series import Series

FINAL_STEPS = 250  # Any error left in this fit lets the brain leak in.


@dataclass(frozen=True, eq=False)
class ArteryCurve:
    corrected: np.ndarray
    uncorrected: np.ndarray  # The mean in the mask, with fractional voxel weights.
    background: np.ndarray  # The activity next to the lumen.
    noise_sd: np.ndarray
    recovery: np.ndarray  # The share of the artery's contrast that the reconstruction had reached.
    precision: float  # In proportion to the inverse variance of `corrected`.


def correct(series: Series, lumen: Lumen, fwhm_mm: np.ndarray, osem: Osem | None) -> ArteryCurve:
    """The curve of a lumen, from the part of a series that surrounds it."""
    mean = series.mean()
    seen = mean.array != 0
    artery, inside = lumen.image(series.grid, fwhm_mm) * seen, lumen.image(series.grid, 0) * seen
    weights = background_of(mean, lumen, fwhm_mm).unexplained(artery, FINAL_STEPS)
    precision = float(np.vdot(weights, artery))
    weights /= precision
    blood = np.tensordot(weights, series.frames, 3)
    near = np.maximum(weights, 0)
    rest = np.tensordot(near, series.frames, 3) - blood * np.vdot(near, artery)
    background = rest / np.vdot(near, 1 - artery)
    recovery = osem.recovery(series, artery, weights) if osem else np.ones_like(blood)
    return ArteryCurve(
        corrected=background + (blood - background) / recovery,
        uncorrected=np.tensordot(inside, series.frames, 3) / inside.sum(),
        background=background,
        noise_sd=noise_sd(series, weights, np.array([blood, background])) / recovery,
        recovery=recovery,
        precision=precision,
    )


def combined(curves: list[ArteryCurve]) -> ArteryCurve:
    """The mean of the arteries, each by its precision."""
    precisions = np.array([curve.precision for curve in curves])
    shares = precisions / precisions.sum()
    return ArteryCurve(
        corrected=shares @ [curve.corrected for curve in curves],
        uncorrected=shares @ [curve.uncorrected for curve in curves],
        background=shares @ [curve.background for curve in curves],
        noise_sd=np.sqrt(shares**2 @ [curve.noise_sd**2 for curve in curves]),
        recovery=shares @ [curve.recovery for curve in curves],
        precision=precisions.sum(),
    )
