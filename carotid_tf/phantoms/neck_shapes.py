"""The courses of real carotids, for phantoms to follow."""

from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from carotid_tf.annotations.centerlines import read_centerline
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.formats import is_image
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.measure.calibre import trace_calibre
from carotid_tf.phantoms.neck_arteries import STEP_MM, UP
from carotid_tf.vessel.polyline import arc_length_mm, evenly_spaced
from carotid_tf.vessel.tree import Branch

BRANCHES = 6
ROOM_MM, ROOM_FROM_MM = 7.5, 12  # What two lumens and their walls need, once past the bifurcation.
NODE_BELOW_MM = 4  # Centerlines part before their lumens do.


def read_trees(path: Path) -> list[Branch]:
    """Two bifurcations, from a centerline or a mask with a label for each branch.

    The longer branch of each is taken for the internal carotid, and comes first.
    """
    roots = _labelled_trees(read_labels(path)) if is_image(path) else read_centerline(path).roots
    if [len(root.children) for root in roots] != [2, 2]:
        raise CarotidError(f"{path}: should hold two carotid bifurcations, with three branches each")
    return [
        Branch(root.points_mm, tuple(sorted(root.children, key=lambda child: -child.length_mm)))
        for root in roots
    ]


def _labelled_trees(mask: LabelMap) -> tuple[Branch, ...]:
    labels = np.unique(mask.array[mask.array > 0])
    traced = [trace_calibre(mask, label) for label in labels] if len(labels) == BRANCHES else []
    lines_mm = sorted((one.centerline.points_mm for one in traced if one), key=lambda line: line[0, 2])
    trunks_mm = [line[: -round(NODE_BELOW_MM / STEP_MM)] for line in lines_mm[:2]]
    children: list[list[Branch]] = [[] for _ in trunks_mm]
    for line_mm in lines_mm[2:]:
        side = int(np.argmin([np.linalg.norm(trunk[-1] - line_mm[0]) for trunk in trunks_mm]))
        joined_mm = np.vstack([trunks_mm[side][-1], line_mm[round(NODE_BELOW_MM / STEP_MM) :]])
        children[side].append(Branch(evenly_spaced(joined_mm, STEP_MM)))
    return tuple(map(Branch, trunks_mm, map(tuple, children)))


def carried_on(tree: Branch) -> list[np.ndarray]:
    """The three centerlines, each going on upwards or downwards until it leaves any scan."""
    internal_mm, external_mm = (
        np.vstack([child.points_mm, _beyond(child.points_mm[-1], child.tangents[-1], UP)])
        for child in tree.children
    )
    common_mm = np.vstack([_beyond(tree.points_mm[0], -tree.tangents[0], -UP)[::-1], tree.points_mm])
    return [common_mm, internal_mm, _clear_of(internal_mm, evenly_spaced(external_mm, STEP_MM))]


def _beyond(end_mm: np.ndarray, heading: np.ndarray, towards: np.ndarray) -> np.ndarray:
    turned = 1 - np.exp(-np.arange(100)[:, None] * STEP_MM / 4)
    return end_mm + np.cumsum(STEP_MM * (heading + turned * (towards - heading)), axis=0)


def _clear_of(other_mm: np.ndarray, line_mm: np.ndarray) -> np.ndarray:
    """The line, pushed aside where the phantom's calibres would fuse it with the other."""
    needed_mm = ROOM_MM * np.minimum(arc_length_mm(line_mm) / ROOM_FROM_MM, 1)
    for _ in range(10):
        gap_mm, nearest = KDTree(other_mm).query(line_mm)
        push = np.maximum(needed_mm - gap_mm, 0) / np.maximum(gap_mm, 0.1)
        shift_mm = ndimage.gaussian_filter1d((line_mm - other_mm[nearest]) * push[:, None], 6, axis=0)
        line_mm = line_mm + shift_mm * needed_mm[:, None] / ROOM_MM
    return line_mm
