"""The course and calibre of a segmented bifurcation, and its degree of stenosis."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carotid_tf.measure.sections import central_vessel
from carotid_tf.measure.wall import Wall
from carotid_tf.vessel.centerline import Centerline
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


@dataclass(frozen=True)
class Stenosis:
    """The lumen's diameter where it is least, and where it is normal again."""

    narrowest_mm: float
    distal_mm: float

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
    # The internal is the wider branch where both have settled.
    children = sorted(roots[0].children, key=lambda child: -_distal_diameter_mm(artery, child))
    return Branch(roots[0].points_mm, tuple(children))


def diameters_mm(artery: Wall, branch: Branch, from_mm: float = 0) -> np.ndarray:
    """The lumen's diameter of equal area at each point of a branch, from `from_mm` on."""
    areas_mm2 = []
    for centre_mm, normal in np.stack([branch.points_mm, branch.tangents], axis=1)[
        branch.along_mm >= from_mm
    ]:
        vessel = central_vessel(artery.on(plane(centre_mm, normal, PIXELS, PIXEL_MM)))
        areas_mm2.append(np.count_nonzero(vessel.inner > 0.5) * PIXEL_MM**2 if vessel else 0)
    return equal_area_diameter_mm(areas_mm2)


def stenosis(artery: Wall) -> Stenosis | None:
    """The internal carotid's narrowest and normal diameter. None if too little of it is there."""
    tree = trace_tree(artery)
    if tree is None or not tree.children or tree.children[0].length_mm < SHORTEST_INTERNAL_MM:
        return None
    internal = tree.children[0]
    along_mm, calibre_mm = internal.along_mm, diameters_mm(artery, internal)
    distal_mm = float(np.median(calibre_mm[along_mm >= internal.length_mm - DISTAL_MM]))
    proximal_mm = calibre_mm[along_mm < internal.length_mm - DISTAL_MM / 2]
    narrowest_mm = float(ndimage.median_filter(proximal_mm, MEDIAN_POINTS).min())
    return Stenosis(narrowest_mm, distal_mm) if distal_mm else None


def _distal_diameter_mm(artery: Wall, branch: Branch) -> float:
    return float(np.median(diameters_mm(artery, branch, branch.length_mm - DISTAL_MM)))
