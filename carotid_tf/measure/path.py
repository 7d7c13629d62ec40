"""A first, voxel-to-voxel path along the middle of a vessel."""

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from carotid_tf.imaging.volume import LabelMap
from carotid_tf.vessel.paths import link_graph, longest_path_from

LONGEST_GAP_MM = 10
MOST_PIECES = 12  # An artery breaks into few pieces; any more are specks.
DEPTH_POWER = 4


def middle_path(vessel: LabelMap) -> tuple[np.ndarray, np.ndarray]:
    """The longest path through a boolean mask, from its lower end, and the points of the voxels joined to it.

    It crosses gaps up to `LONGEST_GAP_MM`. Steps near the wall cost more, so where two limbs of a bend
    touch, it still goes round.
    """
    voxels = np.argwhere(vessel.array)
    points_mm = vessel.grid.to_world(voxels)
    padded = np.pad(vessel.array, 1)
    depth_mm = ndimage.distance_transform_edt(padded, vessel.grid.spacing_mm)[padded]
    neighbours = KDTree(voxels).query_pairs(1, p=np.inf, output_type="ndarray")
    first, second = np.vstack([neighbours, _bridges(neighbours, points_mm)]).T
    step_mm = np.linalg.norm(points_mm[first] - points_mm[second], axis=1)
    costs = link_graph(
        first, second, step_mm / (depth_mm[first] * depth_mm[second]) ** DEPTH_POWER, len(voxels)
    )
    pieces = csgraph.connected_components(costs, directed=False)[1]
    joined = pieces == np.bincount(pieces).argmax()
    one_end = longest_path_from(int(np.argmax(depth_mm * joined)), costs, points_mm)[-1]
    path_mm = points_mm[longest_path_from(one_end, costs, points_mm)]
    return (path_mm if path_mm[0, 2] < path_mm[-1, 2] else path_mm[::-1]), points_mm[joined]


def _bridges(neighbours: np.ndarray, points_mm: np.ndarray) -> np.ndarray:
    """For each two pieces that lie close, their nearest pair of voxels."""
    links = link_graph(neighbours[:, 0], neighbours[:, 1], np.ones(len(neighbours)), len(points_mm))
    pieces = csgraph.connected_components(links, directed=False)[1]
    members = [np.flatnonzero(pieces == piece) for piece in np.argsort(-np.bincount(pieces))[:MOST_PIECES]]
    bridges = []
    for rank, larger in enumerate(members[:-1]):
        tree = KDTree(points_mm[larger])
        for smaller in members[rank + 1 :]:
            gap_mm, nearest = tree.query(points_mm[smaller], distance_upper_bound=LONGEST_GAP_MM)
            if np.isfinite(gap_mm.min()):
                bridges.append((larger[nearest[gap_mm.argmin()]], smaller[gap_mm.argmin()]))
    return np.array(bridges, int).reshape(-1, 2)
