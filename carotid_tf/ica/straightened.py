"""An artery's cross-sections, stacked a millimetre apart: the view that the refiner has of it."""

import numpy as np

from carotid_tf.vessel.centerline import Centerline

RIGHTWARDS = np.array([1.0, 0, 0])  # Every stack starts with this as its first axis, so neighbours lie alike.
PAST_ENDS_MM = 4  # Context for the first and the last section.


def with_run_outs(line: Centerline) -> Centerline:
    """A line with a point a millimetre, carried straight on past each end."""
    steps_mm = np.arange(1, PAST_ENDS_MM + 1)[:, None]
    before = line.points_mm[0] - steps_mm[::-1] * line.tangents[0]
    after = line.points_mm[-1] + steps_mm * line.tangents[-1]
    return Centerline(np.vstack([before, line.points_mm, after]))
