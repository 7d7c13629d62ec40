"""Centerlines that branch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from carotid_tf.vessel.centerline import Centerline, unit
from carotid_tf.vessel.polyline import arc_length_mm, evenly_spaced, runs

STEP_MM = 0.3
SAME_LINE_MM = 1.0  # Curves this close are one line, drawn twice.
JOIN_MM = 3.0  # A curve that ends this close to another branches from it.
SHORTEST_MM = 2.0
TANGENT_SMOOTHING_MM = 1.5


@dataclass(frozen=True, eq=False)
class Branch(Centerline):
    """Its points are about `STEP_MM` apart, and its children start at its last."""

    children: tuple["Branch", ...] = ()

    @cached_property
    def tangents(self) -> np.ndarray:
        """Smoothed, since a drawn line wobbles, and has a kink where two curves were joined."""
        steps_mm = np.gradient(self.points_mm, axis=0)
        return unit(ndimage.gaussian_filter1d(steps_mm, TANGENT_SMOOTHING_MM / STEP_MM, axis=0))

    def walk(self) -> Iterator["Branch"]:
        """This branch and all that come of it."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True, eq=False)
class VesselTree:
    """A tree for each artery, rooted at its lowest end."""

    roots: tuple[Branch, ...]

    @classmethod
    def from_curves(cls, curves_mm: Sequence[np.ndarray]) -> Self:
        """Join polylines that meet or overlap, whatever their order and direction."""
        dense = sorted((evenly_spaced(curve, STEP_MM) for curve in curves_mm), key=len, reverse=True)
        points_mm, links = _point_graph(dense)
        pieces = csgraph.connected_components(links, directed=False)[1]
        is_end = np.diff(links.indptr) <= 1
        roots = []
        for piece in np.unique(pieces[is_end]):
            lowest = int(np.where(is_end & (pieces == piece), points_mm[:, 2], np.inf).argmin())
            roots.append(_grow([lowest], csgraph.breadth_first_tree(links, lowest), points_mm))
        return cls(tuple(filter(None, roots)))

    @property
    def branches(self) -> list[Branch]:
        return [branch for root in self.roots for branch in root.walk()]

    @property
    def points_mm(self) -> np.ndarray:
        return np.vstack([branch.points_mm for branch in self.branches])

    @property
    def ends(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each free end, and the direction in which the vessel leaves it."""
        inlets = [(root.points_mm[0], -root.tangents[0]) for root in self.roots]
        return inlets + [(tip.points_mm[-1], tip.tangents[-1]) for tip in self.branches if not tip.children]

    def as_graph(self) -> dict[str, list]:
        """The content of the paper's JSON file."""
        ids: dict[tuple[float, ...], int] = {}
        edges = []
        for branch in self.branches:
            line = branch.points_mm.round(3).tolist()
            source, target = (ids.setdefault(tuple(line[end]), len(ids)) for end in (0, -1))
            edges.append({"source": source, "target": target, "skeletons": line})
        return {"nodes": [{"id": number, "pos": point} for point, number in ids.items()], "edges": edges}


def is_long(curve_mm: np.ndarray) -> bool:
    """Whether a curve is more than a spur."""
    return bool(arc_length_mm(curve_mm)[-1] >= SHORTEST_MM)


def _point_graph(curves_mm: Sequence[np.ndarray]) -> tuple[np.ndarray, sparse.csr_array]:
    """Every point that no earlier curve has already, and which points are neighbours."""
    points_mm, pairs = np.empty((0, 3)), list[tuple[int, int]]()
    for curve_mm in curves_mm:
        distance_mm, nearest = KDTree(points_mm).query(curve_mm)
        for run in runs(distance_mm > SAME_LINE_MM):
            if distance_mm[run].max() < JOIN_MM:  # It never leaves the other's lumen.
                continue
            first, last = _descend(distance_mm, run.start, -1), _descend(distance_mm, run.stop - 1, 1)
            before, after = ([nearest[end]] * int(distance_mm[end] < JOIN_MM) for end in (first, last))
            pairs += pairwise([*before, *(len(points_mm) + np.arange(last + 1 - first)), *after])
            points_mm = np.vstack([points_mm, curve_mm[first : last + 1]])
    links = sparse.csr_array((np.ones(len(pairs)), np.reshape(pairs, (-1, 2)).T), (len(points_mm),) * 2)
    return points_mm, links + links.T


def _descend(distance_mm: np.ndarray, index: int, step: int) -> int:
    """Follow a curve for as long as it closes in on the others."""
    while 0 <= index + step < len(distance_mm) and distance_mm[index + step] < distance_mm[index] - 0.03:
        index += step
    return index


def _grow(chain: list[int], tree: sparse.csr_array, points_mm: np.ndarray) -> Branch | None:
    """The branch that begins with `chain`, or None if it is a mere spur."""
    while len(following := tree.indices[tree.indptr[chain[-1]] : tree.indptr[chain[-1] + 1]]) == 1:
        chain.append(following[0])
    children = tuple(filter(None, (_grow([chain[-1], index], tree, points_mm) for index in following)))
    line_mm = points_mm[chain]
    if len(children) == 1:
        line_mm, children = np.vstack([line_mm, children[0].points_mm]), children[0].children
    return Branch(evenly_spaced(line_mm, STEP_MM), children) if children or is_long(line_mm) else None
