"""The course and calibre of a segmented bifurcation, and its degree of stenosis."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carotid_tf.measure.sections import central_vessel
from carotid_tf.measure.wall import Wall
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.course import SPLAY_AT_MM
from carotid_tf.vessel.paths import CheapestPaths
from carotid_tf.vessel.sections import equal_area_diameter_mm, plane
from carotid_tf.vessel.tree import STEP_MM, Branch, VesselTree

DEPTH_POWER = 4  # Steep enough to hold a path to the middle of the lumen in a bend.
DEPTH_IN_WALL_MM = 0.2  # So that a path can cross wall.
SHORTEST_BRANCH_MM = 10  # Anything shorter may be the far side of the bulb.
END_MM = 3  # A path veers to the rim at its ends, where the scan's edge may also cut a section.
SMOOTHING_MM = 1.2  # Takes out the staircase of the voxels.
PIXEL_MM, PIXELS = 0.15, 100  # A cross-section holds a bulb, and resolves a lumen of 1 mm.
MEDIAN_POINTS = 5  # So that one stray section is no stenosis.
DISTAL_MM = 10  # The far stretch whose diameter is taken for normal.
SHORTEST_INTERNAL_MM = 20  # A shorter one may end in the bulb, which is no measure of its normal width.
BEHIND_DEG = 55  # From straight back. Branches that lie side by side stay outside this in a turned head.


@dataclass(frozen=True)
class Stenosis:
    """The internal's diameter where it is least and at its far end, and the external's at its own."""

    narrowest_mm: float
    distal_mm: float
    external_mm: float

    @property
    def nascet_percent(self) -> float:
        return max(100 * (1 - self.narrowest_mm / self.distal_mm), 0.0)


def trace_tree(artery: Wall) -> Branch | None:
    """The common carotid from its lower end, with the internal and the external as its children if found.

    The wall's grid is isotropic. Paths may cross wall, at a cost, so a tight stenosis does not end one.
    """
    lumen, spacing_mm = artery.inner > 0.5, artery.grid.spacing_mm[0]
    depth_mm = ndimage.distance_transform_edt(np.pad(lumen, 1), spacing_mm)[1:-1, 1:-1, 1:-1]
    steps_mm = np.where(lumen | (artery.outer > 0.5), spacing_mm, np.inf)
    voxels = np.argwhere(lumen)
    reached = voxels[[artery.grid.to_world(voxels)[:, 2].argmin()]]
    middles = CheapestPaths(steps_mm / (depth_mm + DEPTH_IN_WALL_MM) ** DEPTH_POWER, reached)
    curves_mm = []
    for _ in range(2):  # To the farthest tip, and then to the tip that is farthest from that path.
        distance_mm = np.nan_to_num(CheapestPaths(steps_mm, reached).totals, posinf=0) * lumen
        if distance_mm.max() > SHORTEST_BRANCH_MM:
            reached = middles.to(np.unravel_index(distance_mm.argmax(), lumen.shape))
            line = Centerline(artery.grid.to_world(reached)).resampled(STEP_MM)
            trim = round(END_MM / STEP_MM)
            curves_mm.append(line.smoothed(SMOOTHING_MM / STEP_MM).points_mm[trim:-trim])
    roots = VesselTree.from_curves(curves_mm).roots if curves_mm else ()
    if not roots:
        return None
    common = roots[0]
    daughters = sorted(common.children, key=lambda child: -child.length_mm)[:2]
    return Branch(common.points_mm, _internal_first(artery, *daughters)) if daughters else common


def _internal_first(artery: Wall, one: Branch, other: Branch) -> tuple[Branch, Branch]:
    """The internal leaves behind the external. Where they lie side by side, it is the one with the bulb.

    Neither sign is the lumen's width, since a diseased internal may be the narrower.
    """
    aside_mm, ahead_mm, _ = np.mean([one.at(mm)[0] - other.at(mm)[0] for mm in SPLAY_AT_MM], axis=0)
    if np.degrees(np.arctan2(abs(aside_mm), abs(ahead_mm))) < BEHIND_DEG:
        return (one, other) if ahead_mm < 0 else (other, one)
    return (one, other) if _bulb_mm2(artery, one) > _bulb_mm2(artery, other) else (other, one)


def _bulb_mm2(artery: Wall, branch: Branch) -> float:
    """The mean area inside the outer surface where a bulb would be. Plaque does not lessen it."""
    vessels = [_section(artery, *branch.at(along_mm)) for along_mm in SPLAY_AT_MM]
    return float(np.mean([_area_mm2(vessel.outer) if vessel else 0 for vessel in vessels]))


def _section(artery: Wall, centre_mm: np.ndarray, normal: np.ndarray) -> Wall | None:
    return central_vessel(artery.on(plane(centre_mm, normal, PIXELS, PIXEL_MM)))


def _area_mm2(field: np.ndarray) -> float:
    return np.count_nonzero(field > 0.5) * PIXEL_MM**2


def diameters_mm(artery: Wall, branch: Branch, from_mm: float = 0) -> np.ndarray:
    """The lumen's diameter of equal area at each point of a branch, from `from_mm` on."""
    cuts = np.stack([branch.points_mm, branch.tangents], axis=1)[branch.along_mm >= from_mm]
    vessels = (_section(artery, *cut) for cut in cuts)
    return equal_area_diameter_mm([_area_mm2(vessel.inner) if vessel else 0 for vessel in vessels])


def stenosis(artery: Wall) -> Stenosis | None:
    """The internal carotid's narrowest and normal diameter. None if too little of it is there."""
    tree = trace_tree(artery)
    if tree is None or not tree.children or tree.children[0].length_mm < SHORTEST_INTERNAL_MM:
        return None
    internal, external = tree.children
    along_mm, calibre_mm = internal.along_mm, diameters_mm(artery, internal)
    distal_mm = float(np.median(calibre_mm[along_mm >= internal.length_mm - DISTAL_MM]))
    proximal_mm = calibre_mm[along_mm < internal.length_mm - DISTAL_MM / 2]
    narrowest_mm = float(ndimage.median_filter(proximal_mm, MEDIAN_POINTS).min())
    return Stenosis(narrowest_mm, distal_mm, _distal_diameter_mm(artery, external)) if distal_mm else None


def _distal_diameter_mm(artery: Wall, branch: Branch) -> float:
    return float(np.median(diameters_mm(artery, branch, branch.length_mm - DISTAL_MM)))
