"""Where an artery is cut into cross-sections."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from carotid_tf.recipes.wall import PseudoLabels
from carotid_tf.vessel.tree import Branch

# The bifurcation ends where its branches' centerlines are this far apart, or else this far along them.
APART_MM = 9
LONGEST_BIFURCATION_MM = 12


@dataclass(frozen=True, eq=False)
class Station:
    """A plane, and the point where each artery that it is to show passes through it."""

    centres_mm: list[np.ndarray]
    normal: np.ndarray


def stations(branch: Branch, settings: PseudoLabels, from_mm: float = 0) -> Iterator[Station]:
    """Perpendicular to the centerline or, in a bifurcation, to its axis."""
    for along_mm in np.arange(branch.length_mm, from_mm - 1e-6, -settings.spacing_mm):
        centre_mm, normal = branch.at(along_mm)
        yield Station([centre_mm], normal)
    reach_mm = 0.0
    if branch.children and settings.bifurcation_axis:
        reach_mm = _bifurcation_length_mm(branch)
        yield from _along_axis(branch, reach_mm, settings.spacing_mm)
    for child in branch.children:
        yield from stations(child, settings, reach_mm)


def _bifurcation_length_mm(trunk: Branch) -> float:
    longest_mm = min(LONGEST_BIFURCATION_MM, *(child.length_mm for child in trunk.children))
    for along_mm in np.arange(1, longest_mm, 0.5):
        if np.linalg.norm(np.ptp([child.at(along_mm)[0] for child in trunk.children], axis=0)) >= APART_MM:
            return float(along_mm)
    return longest_mm


def _along_axis(trunk: Branch, reach_mm: float, spacing_mm: float) -> Iterator[Station]:
    """The axis runs from the branch point to midway between the branches, `reach_mm` along each."""
    node_mm = trunk.points_mm[-1]
    axis_mm = np.mean([child.at(reach_mm)[0] for child in trunk.children], axis=0) - node_mm
    length_mm = np.linalg.norm(axis_mm)
    for height_mm in np.arange(spacing_mm, length_mm + spacing_mm / 2, spacing_mm):
        normal, centres_mm = axis_mm / length_mm, []
        for child in trunk.children:
            heights_mm = np.maximum.accumulate((child.points_mm - node_mm) @ normal)
            if height_mm <= heights_mm[-1]:
                centres_mm.append(child.at(np.interp(height_mm, heights_mm, child.along_mm))[0])
        yield Station(centres_mm, normal)
