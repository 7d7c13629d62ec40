"""From a scan to the mask of its two internal carotid arteries, with flags for what may be wrong."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from carotid_tf.ica.bridges import find_bridges
from carotid_tf.ica.doubt import Doubt, assess, signs_of_doubt
from carotid_tf.ica.pair import TrackedArtery, by_side
from carotid_tf.ica.refining import Refined, refine
from carotid_tf.ica.sighting import Finder, Sighting, best_sighting
from carotid_tf.imaging.resample import values_at
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.outputs.flags import on_each_side
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.vessel.sides import SIDES
from carotid_tf.vessel.stretches import Stretch, stretches_where
from carotid_tf.vessel.tube import Tube

COARSEST_MM = 1.5  # Beyond this a lumen is only about three voxels across.
BEYOND_TUBE_MM = 1.0  # Probabilities further out belong to a neighbour, such as the cavernous sinus.
FLAGS = on_each_side(
    {
        "absent": "The {side} artery was not found. It may be occluded, or out of view.",
        "doubtful": "The model is unsure of the {side} artery. Look at it before you use it.",
        "short": "The {side} artery is much shorter than usual, as when the neck is cut off.",
        "bridged": "A stretch of the {side} artery was drawn without being seen.",
    }
) | {"coarse_voxels": f"A voxel's edge is over {COARSEST_MM} mm, so a lumen is only a few voxels across."}


@dataclass(frozen=True)
class Artery:
    """One side's artery, in the scan's own world."""

    tube: Tube
    confidence: float  # The first stage's mean probability along it.
    signs: np.ndarray | None  # [point, sign]: what its doubt is judged by. It takes a refiner.
    expected_dice: float | None  # It takes an assessor.
    doubtful: list[Stretch]
    bridges: list[Stretch]
    flags: list[str]  # Without the side's name.


@dataclass(frozen=True)
class Segmentation:
    mask: LabelMap
    arteries: dict[str, Artery]
    flags: list[str]
    window: Scan  # The first stage's probabilities, where it looked.


def find_carotids(scan: Scan, finder: Finder) -> Segmentation:
    """Find an artery on each side, refine and judge it, and draw it on the scan's own grid."""
    sighting = best_sighting(scan, finder)
    tracked = by_side(sighting.arteries, sighting.window, finder.constants)
    refined: dict[str, Refined] = {}
    if "refiner" in finder.networks:
        tubes = {side: artery.tube for side, artery in tracked.items()}
        refined = refine(tubes, sighting, partial(finder.predict, "refiner"))
    arteries = {side: _judged(tracked[side], refined.get(side), sighting, scan, finder) for side in tracked}
    flags = [f"{side}_absent" for side in SIDES if side not in arteries]
    flags += [f"{side}_{flag}" for side, artery in arteries.items() for flag in artery.flags]
    flags += ["coarse_voxels"] if scan.grid.spacing_mm.max() > COARSEST_MM else []
    window = sighting.window.moved(sighting.to_scan)
    return Segmentation(
        _mask(arteries, None if refined else window, scan, finder.constants), arteries, flags, window
    )


def _judged(
    first: TrackedArtery, refined: Refined | None, sighting: Sighting, scan: Scan, finder: Finder
) -> Artery:
    constants, window = finder.constants, sighting.window
    tube = (refined or first).tube.moved(sighting.to_scan)
    signs = signs_of_doubt(first, refined, window) if refined else None
    doubt: Doubt | None = None
    if signs is not None and "assessor" in finder.networks:
        doubt = assess(signs, partial(finder.predict, "assessor"))
    bridges = find_bridges(tube, window.moved(sighting.to_scan), scan)
    raised = {
        "doubtful": doubt.expected_dice < constants.doubtful_dice
        if doubt
        else first.confidence < constants.doubtful,
        "short": first.length_mm < constants.short * window.grid.shape[2],
        "bridged": bridges,
    }
    return Artery(
        tube,
        first.confidence,
        signs,
        doubt.expected_dice if doubt else None,
        stretches_where(doubt.local_dice < constants.doubtful_stretch_dice, tube.centerline) if doubt else [],
        bridges,
        [flag for flag, is_raised in raised.items() if is_raised],
    )


def _mask(arteries: dict[str, Artery], window: Scan | None, scan: Scan, constants: IcaConstants) -> LabelMap:
    """Each artery's lumen, with its side's label. Unless it was refined, `window` helps to shape it."""
    labels = np.zeros_like(scan.array, np.uint8)
    for side, artery in arteries.items():
        region = scan.grid.around(artery.tube.points_mm, 2 * artery.tube.radius_mm.max())
        if labels[region].size:
            grid = scan.grid.crop(region)
            lumen = (
                _blended(artery.tube, window, grid) > constants.mask_level
                if window
                else artery.tube.fill(grid) > 0.5
            )
            labels[region][_largest_piece(lumen) if window else lumen] = SIDES[side]
    return LabelMap(labels, scan.affine, scan.forms)


def _blended(tube: Tube, window: Scan, grid: Grid) -> np.ndarray:
    """The mean of the tube and the probabilities round it."""
    filled = tube.fill(grid)
    near = np.argwhere(tube.widened(BEYOND_TUBE_MM).fill(grid) > 0.5)
    filled[tuple(near.T)] += values_at(window, grid.to_world(near))
    return filled / 2


def _largest_piece(mask: np.ndarray) -> np.ndarray:
    pieces, _ = ndimage.label(mask, np.ones((3, 3, 3)))
    return pieces == np.bincount(pieces[pieces > 0], minlength=2)[1:].argmax() + 1
