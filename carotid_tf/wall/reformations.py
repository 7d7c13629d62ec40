"""Curved reformations of the carotids, with the wall's inner and outer contour."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from carotid_tf.engine.workflow import Reformation
from carotid_tf.imaging.resample import canonical_grid
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.measure.regions import bounding_region
from carotid_tf.measure.wall import LUMEN, WALL, Wall
from carotid_tf.vessel.sides import SIDES
from carotid_tf.vessel.tree import STEP_MM, Branch
from carotid_tf.wall.arteries import separate_arteries
from carotid_tf.wall.trace import trace_tree

TRACING_MM = 0.6
HALF_WIDTH_MM = 13
BRANCH_NAMES = ("ICA", "ECA")


def straightened_carotids(mask: LabelMap, sidecar: Mapping[str, Any]) -> list[Reformation]:
    """For each side, the common carotid straightened out into the internal, and into the external."""
    part = mask.crop(bounding_region(mask.array, margin=2))
    views = []
    arteries = separate_arteries(Wall.from_labels(part).on(canonical_grid(part.grid, TRACING_MM)))
    for side, artery in zip(SIDES if len(arteries) == 2 else ["lone"], arteries, strict=False):
        if tree := trace_tree(artery):
            outlines = {WALL: Scan(artery.outer, artery.affine), LUMEN: Scan(artery.inner, artery.affine)}
            for name, line in _courses(tree).items():
                views.append(Reformation(f"{side}, {name}", _ribbon_mm(line, _across(tree)), outlines))
    return views


def _courses(tree: Branch) -> dict[str, Branch]:
    def through(child: Branch) -> Branch:
        return Branch(np.vstack([tree.points_mm, child.points_mm])).resampled(STEP_MM).smoothed(2)

    return dict(zip(BRANCH_NAMES, map(through, tree.children), strict=False)) or {"carotid": tree}


def _across(tree: Branch) -> np.ndarray:
    """From the internal towards the external, so that the picture shows the bifurcation face on."""
    if not tree.children:
        return np.array([1.0, 0, 0])
    return tree.children[1].at(8)[0] - tree.children[0].at(8)[0]


def _ribbon_mm(line: Branch, across: np.ndarray) -> np.ndarray:
    """[across, along, xyz]. Its sideways direction is carried along the line without twisting."""
    sideways_mm = np.arange(-HALF_WIDTH_MM, HALF_WIDTH_MM, STEP_MM)
    return line.cross_sections_mm(np.outer(sideways_mm, [1, 0]), across).swapaxes(0, 1)
