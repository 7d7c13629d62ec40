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
        self._spacing = np.asarray(spacing, float)
        self._search = MCP_Geometric(costs, sampling=tuple(self._spacing))
        self.totals, self._steps = self._search.find_costs(starts_ijk, until_ijk, find_all_ends=False)

    def to(self, end_ijk: ArrayLike) -> np.ndarray:
        """The voxels of the path, from its start."""
        return np.array(self._search.traceback(end_ijk))

    def longest(self) -> np.ndarray:
        """Of all the paths, the one that covers the greatest distance."""
        voxels = np.argwhere(np.isfinite(self.totals))
        taken = self._steps[tuple(voxels.T)]
        steps = np.asarray(self._search.offsets)[taken] * (taken >= 0)[:, None]
        numbers = np.zeros(self.totals.shape, int)
        numbers[tuple(voxels.T)] = own = np.arange(len(voxels))
        links = numbers[tuple((voxels - steps).T)], own
        tree = sparse.csr_array((np.linalg.norm(steps * self._spacing, axis=1), links), (len(own),) * 2)
        lengths = csgraph.dijkstra(tree, indices=np.flatnonzero(taken < 0), min_only=True)
        return self.to(voxels[lengths.argmax()])


def cheapest_path(costs: np.ndarray, starts_ijk: ArrayLike, ends_ijk: ArrayLike) -> np.ndarray:
    """The voxels of the cheapest path from any start to any end. There must be a way."""
    ends_ijk = np.asarray(ends_ijk)
    paths = CheapestPaths(costs, starts_ijk, ends_ijk)
    return paths.to(ends_ijk[paths.totals[tuple(ends_ijk.T)].argmin()])
