"""Telling the left artery's boxes from the right one's, by where they lie."""

from collections.abc import Sequence

import numpy as np

from carotid_tf.annotations.box_files import Box
from carotid_tf.errors import CarotidError
from carotid_tf.vessel.sides import LEFT, RIGHT

# At one height an artery winds less far sideways than this, and in the neck the two lie further apart.
ONE_ARTERY_MM = 35
SAME_HEIGHT_MM = 5
MIN_SEPARATION_MM = 8
SIDEWAYS_TILTS = np.radians(np.arange(-30, 31, 5))


def assign_sides(boxes: Sequence[Box]) -> np.ndarray:
    """LEFT or RIGHT for each box. Two labels say which boxes belong together, never which side they are."""
    centres_mm = np.array([box.shape.grid.centre_mm for box in boxes])
    heights_mm = np.array([box.shape.grid.corners_mm[:, 2] for box in boxes])
    level = heights_mm.min(axis=1)[:, None] <= heights_mm.max(axis=1) + SAME_HEIGHT_MM
    level = level & level.T
    opposite = level & (np.abs(centres_mm[:, :1] - centres_mm[:, 0]) > ONE_ARTERY_MM)

    def are_two_arteries(group: np.ndarray) -> bool:
        same = group[:, None] == group
        apart_mm = abs(centres_mm[group, 0].mean() - centres_mm[~group, 0].mean())
        return bool(apart_mm >= MIN_SEPARATION_MM and level[~same].any() and not opposite[same].any())

    group = np.array([box.label == boxes[0].label for box in boxes])
    if len({box.label for box in boxes}) != 2 or not are_two_arteries(group):
        if not opposite.any():
            raise CarotidError(
                "the boxes seem to mark one artery only. Box both, since an unboxed artery would be learnt "
                "as background; if these are both, give each side its own label"
            )
        group = _beyond_midline(centres_mm, _rightwards(centres_mm, opposite))
        if not are_two_arteries(group):
            raise CarotidError("the boxes do not fall into a left and a right artery; look for a stray one")
    is_left = group == (centres_mm[group, 0].mean() < centres_mm[~group, 0].mean())
    return np.where(is_left, LEFT, RIGHT)


def _rightwards(centres_mm: np.ndarray, opposite: np.ndarray) -> np.ndarray:
    """The level direction from one artery to the other, which shows how far the head is turned."""
    pairs = opposite & (centres_mm[:, :1] < centres_mm[:, 0])
    step_mm = (pairs.sum(axis=0) - pairs.sum(axis=1)) @ centres_mm * [1, 1, 0]
    return step_mm / np.linalg.norm(step_mm)


def _beyond_midline(centres_mm: np.ndarray, rightwards: np.ndarray) -> np.ndarray:
    """Cut the points in two by the plane with the greatest product of its gap and Otsu's criterion.

    The gap alone may fall within a sparsely boxed artery, and Otsu's criterion alone favours equal halves.
    """
    normals = np.outer(rightwards, np.cos(SIDEWAYS_TILTS)) + np.outer([0, 0, 1], np.sin(SIDEWAYS_TILTS))
    across_mm = (centres_mm - centres_mm.mean(axis=0)) @ normals
    ranked_mm = np.sort(across_mm, axis=0)
    below = np.arange(1, len(centres_mm))[:, None]
    between_variance = ranked_mm.cumsum(axis=0)[:-1] ** 2 / (below * (len(centres_mm) - below))
    score = np.diff(ranked_mm, axis=0) * between_variance
    rank, direction = np.unravel_index(score.argmax(), score.shape)
    return across_mm[:, direction] > ranked_mm[rank, direction]
