"""What a clinical study would draw on a phantom: a centerline, and eight cross-sections an artery."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from carotid_tf.annotations.contours import Section
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import Grid
from carotid_tf.measure.sections import central_vessel, outlines_mm
from carotid_tf.measure.wall import Wall
from carotid_tf.phantoms.neck_arteries import Bifurcation
from carotid_tf.vessel.polyline import arc_length_mm, evenly_spaced
from carotid_tf.vessel.sections import plane
from carotid_tf.vessel.tree import Branch, VesselTree
from carotid_tf.vessel.tube import Tube

CLEARANCE_MM = 4  # The centerline stops at least this short of the scan's edge. The artery goes on.
WOBBLE_MM = 0.4


def annotate(
    rng: Generator, lumens: Sequence[Bifurcation], truth: Wall
) -> tuple[VesselTree, list[Section], dict[str, float]]:
    """The centerline, the exact contours, and each side's NASCET stenosis in percent."""
    roots, sections, stenoses = [], [], {}
    for lumen in lumens:
        side = "left" if lumen.node_mm[0] < truth.grid.centre_mm[0] else "right"
        root = _drawn_tree(rng, lumen, truth.grid)
        roots.append(root)
        for number, (branch, along_mm) in enumerate(_stations(root, truth), 1):
            sections.append(_section(f"{side.upper()}_{number}", truth, *branch.at(along_mm)))
        radii_mm = lumen.internal.radius_mm.tolist()
        stenoses[side] = round(100 * (1 - min(radii_mm) / radii_mm[-1]), 1)
    return VesselTree(tuple(roots)), sections, stenoses


def _drawn_tree(rng: Generator, lumen: Bifurcation, grid: Grid) -> Branch:
    inset = Grid.centred(grid.shape - 2 * CLEARANCE_MM / grid.spacing_mm, grid.affine[:3, :3], grid.centre_mm)

    def from_node(tube: Tube, step: int) -> np.ndarray:
        line_mm = evenly_spaced(tube.points_mm[::step], 0.3)
        line_mm = line_mm[np.logical_and.accumulate(inset.contains(line_mm))]
        if len(line_mm) < 30:
            raise CarotidError("its bifurcations lie too far apart to fit in one phantom")
        wobble_mm = WOBBLE_MM * np.sin(arc_length_mm(line_mm)[:, None] / rng.uniform(2.5, 6, 3))
        return (line_mm - line_mm[0] + lumen.node_mm + wobble_mm * rng.uniform(-1, 1, 3))[::step]

    daughters = Branch(from_node(lumen.internal, 1)), Branch(from_node(lumen.external, 1))
    return Branch(from_node(lumen.common, -1), daughters)


def _stations(common: Branch, truth: Wall) -> list[tuple[Branch, float]]:
    """Two in the common, four in the bulb past the flow divider, the distal internal and the external."""
    internal, external = common.children
    node_mm, internal_mm, external_mm = (branch.length_mm for branch in common.walk())
    divider_mm = next((at for at in range(4, 16) if _is_apart(truth, internal, external, at)), 16)
    return [
        (common, node_mm - 5),
        (common, node_mm),
        *((internal, divider_mm + 3 * step) for step in range(4)),
        (internal, min(30, internal_mm - 3)),
        (external, min(16, external_mm - 3)),
    ]


def _is_apart(truth: Wall, internal: Branch, external: Branch, along_mm: float) -> bool:
    """Whether a wall stands between the two lumens, all the way across the internal's section."""
    centre_mm, normal = internal.at(along_mm)
    lumen_mm = _section("", truth, centre_mm, normal).inner_mm
    between = truth.on(plane((centre_mm + external.at(along_mm)[0]) / 2, normal, 4, 0.3))
    return bool(between.inner.min() < 0.4 and np.linalg.norm(lumen_mm - centre_mm, axis=1).max() < 5.5)


def _section(name: str, truth: Wall, centre_mm: np.ndarray, normal: np.ndarray) -> Section:
    vessel = central_vessel(truth.on(plane(centre_mm, normal, 160, 0.2)))
    if vessel is None:
        raise CarotidError("a section misses its artery")
    inner_mm, outer_mm = (
        evenly_spaced(max(outlines_mm(field, vessel.grid), key=len), 0.35)[:-1]
        for field in (vessel.inner, vessel.outer)
    )
    return Section(name, inner_mm, outer_mm)
