"""How far an artery's mask can be trusted, from how sure the two stages are and how well they agree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carotid_tf.ica.refining import Refined
from carotid_tf.imaging.resample import values_at
from carotid_tf.imaging.volume import Scan
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.vessel.recentre import STEP_MM
from carotid_tf.vessel.tube import Tube

# An assessor's inputs, in order. Stored assessors depend on what each one means.
SIGNS = ("stages_agree", "student_hesitates", "refiner_hesitates", "rival")
OWN_RADII = 2  # Farther out in a cross-section, the student sees another limb or another vessel.
RIVAL_BEYOND_MM, FAINTEST_RIVAL = 5, 0.1  # About a diameter from the centerline, and above the background.
LOCAL_SMOOTHING_MM = 3.0  # One section alone is noisy.


@dataclass(frozen=True)
class Doubt:
    expected_dice: float
    local_dice: np.ndarray  # At each point: the Dice to expect if all of the artery looked as it does there.


def signs_of_doubt(refined: Refined, window: Scan) -> np.ndarray:
    """[point, sign]. `window` holds the student's probabilities."""
    tube, refiner = refined.tube, refined.probabilities
    distance_mm = np.linalg.norm(refined.pixels_mm - tube.points_mm[:, None, None], axis=-1)
    student = values_at(window, refined.pixels_mm) * (distance_mm < OWN_RADII * tube.radius_mm[:, None, None])
    signs = _soft_dice(student, refiner), _hesitation(student), _hesitation(refiner), _rival(tube, window)
    return np.column_stack(np.broadcast_arrays(*signs))


def assess(signs: np.ndarray, assessor: Callable[[np.ndarray], np.ndarray]) -> Doubt:
    """The assessor was fitted on whole arteries' mean signs. Its rating of a stretch is an extrapolation.

    It was also fitted on single members. Their mean hesitates more where they disagree, which adds doubt.
    """
    local = ndimage.gaussian_filter1d(signs, LOCAL_SMOOTHING_MM / STEP_MM, axis=0)
    whole, *along = assessor(np.vstack([signs.mean(axis=0), local]))[:, 0].tolist()
    return Doubt(whole, np.array(along))


def is_doubtful(expected_dice: float, mean_signs: np.ndarray, constants: IcaConstants) -> bool:
    """A strong rival makes a mask either right or wholly wrong, which no expected Dice can express."""
    return (
        expected_dice < constants.doubtful_dice or mean_signs[SIGNS.index("rival")] > constants.doubtful_rival
    )


def _soft_dice(sections: np.ndarray, others: np.ndarray) -> np.ndarray:
    return 2 * (sections * others).sum(axis=(1, 2)) / ((sections**2 + others**2).sum(axis=(1, 2)) + 1)


def _hesitation(sections: np.ndarray) -> np.ndarray:
    """0 if every probability is 0 or 1, and near 1 if all are faint."""
    return 1 - np.square(sections).sum(axis=(1, 2)) / (sections.sum(axis=(1, 2)) + 1)


def _rival(tube: Tube, window: Scan) -> float:
    """The root of the share of this half's probability that lies away from the tube, in a look-alike."""
    middle = len(window.array) / 2
    voxels = np.argwhere(window.array > FAINTEST_RIVAL)
    voxels = voxels[(voxels[:, 0] < middle) == (window.grid.to_voxel(tube.points_mm)[:, 0].mean() < middle)]
    probabilities = window.array[tuple(voxels.T)]
    is_away = tube.centerline.nearest(window.grid.to_world(voxels))[0] > RIVAL_BEYOND_MM
    return float(np.sqrt(probabilities[is_away].sum() / (probabilities.sum() + 1)))
