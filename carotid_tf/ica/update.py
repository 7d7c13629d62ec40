"""The mask update between rounds."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from carotid_tf.ica.heads import Head, fill_tubes
from carotid_tf.imaging.volume import Scan
from carotid_tf.vessel.recentre import recentred
from carotid_tf.vessel.sides import SIDES
from carotid_tf.vessel.tube import Tube

DISK = ndimage.generate_binary_structure(2, 1)[..., None]  # Of radius 1, within a slice.


@dataclass(frozen=True)
class Updated:
    labels: np.ndarray
    passed: int  # How many arteries, counted slice by slice, passed the gate.
    tested: int


def update_mask(
    probabilities: np.ndarray,
    fallback: np.ndarray,
    boxes: np.ndarray,
    side: np.ndarray,
    erode: bool,
    iou: float,
) -> Updated:
    """The paper's four steps on a stack of axial slices. In the paper, `fallback` is the boxes.

    Erode the prediction. Compare it with `fallback`, for each side in each slice. Keep it if their IoU is
    over `iou`, which is the gate, or else fall back. Clip the result to the boxes.
    """
    mask = probabilities > 0.5
    if erode:
        mask = ndimage.binary_erosion(mask, DISK)
    passed = tested = 0
    for label in SIDES.values():
        half = side == label
        passes = _slice_iou(mask & half, fallback & half) > iou
        mask = np.where(half & ~passes, fallback, mask)
        passed, tested = passed + passes.sum(), tested + (fallback & half).any(axis=(0, 1)).sum()
    return Updated(mask & (boxes > 0), int(passed), int(tested))


def update_labels(head: Head, probabilities: np.ndarray, erode: bool, iou: float) -> Updated:
    """A head's next labels. An exact mask stays. A tube follows the mask, but neither shrinks nor grows."""
    first = (head.first_labels > 0.5) & head.known
    if not head.tubes:
        updated = update_mask(probabilities, first, head.boxes, head.side, erode, iou)
        is_kept = head.is_exact | (updated.labels == first)
        return replace(updated, labels=np.where(is_kept, head.first_labels, updated.labels))
    fallback = ndimage.binary_erosion(first, DISK) if erode else first  # Like is compared with like.
    updated = update_mask(probabilities, fallback, head.boxes, head.side, erode, iou)
    # Averaging with the first labels stops the tube from drifting away over the rounds.
    votes = Scan(
        np.where(head.known, (updated.labels + head.first_labels) / 2, head.first_labels), head.grid.affine
    )
    moved = {side: _follow(tube, votes) for side, tube in head.tubes.items()}
    return replace(updated, labels=fill_tubes(moved, head.grid))


def _follow(tube: Tube, votes: Scan) -> Tube:
    """The tube moved to the middle of the votes, at its old radius."""
    return Tube.about(recentred(tube.centerline, votes).points_mm, tube.radius_mm.mean())


def _slice_iou(mask: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The intersection over union in each axial slice."""
    return (mask & other).sum(axis=(0, 1)) / np.maximum((mask | other).sum(axis=(0, 1)), 1)
