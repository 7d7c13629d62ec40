"""Setting a curve's scale by blood samples, and carrying their plasma and parent fractions over to it."""

from dataclasses import dataclass, replace

import numpy as np

from carotid_tf.errors import CarotidError
from carotid_tf.pet.correct import ArteryCurve
from carotid_tf.pet.curves import tail_at
from carotid_tf.pet.samples import Samples
from carotid_tf.pet.series import Series

LATE_S = 300  # From this long after the injection, neither a delay nor dispersion in a tube matters.
BEYOND_LAST_FRAME = 1.1  # The last sample is often drawn just after the scan.
PLAUSIBLE_SCALES = (0.3, 3)
SAMPLE_SD = 0.03  # The least relative error of one sample against the curve.
UNSCALED_SD = 0.1  # Of the scale without samples, most of it from the mask's calibre.


@dataclass(frozen=True, eq=False)
class Blood:
    """A value for each frame. Without samples of them, there is no plasma or parent fraction."""

    whole_blood: np.ndarray
    noise_sd: np.ndarray
    plasma: np.ndarray | None = None
    parent_fraction: np.ndarray | None = None
    scale: float = 1
    scale_sd: float = UNSCALED_SD  # Relative.
    samples_used: int = 0

    @property
    def uncertainty(self) -> np.ndarray:
        """The standard deviation from noise and from the scale together."""
        return np.hypot(self.noise_sd, self.scale_sd * self.whole_blood)

    @property
    def available(self) -> np.ndarray:
        """What tissue can take up: the parent tracer in plasma, as far as that is known."""
        plasma = self.whole_blood if self.plasma is None else self.plasma
        return plasma if self.parent_fraction is None else plasma * self.parent_fraction


def calibrate(curve: ArteryCurve, series: Series, injection_s: float, samples: Samples | None) -> Blood:
    blood = Blood(curve.corrected, curve.noise_sd)
    if samples is None:
        return blood
    frames_s, samples_s = series.middle_s - injection_s, samples.time_s - injection_s
    late = (samples_s >= LATE_S) & (
        samples_s <= BEYOND_LAST_FRAME * (frames_s[-1] + series.duration_s[-1] / 2)
    )

    def ratios(measured: np.ndarray, derived: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        used = late & (measured > 0)
        return samples_s[used], measured[used] / tail_at(
            samples_s[used], frames_s, series.duration_s, derived
        )

    if len(scales := ratios(samples.whole_blood, curve.corrected)[1]):
        scale = _plausible(float(scales.mean()), samples)
        scale_sd = max(scales.std(ddof=min(len(scales) - 1, 1)) / scale, SAMPLE_SD) / np.sqrt(len(scales))
        blood = Blood(
            scale * curve.corrected, scale * curve.noise_sd, None, None, scale, scale_sd, len(scales)
        )
    paired = (samples.whole_blood > 0) & (samples.plasma > 0)
    if paired.any():
        plasma_s, plasma_ratios = samples_s[paired], samples.plasma[paired] / samples.whole_blood[paired]
    else:
        plasma_s, plasma_ratios = ratios(samples.plasma, blood.whole_blood)
    if len(plasma_s):
        _plausible(float(np.median(plasma_ratios)), samples)
        blood = replace(blood, plasma=blood.whole_blood * np.interp(frames_s, plasma_s, plasma_ratios))
    if (known := np.isfinite(samples.parent_fraction) & (samples_s > 0)).any():
        # All of the tracer is parent when it is injected.
        parent = np.interp(frames_s, [0, *samples_s[known]], [1, *samples.parent_fraction[known]])
        blood = replace(blood, parent_fraction=parent)
    return blood


def _plausible(scale: float, samples: Samples) -> float:
    if not PLAUSIBLE_SCALES[0] < scale < PLAUSIBLE_SCALES[1]:
        raise CarotidError(
            f"the samples in {samples.path} are {scale:.3g} times the curve. Their times must be in seconds "
            "and their activities in the PET's units, unless their sidecar gives other Units"
        )
    return scale
