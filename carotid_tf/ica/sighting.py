"""The first stage: finding the arteries with the head in whichever pose shows them best."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from carotid_tf.engine.model import Model
from carotid_tf.ica.pair import TrackedArtery, track_pair
from carotid_tf.ica.posing import POSED_GRID, read_pose
from carotid_tf.ica.search import tissue_gain
from carotid_tf.imaging.intensity import compress_highlights, eight_bits, grey_range
from carotid_tf.imaging.poses import head_grids
from carotid_tf.imaging.resample import resample, values_at
from carotid_tf.imaging.volume import Scan
from carotid_tf.recipes.constants import IcaConstants


class Finder(Model, Protocol):
    """A carotid model, on this machine or on a server."""

    @property
    def constants(self) -> IcaConstants: ...

    def __call__(self, head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A head at 1 mm in RAS order, to a window's probabilities and its corner."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """One look at a head. Its world is the scan's, or that of the head after it was turned and resized."""

    head: Scan
    window: Scan  # The probabilities, at 1 mm along the head's axes.
    arteries: list[TrackedArtery]
    to_scan: np.ndarray  # The 4 x 4 matrix from its world to the scan's.
    constants: IcaConstants

    @property
    def score(self) -> float:
        """The length of artery that it is sure of, weighted by its confidence."""
        return sum(artery.sure_mm * artery.confidence for artery in self.arteries)

    @property
    def shows_a_clear_pair(self) -> bool:
        least_mm = self.constants.sure_in_a_posed_pair * self.constants.usual_height_mm(
            self.window.grid.shape
        )
        return [artery.sure_mm >= least_mm for artery in self.arteries] == [True, True]

    def image_at(self, points_mm: np.ndarray) -> np.ndarray:
        """The head's intensities at world points, on the scale that the student sees."""
        black, white, gain = self._scale
        levels = eight_bits(values_at(self.head, points_mm), black, white) * self.head.grid.contains(
            points_mm
        )
        return compress_highlights(levels * gain, self.constants.highlight_slope)

    @cached_property
    def _scale(self) -> tuple[float, float, float]:
        black, white = grey_range(self.head.array, np, self.constants.headroom)
        near = self.head.crop(self.head.grid.around(self.window.grid.corners_mm))
        levels = eight_bits(resample(near, self.window.grid).array, black, white)
        return black, white, float(tissue_gain(levels, self.constants.tissue_level))


def best_sighting(scan: Scan, finder: Finder) -> Sighting:
    """The look that shows the most artery: along any axes that the header suggests, or after posing."""
    heads = (resample(scan, grid) for grid in head_grids(scan.grid))
    best = max((_look(head, head, np.eye(4), finder) for head in heads), key=lambda look: look.score)
    if "pose" not in finder.networks:
        return best
    pose = read_pose(best.head, best.window.grid.centre_mm, partial(finder.predict, "pose"), best.constants)
    if pose.is_usual and best.arteries:
        return best
    head = best.head.moved(pose.to_standard)
    posed = _look(head, resample(head, POSED_GRID), np.linalg.inv(pose.to_standard), finder)
    # Half a head is misread as a turned one, and in that pose a look-alike can pass for its missing artery.
    if len(best.arteries) == 1 and not posed.shows_a_clear_pair:
        return best
    return max(best, posed, key=lambda look: look.score)


def _look(head: Scan, upright: Scan, to_scan: np.ndarray, finder: Finder) -> Sighting:
    """`upright` is `head` along the axes of its world. The refiner reads `head`, to save an interpolation."""
    probabilities, corner = finder(upright.array)
    window = Scan(probabilities, upright.grid.block(corner, probabilities.shape).affine)
    return Sighting(head, window, track_pair(window, finder.constants), to_scan, finder.constants)
