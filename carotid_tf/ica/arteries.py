"""From a scan to its two arteries, or to the reason why they cannot be there."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from carotid_tf.errors import CarotidError
from carotid_tf.ica.tracking import track_artery
from carotid_tf.imaging.resample import canonical_grid, resample, values_at
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.vessel.sides import SIDES
from carotid_tf.vessel.tube import Tube

CLOSEST_MM = 6
COARSEST_MM = 1.5


class Finder(Protocol):
    """A carotid model, on this machine or on a server."""

    @property
    def constants(self) -> IcaConstants: ...

    def __call__(self, head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A head at 1 mm in RAS order, to a window's probabilities and its corner."""


@dataclass(frozen=True)
class Artery:
    tube: Tube
    length_mm: float
    confidence: float  # The mean probability along the centerline.
    sure_mm: float


@dataclass(frozen=True)
class Segmentation:
    mask: LabelMap
    arteries: dict[str, Artery]
    flags: list[str]
    window: Scan  # The network's probabilities, where it looked.


def find_arteries(scan: Scan, finder: Finder) -> Segmentation:
    head, constants = resample(scan, canonical_grid(scan.grid)), finder.constants
    probabilities, corner = finder(head.array)
    affine = head.affine.copy()
    affine[:3, 3] = head.grid.to_world(corner)
    window = Scan(probabilities, affine)
    arteries = _plausible(_track_both(window, constants), head, constants, height_mm=probabilities.shape[2])
    flags = _flags(arteries, scan, constants, height_mm=probabilities.shape[2])
    return Segmentation(_mask(arteries, window, scan, constants.mask_level), arteries, flags, window)


def _track_both(window: Scan, constants: IcaConstants) -> list[Artery]:
    """An artery from each half of the window, from left to right. One across the middle counts once."""
    reach = len(window.array) // 2 + constants.midline_overlap_mm // 2
    tubes = [
        track_artery(window.crop((half, np.s_[:], np.s_[:])), constants)
        for half in (np.s_[:reach], np.s_[-reach:])
    ]
    found = [_judge(tube, window) for tube in tubes if tube]
    if len(found) == 2:
        apart_mm = KDTree(found[0].tube.points_mm).query(found[1].tube.points_mm)[0]
        if np.mean(apart_mm < CLOSEST_MM) > 0.25:
            return [max(found, key=lambda artery: artery.sure_mm)]
    return found


def _judge(tube: Tube, window: Scan) -> Artery:
    length_mm, probabilities = tube.centerline.length_mm, values_at(window, tube.points_mm)
    return Artery(
        tube, length_mm, float(probabilities.mean()), length_mm * float(np.mean(probabilities > 0.5))
    )


def _plausible(
    found: list[Artery], head: Scan, constants: IcaConstants, height_mm: float
) -> dict[str, Artery]:
    found = [artery for artery in found if artery.sure_mm >= constants.sure_in_a_pair * height_mm]
    if len(found) == 2:
        return dict(zip(SIDES, found, strict=True))
    if len(found) == 1 and found[0].sure_mm >= constants.sure_alone * height_mm:
        return {_side_of_head(found[0].tube, head): found[0]}
    raise CarotidError(
        "shows no plausible pair of carotid arteries. The scan must be a T1 of a head that includes the "
        "skull base, is not skull-stripped, and is not upside down or back to front by its header"
    )


def _side_of_head(tube: Tube, head: Scan) -> str:
    """Which side of the tissue's centre a lone artery lies on, wherever the head is in the scan."""
    _, *level = head.grid.around(tube.points_mm)
    tissue = head.array[(np.s_[:], *level)]
    profile = (tissue > tissue.mean()).sum(axis=(1, 2))
    middle = ndimage.center_of_mass(profile)[0]
    return "left" if head.grid.to_voxel(tube.points_mm)[:, 0].mean() < middle else "right"


def _flags(arteries: dict[str, Artery], scan: Scan, constants: IcaConstants, height_mm: float) -> list[str]:
    raised = {
        **{f"{side}_absent": side not in arteries for side in SIDES},
        **{f"{side}_doubtful": artery.confidence < constants.doubtful for side, artery in arteries.items()},
        **{
            f"{side}_short": artery.length_mm < constants.short * height_mm
            for side, artery in arteries.items()
        },
        "coarse_voxels": scan.grid.spacing_mm.max() > COARSEST_MM,
        "qform_differs_sform_used": scan.forms and scan.forms.disagree,
    }
    return [flag for flag, is_raised in raised.items() if is_raised]


def _mask(arteries: dict[str, Artery], window: Scan, scan: Scan, level: float) -> LabelMap:
    """Each artery's tube and the probabilities round it, averaged, on the scan's own grid."""
    labels = np.zeros_like(scan.array, np.uint8)
    for side, artery in arteries.items():
        region = scan.grid.around(artery.tube.points_mm, 2 * artery.tube.radius_mm.max())
        if labels[region].size:
            labels[region][_lumen(artery.tube, window, scan.grid.crop(region), level)] = SIDES[side]
    return LabelMap(labels, scan.affine, scan.forms)


def _lumen(tube: Tube, window: Scan, grid: Grid, level: float) -> np.ndarray:
    filled = tube.fill(grid)
    near = np.argwhere(tube.widened(1).fill(grid) > 0.5)
    filled[tuple(near.T)] += values_at(window, grid.to_world(near))
    pieces, _ = ndimage.label(filled / 2 > level, np.ones((3, 3, 3)))
    return pieces == np.bincount(pieces[pieces > 0], minlength=2)[1:].argmax() + 1
