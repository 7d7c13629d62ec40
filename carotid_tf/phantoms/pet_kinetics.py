"""An hour of FDG: the activity of blood and tissue in Bq/mL, corrected for decay."""

from functools import cache

import numpy as np
from scipy import signal

STUDY_S = 3600
HALF_LIFE_S = 6586.2
TICK_S = 0.25
TICKS_S = np.arange(TICK_S / 2, STUDY_S, TICK_S)
BLOOD_FRACTION = 0.04
# K1, k2 and k3, a minute.
RATES = {"grey": (0.102, 0.130, 0.062), "white": (0.054, 0.109, 0.045), "muscle": (0.03, 0.2, 0.015)}


def frame_means(duration_s: np.ndarray) -> dict[str, np.ndarray]:
    """Each compartment's mean over each of the frames that fill the hour."""
    ticks = np.rint(duration_s / TICK_S).astype(int)
    firsts = np.cumsum(ticks) - ticks
    return {name: np.add.reduceat(curve, firsts) / ticks for name, curve in _curves().items()}


def arterial_at(time_s: np.ndarray) -> np.ndarray:
    return np.interp(time_s, TICKS_S, _curves()["artery"])


@cache
def _curves() -> dict[str, np.ndarray]:
    """The bolus has the form of Feng et al. (1993)."""
    time_min = TICKS_S / 60

    def convolved(curve: np.ndarray, response_per_min: np.ndarray) -> np.ndarray:
        return np.maximum(signal.fftconvolve(curve, response_per_min)[: len(curve)] * TICK_S / 60, 0)

    since = np.maximum(time_min - 0.25, 0)
    bolus = (851 * since - 42.7) * np.exp(-4.13 * since)
    artery = 500 * np.maximum(bolus + 21.9 * np.exp(-0.119 * since) + 20.8 * np.exp(-0.0104 * since), 0)
    curves = {"artery": artery, "vein": convolved(artery, time_min / 0.1**2 * np.exp(-time_min / 0.1))}
    for name, (k1, k2, k3) in RATES.items():
        uptake = convolved(artery, k1 * (k3 + k2 * np.exp(-(k2 + k3) * time_min)) / (k2 + k3))
        curves[name] = (1 - BLOOD_FRACTION) * uptake + BLOOD_FRACTION * artery
    return curves
