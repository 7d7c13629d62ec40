"""How far an artery's mask can be trusted, from how sure the two stages are and how well they agree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carotid_tf.ica.pair import TrackedArtery
from carotid_tf.ica.refining import Refined
from carotid_tf.imaging.resample import values_at
from carotid_tf.imaging.volume import Scan
from carotid_tf.vessel.tube import ramp

SIGNS = (
    "seen",
    "student_agrees",
    "student_hesitates",
    "refiner_peak",
    "refiner_agrees",
    "refiner_hesitates",
    "moved",
    "radius",
    "radius_change",
    "rival",
    "length",
    "stages_agree",
)
LOCAL_SMOOTHING_MM = 3.0


@dataclass(frozen=True)
class Doubt:
    expected_dice: float
    local_dice: np.ndarray  # At each point: the Dice to expect if all of the artery looked as it does there.


def signs_of_doubt(first: TrackedArtery, refined: Refined, window: Scan) -> np.ndarray:
    """[point, sign], in the order of `SIGNS`."""
    tube, second = refined.tube, refined.probabilities
    distance_mm = np.linalg.norm(refined.pixels_mm - tube.points_mm[:, None, None], axis=-1)
    disc = ramp(tube.radius_mm[:, None, None] - distance_mm, 1)
    student = values_at(window, refined.pixels_mm) * (distance_mm < 2 * tube.radius_mm[:, None, None])
    moved_mm, nearest = first.tube.centerline.nearest(tube.points_mm)
    voxels = np.argwhere(window.array > 0.1)
    weights = window.array[tuple(voxels.T)]
    same_half = (voxels[:, 0] < len(window.array) / 2) == (
        window.grid.to_voxel(tube.points_mm)[:, 0].mean() < len(window.array) / 2
    )
    far = tube.centerline.nearest(window.grid.to_world(voxels))[0] > 5
    signs = {
        "seen": values_at(window, tube.points_mm),
        "student_agrees": _soft_dice(student, disc),
        "student_hesitates": _hesitation(student),
        "refiner_peak": second.max(axis=(1, 2)),
        "refiner_agrees": _soft_dice(second, disc),
        "refiner_hesitates": _hesitation(second),
        "moved": moved_mm,
        "radius": np.log(tube.radius_mm),
        "radius_change": np.abs(np.log(tube.radius_mm / (first.tube.radius_mm[nearest] + 0.1))),
        "rival": np.sqrt(weights[same_half & far].sum() / (weights[same_half].sum() + 1)),
        "length": min(tube.centerline.length_mm / 100, 1),
        "stages_agree": _soft_dice(student, second),
    }
    return np.column_stack(np.broadcast_arrays(*(signs[name] for name in SIGNS)))


def assess(signs: np.ndarray, assessor: Callable[[np.ndarray], np.ndarray]) -> Doubt:
    """The assessor is fitted on whole arteries. It is linear in the signs, so it also rates each stretch."""
    local = ndimage.gaussian_filter1d(signs, LOCAL_SMOOTHING_MM, axis=0)
    whole, *along = assessor(np.vstack([signs.mean(axis=0), local]))[:, 0].tolist()
    return Doubt(whole, np.array(along))


def _soft_dice(sections: np.ndarray, others: np.ndarray) -> np.ndarray:
    return 2 * (sections * others).sum(axis=(1, 2)) / ((sections**2 + others**2).sum(axis=(1, 2)) + 1)


def _hesitation(sections: np.ndarray) -> np.ndarray:
    """0 if every probability is 0 or 1, and near 1 if all are faint."""
    return 1 - np.square(sections).sum(axis=(1, 2)) / (sections.sum(axis=(1, 2)) + 1)
