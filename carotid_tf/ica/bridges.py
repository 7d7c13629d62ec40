"""The stretches of a tracked artery that were drawn without being seen."""

import numpy as np
from scipy import ndimage

from carotid_tf.imaging.resample import values_at
from carotid_tf.imaging.volume import Scan
from carotid_tf.vessel.sections import polar_offsets_mm
from carotid_tf.vessel.stretches import Stretch, stretches_where
from carotid_tf.vessel.tube import Tube

FADED = 0.2  # Of the edge's strength both below and above.
RAYS = 16
EDGE_RADII = np.linspace(0.5, 1.5, 5)  # Where the lumen's edge is looked for, in radii of the tube.
EDGE_SMOOTHING = (1.5, 1, 0)  # Against noise: in points along the line, in rays, and none across the edge.


def find_bridges(tube: Tube, probabilities: Scan, head: Scan) -> list[Stretch]:
    """Where the network saw no artery, or where the image shows none and the network filled it in."""
    line = tube.centerline
    unseen = (values_at(probabilities, line.points_mm) < 0.5) | _fades_and_returns(_edge_strength(tube, head))
    return stretches_where(unseen, line)


def _edge_strength(tube: Tube, head: Scan) -> np.ndarray:
    """At each point, how much the image changes across the lumen's edge, whether blood is bright or dark."""
    offsets_mm = polar_offsets_mm(np.median(tube.radius_mm) * EDGE_RADII, RAYS)
    rays = values_at(head, tube.centerline.cross_sections_mm(offsets_mm))
    rays = ndimage.gaussian_filter(rays, EDGE_SMOOTHING, mode=("nearest", "wrap", "nearest"))
    return np.abs(np.diff(rays, axis=2)).mean(axis=(1, 2))


def _fades_and_returns(strength: np.ndarray) -> np.ndarray:
    """True in each deep valley. Blood that only fades as it rises is usual, since the scan saturates it."""
    below, above = np.maximum.accumulate(strength), np.maximum.accumulate(strength[::-1])[::-1]
    return strength < FADED * np.minimum(below, above)
