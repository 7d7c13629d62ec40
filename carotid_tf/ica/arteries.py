"""From a scan to the mask of its two internal carotid arteries, with flags for what may be wrong."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import ndimage

from carotid_tf.engine.model import Model
from carotid_tf.ica.bridges import Bridge, find_bridges
from carotid_tf.ica.pair import TrackedArtery, by_side, track_pair
from carotid_tf.imaging.poses import head_grids
from carotid_tf.imaging.resample import resample, values_at
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.outputs.flags import on_each_side
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.vessel.sides import SIDES
from carotid_tf.vessel.tube import Tube

COARSEST_MM = 1.5  # Beyond this a lumen is only about three voxels across.
BEYOND_TUBE_MM = 1.0  # Probabilities further out belong to a neighbour, such as the cavernous sinus.
FLAGS = on_each_side(
    {
        "absent": "The {side} artery was not found. It may be occluded, or out of view.",
        "doubtful": "The network is unsure of the {side} artery.",
        "short": "The {side} artery is much shorter than usual, as when the neck is cut off.",
        "bridged": "A stretch of the {side} artery was drawn without being seen.",
    }
) | {"coarse_voxels": f"A voxel's edge is over {COARSEST_MM} mm, so a lumen is only a few voxels across."}


class Finder(Model, Protocol):
    """A carotid model, on this machine or on a server."""

    @property
    def constants(self) -> IcaConstants: ...

    def __call__(self, head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A head at 1 mm in RAS order, to a window's probabilities and its corner."""


@dataclass(frozen=True)
class Segmentation:
    mask: LabelMap
    arteries: dict[str, TrackedArtery]
    bridges: dict[str, list[Bridge]]  # Only the sides that have any.
    flags: list[str]
    window: Scan  # The network's probabilities, where it looked.


def find_carotids(scan: Scan, finder: Finder) -> Segmentation:
    """Run the network, track an artery on each side, and draw them on the scan's own grid."""
    constants = finder.constants
    window, found = _search(scan, finder)
    arteries = by_side(found, window, constants)
    bridges = {side: own for side, one in arteries.items() if (own := find_bridges(one.tube, window, scan))}
    flags = [
        *_artery_flags(arteries, window, constants),
        *(f"{side}_bridged" for side in bridges),
        *_scan_flags(scan),
    ]
    return Segmentation(_mask(arteries, window, scan, constants.mask_level), arteries, bridges, flags, window)


def _search(scan: Scan, finder: Finder) -> tuple[Scan, list[TrackedArtery]]:
    """The window and its arteries, with the head in whichever of its possible poses shows the most artery."""
    attempts = []
    for grid in head_grids(scan.grid):
        probabilities, corner = finder(resample(scan, grid).array)
        window = Scan(probabilities, grid.block(corner, probabilities.shape).affine)
        attempts.append((window, track_pair(window, finder.constants)))
    return max(attempts, key=lambda attempt: sum(one.sure_mm * one.confidence for one in attempt[1]))


def _artery_flags(arteries: dict[str, TrackedArtery], window: Scan, constants: IcaConstants) -> list[str]:
    shortest_mm = constants.short * window.grid.shape[2]
    return [
        *(f"{side}_absent" for side in SIDES if side not in arteries),
        *(f"{side}_doubtful" for side, artery in arteries.items() if artery.confidence < constants.doubtful),
        *(f"{side}_short" for side, artery in arteries.items() if artery.length_mm < shortest_mm),
    ]


def _scan_flags(scan: Scan) -> list[str]:
    return ["coarse_voxels"] if scan.grid.spacing_mm.max() > COARSEST_MM else []


def _mask(arteries: dict[str, TrackedArtery], window: Scan, scan: Scan, level: float) -> LabelMap:
    """Each artery's lumen, with its side's label, on the scan's own grid."""
    labels = np.zeros_like(scan.array, np.uint8)
    for side, artery in arteries.items():
        region = scan.grid.around(artery.tube.points_mm, 2 * artery.tube.radius_mm.max())
        if labels[region].size:
            labels[region][_lumen(artery.tube, window, scan.grid.crop(region), level)] = SIDES[side]
    return LabelMap(labels, scan.affine, scan.forms)


def _lumen(tube: Tube, window: Scan, grid: Grid, level: float) -> np.ndarray:
    """The largest piece in which the mean of the tube and the probabilities round it is over `level`."""
    filled = tube.fill(grid)
    near = np.argwhere(tube.widened(BEYOND_TUBE_MM).fill(grid) > 0.5)
    filled[tuple(near.T)] += values_at(window, grid.to_world(near))
    pieces, _ = ndimage.label(filled / 2 > level, np.ones((3, 3, 3)))
    return pieces == np.bincount(pieces[pieces > 0], minlength=2)[1:].argmax() + 1
