"""Arithmetic on curves that have a value for each frame."""

import numpy as np

SMOOTHING = 0.4  # In the logarithm of time, in which a curve's tail is nearly straight.


def tail_at(
    times_s: np.ndarray, middle_s: np.ndarray, duration_s: np.ndarray, curve: np.ndarray
) -> np.ndarray:
    """A curve's tail with less noise, from a line through nearby frames. Times count from injection."""
    values = []
    for time_s in times_s:
        offsets = np.log(np.maximum(middle_s, 1) / max(time_s, 1))
        weights = np.sqrt(duration_s) / (1 + (offsets / SMOOTHING) ** 6)
        values.append(np.polyfit(offsets, curve, 1, w=weights)[1])
    return np.array(values)


def area_to_middles(start_s: np.ndarray, duration_s: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """The area under a curve up to the middle of each frame. A straight line bridges each pause."""
    pauses_s = np.maximum(np.diff(start_s) - duration_s[:-1], 0)
    in_pauses = np.append(0, pauses_s * (curve[:-1] + curve[1:]) / 2)
    return np.cumsum(curve * duration_s + in_pauses) - curve * duration_s / 2


def area(start_s: np.ndarray, duration_s: np.ndarray, curve: np.ndarray) -> float:
    return float(area_to_middles(start_s, duration_s, curve)[-1] + curve[-1] * duration_s[-1] / 2)
