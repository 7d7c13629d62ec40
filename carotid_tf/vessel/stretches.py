"""Stretches of a vessel that a user should look at."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.polyline import runs

SHORTEST_MM = 5.0  # About one diameter. Noise and bends make shorter ones.


@dataclass(frozen=True)
class Stretch:
    """Where it starts and ends, in RAS mm, in the direction of flow."""

    start_mm: np.ndarray
    end_mm: np.ndarray
    length_mm: float

    def as_json(self) -> dict[str, Any]:
        return {name: np.round(value, 1).tolist() for name, value in asdict(self).items()}


def stretches_where(is_marked: np.ndarray, line: Centerline) -> list[Stretch]:
    """Each long enough run of marked points."""
    step_mm = line.along_mm[1]
    stretches = [
        Stretch(line.points_mm[run][0], line.points_mm[run][-1], float(np.ptp(line.along_mm[run]) + step_mm))
        for run in runs(is_marked)
    ]
    return [stretch for stretch in stretches if stretch.length_mm >= SHORTEST_MM]
