"""The cheapest path through a vessel's voxels."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph
from skimage.graph import MCP_Geometric


class CheapestPaths:
    """Dijkstra's paths from the nearest of some voxels to all others, or until one of `until` is reached.

    `costs` is the price of a step of length 1 in each voxel, and infinite where no path may go.
    """

    def __init__(
        self,
        costs: np.ndarray,
        starts_ijk: ArrayLike,
        until_ijk: ArrayLike | None = None,
        spacing: ArrayLike = (1, 1, 1),
    ) -> None:
        self._search = MCP_Geometric(costs, sampling=tuple(np.asarray(spacing, float)))
        self.totals, _ = self._search.find_costs(starts_ijk, until_ijk, find_all_ends=False)

    def to(self, end_ijk: ArrayLike) -> np.ndarray:
        """The voxels of the path, from its start."""
        return np.array(self._search.traceback(end_ijk))


def cheapest_path(costs: np.ndarray, starts_ijk: ArrayLike, ends_ijk: ArrayLike) -> np.ndarray:
    """The voxels of the cheapest path from any start to any end. There must be a way."""
    ends_ijk = np.asarray(ends_ijk)
    paths = CheapestPaths(costs, starts_ijk, ends_ijk)
    return paths.to(ends_ijk[paths.totals[tuple(ends_ijk.T)].argmin()])


def longest_path_from(start: int, costs: sparse.csr_array, points_mm: np.ndarray) -> list[int]:
    """Of the cheapest paths from `start` to every voxel, the one that is longest in mm.

    The costs belong to links and not to voxels, so that a link may jump a gap.
    """
    previous = csgraph.dijkstra(costs, directed=False, indices=start, return_predecessors=True)[1]
    reached = np.flatnonzero(previous >= 0)
    step_mm = np.linalg.norm(points_mm[reached] - points_mm[previous[reached]], axis=1)
    length_mm = csgraph.dijkstra(
        link_graph(previous[reached], reached, step_mm, len(points_mm)), indices=start
    )
    path = [int(np.where(np.isfinite(length_mm), length_mm, -1).argmax())]
    while path[-1] != start:
        path.append(int(previous[path[-1]]))
    return path[::-1]


def link_graph(first: np.ndarray, second: np.ndarray, weights: np.ndarray, size: int) -> sparse.csr_array:
    """The graph of `size` points in which each of `first` is linked to its `second`."""
    return sparse.csr_array((weights, (first, second)), shape=(size, size))
