"""From a scan to the mask of its two internal carotid arteries, with flags for what may be wrong."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from carotid_tf.ica.bridges import find_bridges
from carotid_tf.ica.doubt import assess, is_doubtful, signs_of_doubt
from carotid_tf.ica.drawing import blended_with, draw, inside_tube
from carotid_tf.ica.pair import TrackedArtery, by_side
from carotid_tf.ica.refining import Refined, refine
from carotid_tf.ica.sighting import Finder, Sighting, best_sighting
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.outputs.flags import on_each_side
from carotid_tf.vessel.sides import SIDES
from carotid_tf.vessel.stretches import Stretch, stretches_where
from carotid_tf.vessel.tube import Tube

COARSEST_MM = 1.5  # Beyond this a lumen is only about three voxels across.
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
    signs: np.ndarray | None  # [point, sign]: what its doubt is judged by. None with no refiner.
    expected_dice: float | None  # None if the model has no assessor.
    doubtful_stretches: list[Stretch]
    bridges: list[Stretch]
    flags: list[str]  # Without the side's name.


@dataclass(frozen=True)
class Carotids:
    mask: LabelMap
    arteries: dict[str, Artery]
    flags: list[str]
    window: Scan  # The first stage's probabilities, where it looked.


def find_carotids(scan: Scan, finder: Finder) -> Carotids:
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
    lumen = inside_tube if refined else partial(blended_with, window, finder.constants.mask_level)
    mask = draw({side: artery.tube for side, artery in arteries.items()}, scan, lumen)
    return Carotids(mask, arteries, flags, window)


def _judged(
    first: TrackedArtery, refined: Refined | None, sighting: Sighting, scan: Scan, finder: Finder
) -> Artery:
    """An artery brought back to the scan's world, with all that may be wrong with it."""
    constants, window = finder.constants, sighting.window
    tube = (refined or first).tube.moved(sighting.to_scan)
    signs = signs_of_doubt(refined, window) if refined else None
    doubt, doubtful = None, first.confidence < constants.doubtful
    if signs is not None and "assessor" in finder.networks:
        doubt = assess(signs, partial(finder.predict, "assessor"))
        doubtful = is_doubtful(doubt.expected_dice, signs.mean(axis=0), constants)
    bridges = find_bridges(tube, window.moved(sighting.to_scan), scan)
    raised = {
        "doubtful": doubtful,
        "short": first.length_mm < constants.short * constants.usual_height_mm(window.grid.shape),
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
