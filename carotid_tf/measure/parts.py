"""The parts of a carotid that a mask shows whole, and their label map."""

from itertools import product

import numpy as np

from carotid_tf.imaging.volume import LabelMap
from carotid_tf.measure.calibre import Calibre
from carotid_tf.vessel.parts import PARTS, find_borders
from carotid_tf.vessel.sides import SIDES

PART_LABELS = {pair: label for label, pair in enumerate(product(SIDES, PARTS), 1)}
CUT_CLEARANCE_MM = 2.5  # An artery's radius: a slanting cut through the neck reaches this far up one wall.
FARTHEST_MM = 8.0  # From the centerline. A voxel beyond it is a stray.


def whole_parts_mm(calibre: Calibre, side: str) -> dict[str, tuple[float, float]]:
    """Where each part begins and ends, of those that neither an end of the mask nor a gap cuts."""
    return {
        part: (start_mm, end_mm)
        for part, (start_mm, end_mm) in find_borders(calibre.centerline, side).parts_mm.items()
        if start_mm >= CUT_CLEARANCE_MM and not (calibre.gaps & calibre.between(start_mm, end_mm)).any()
    }


def label_parts(mask: LabelMap, calibres: dict[str, Calibre]) -> LabelMap:
    """The mask with `PART_LABELS` in place of its own, and 0 outside the whole parts."""
    labels = np.zeros_like(mask.array, np.uint8)
    for side, calibre in calibres.items():
        voxels = np.argwhere(mask.array == SIDES[side])
        distance_mm, nearest = calibre.centerline.nearest(mask.grid.to_world(voxels))
        for part, between_mm in whole_parts_mm(calibre, side).items():
            inside = calibre.between(*between_mm)[nearest] & (distance_mm < FARTHEST_MM)
            labels[tuple(voxels[inside].T)] = PART_LABELS[side, part]
    return mask.with_array(labels)
