"""The labelled arteries that patches are cut from. Right ones are mirrored, so there is one side to learn."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from carotid_tf.engine.patches import Patch, sample
from carotid_tf.engine.targets import UNKNOWN
from carotid_tf.ica.heads import Head
from carotid_tf.ica.search import tissue_gain
from carotid_tf.ica.straightened import PAST_ENDS_MM, RIGHTWARDS, with_run_outs
from carotid_tf.ica.tracking import track_artery
from carotid_tf.imaging.volume import Scan
from carotid_tf.measure.regions import bounding_region
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.vessel.sides import RIGHT, SIDES
from carotid_tf.vessel.tube import Tube

# Bright arteries are learnt quickly. Those brighter than this come up less often, down to this share.
GREY_BLOOD, RAREST = 0.6, 0.25


@dataclass(frozen=True, eq=False)
class LeftArtery:
    """One artery in its head. The tube is in that head's voxels, which are 1 mm."""

    image: np.ndarray
    gain: float
    target: np.ndarray
    tube: Tube

    def at(self, positions_ijk: np.ndarray) -> Patch:
        return sample(self.image, positions_ijk) * self.gain, sample(self.target, positions_ijk, UNKNOWN)

    @cached_property
    def course(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Its points, frames and radii, running on a little past each end."""
        line = with_run_outs(self.tube.centerline)
        return line.points_mm, line.frames(RIGHTWARDS), np.pad(self.tube.radius_mm, PAST_ENDS_MM, "edge")

    @property
    def blood_level(self) -> float:
        return self.gain * float(np.median(self.image[self.target > 0.5]))


class LeftArteries:
    def __init__(self, labels: Mapping[Head, np.ndarray], constants: IcaConstants) -> None:
        self.arteries = [one for head, label in labels.items() for one in _arteries(head, label, constants)]
        blood = np.array([artery.blood_level for artery in self.arteries])
        weights = np.maximum(GREY_BLOOD / np.maximum(blood, GREY_BLOOD), RAREST)
        self.chances = weights / weights.sum()

    def draw(self, rng: Generator) -> LeftArtery:
        return self.arteries[rng.choice(len(self.arteries), p=self.chances)]


def _arteries(head: Head, labels: np.ndarray, constants: IcaConstants) -> list[LeftArtery]:
    gain = float(tissue_gain(head.image[head.window].astype(np.float32), constants.tissue_level))
    target = head.target(labels)
    arteries = []
    for side in SIDES.values():
        mirror = np.s_[:: -1 if side == RIGHT else 1]
        own = Scan((labels * (head.side == side))[mirror], np.eye(4))
        if own.array.any() and (
            tube := track_artery(own.crop(bounding_region(own.array > 0, margin=3)), constants)
        ):
            arteries.append(LeftArtery(head.image[mirror], gain, target[mirror], tube))
    return arteries
