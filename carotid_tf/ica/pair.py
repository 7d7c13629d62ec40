"""The arteries in a window of probabilities, and which side each is on."""

from dataclasses import dataclass

import numpy as np

from carotid_tf.errors import CarotidError
from carotid_tf.ica.tracking import track_artery
from carotid_tf.imaging.resample import values_at
from carotid_tf.imaging.volume import Scan
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.course import side_at_skull_base
from carotid_tf.vessel.sides import SIDES
from carotid_tf.vessel.tube import Tube

# Two tracks are one artery if they run this close for this share of their length. Carotids only brush.
CLOSEST_MM, SHARED_LENGTH = 6, 0.25


@dataclass(frozen=True)
class TrackedArtery:
    tube: Tube
    length_mm: float
    confidence: float  # The mean probability along the centerline.
    sure_mm: float  # The length along which the probability is over one half.


def track_pair(window: Scan, constants: IcaConstants) -> list[TrackedArtery]:
    """A plausible artery from each half of the window, from left to right. One across both counts once."""
    # An artery may brush the midline. With the whole of the student's overlap, a half could hold both.
    reach = len(window.array) // 2 + constants.midline_overlap_mm // 2
    halves = [window.crop((half, np.s_[:], np.s_[:])) for half in (np.s_[:reach], np.s_[-reach:])]
    found = [_scored(tube, window) for half in halves if (tube := track_artery(half, constants))]
    least_mm = constants.sure_in_a_pair * constants.usual_height_mm(window.grid.shape)
    found = [artery for artery in found if artery.sure_mm >= least_mm]
    if len(found) == 2 and not _are_a_pair(found, window):
        return [max(found, key=lambda artery: artery.sure_mm)]
    return found


def by_side(found: list[TrackedArtery], window: Scan, constants: IcaConstants) -> dict[str, TrackedArtery]:
    """A pair's sides come from its order, and a lone artery's from its course. All else is refused."""
    if len(found) == 2:
        return dict(zip(SIDES, found, strict=True))
    if not found or found[0].sure_mm < constants.sure_alone * constants.usual_height_mm(window.grid.shape):
        raise CarotidError(
            "shows no plausible pair of carotid arteries. The scan must be a T1 of a head that includes the "
            "skull base, is not skull-stripped, and is not upside down or back to front by its header"
        )
    if not (side := _side(found[0], window)):
        raise CarotidError(
            "shows only one carotid artery, and its course does not tell whether it is the left or the "
            "right. The scan must show both, or this one from the neck through the skull base"
        )
    return {side: found[0]}


def _scored(tube: Tube, window: Scan) -> TrackedArtery:
    length_mm, probabilities = tube.centerline.length_mm, values_at(window, tube.points_mm)
    sure_mm = length_mm * float(np.mean(probabilities > 0.5))
    return TrackedArtery(tube, length_mm, float(probabilities.mean()), sure_mm)


def _are_a_pair(found: list[TrackedArtery], window: Scan) -> bool:
    """Not if they are one vessel, or if either clearly has the course of the other side."""
    left, right = found
    apart_mm = left.tube.centerline.nearest(right.tube.points_mm)[0]
    are_one = np.mean(apart_mm < CLOSEST_MM) > SHARED_LENGTH
    return not are_one and _side(left, window) != "right" and _side(right, window) != "left"


def _side(artery: TrackedArtery, window: Scan) -> str | None:
    """Told along the window's axes, which are the head's, in voxels of 1 mm."""
    return side_at_skull_base(Centerline(window.grid.to_voxel(artery.tube.points_mm)))
