"""A map of the net influx rate Ki, for a tracer that tissue traps (Patlak et al. 1983)."""

import numpy as np
from scipy import ndimage

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import Scan
from carotid_tf.pet.alignment import AlignedStudy
from carotid_tf.pet.curves import area_to_middles, tail_at
from carotid_tf.pet.series import StoredSeries

FEWEST_FRAMES = 2


def patlak_frames(since_injection_s: np.ndarray, from_min: float) -> np.ndarray:
    """Which frames, by their starts, the line is fitted to."""
    if not from_min > 0:
        raise CarotidError(f"the Patlak fit must start some minutes after the injection, not {from_min:g}")
    late = since_injection_s >= 60 * from_min - 1
    if late.sum() < FEWEST_FRAMES:
        raise CarotidError(
            f"the Patlak fit needs {FEWEST_FRAMES} frames that start at {from_min:g} min or later, "
            f"but there are {late.sum()}"
        )
    return late


def ki_map(stored: StoredSeries, study: AlignedStudy, available: np.ndarray, from_min: float) -> Scan:
    """Ki a minute on the PET's grid, with the head where it lay when the tracer arrived.

    Tissue is Ki times the area under the `available` curve so far, plus a volume times that curve. Least
    squares makes Ki a weighted sum of the frames, so they are read one at a time.
    """
    series, grid, injection_s = study.skull_base, stored.grid, stored.metadata.injection_s
    late, middle_s = patlak_frames(series.start_s - injection_s, from_min), series.middle_s - injection_s
    area_min = area_to_middles(series.start_s, series.duration_s, available)[late] / 60
    design = np.column_stack([area_min, tail_at(middle_s[late], middle_s, series.duration_s, available)])
    trust = np.sqrt(series.exposure_s[late])
    weights = np.linalg.pinv(design * trust[:, None])[0] * trust
    terms = dict(
        zip(np.flatnonzero(study.kept)[late], zip(weights, study.poses[late], strict=True), strict=True)
    )
    ki = np.zeros(grid.shape, np.float32)
    for number, frame in enumerate(stored.frames()):
        if number in terms:
            weight, pose = terms[number]
            to_frame = np.linalg.solve(grid.affine, pose @ grid.affine)
            ki += np.float32(weight) * ndimage.affine_transform(frame, to_frame, order=1, mode="nearest")
    return Scan(ki, grid.affine)
