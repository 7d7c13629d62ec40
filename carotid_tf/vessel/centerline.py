"""The line along the middle of a vessel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial import KDTree

from carotid_tf.vessel.polyline import arc_length_mm, evenly_spaced


@dataclass(frozen=True, eq=False)
class Centerline:
    """World points in the direction of flow: for a carotid, from the neck up."""

    points_mm: np.ndarray

    @cached_property
    def along_mm(self) -> np.ndarray:
        """The arc length from the start to each point."""
        return arc_length_mm(self.points_mm)

    @property
    def length_mm(self) -> float:
        return float(self.along_mm[-1])

    @cached_property
    def tangents(self) -> np.ndarray:
        """The unit direction of flow at each point."""
        return unit(np.gradient(self.points_mm, axis=0))

    def frames(self, across: ArrayLike | None = None) -> np.ndarray:
        """[point, axis, xyz]: two unit normals and the tangent, right-handed. They do not twist.

        The first normal starts as near to `across` as it can, and is carried on by parallel transport.
        """
        tangents = self.tangents
        start = perpendicular(tangents[0]) if across is None else np.asarray(across, float)
        normals = [unit(start - tangents[0] * (start @ tangents[0]))]
        for tangent, bisector in zip(tangents[1:], unit(tangents[:-1] + tangents[1:]), strict=True):
            # For a normal, this reflection equals the least rotation from one tangent to the next.
            normals.append(normals[-1] - bisector * (normals[-1] @ tangent) / (bisector @ tangent))
        return np.stack([np.array(normals), np.cross(tangents, normals), tangents], axis=1)

    def cross_sections_mm(self, offsets_mm: np.ndarray, across: ArrayLike | None = None) -> np.ndarray:
        """[point, ..., xyz]: the world points at offsets [..., 2] along the two normals of each frame.

        An image's values there are the straightened vessel.
        """
        aside_mm = np.tensordot(offsets_mm, self.frames(across)[:, :2], (-1, 1))
        return np.moveaxis(self.points_mm + aside_mm, -2, 0)

    def at(self, along_mm: float) -> tuple[np.ndarray, np.ndarray]:
        """The point and the direction at a distance from the start."""
        columns = np.hstack([self.points_mm, self.tangents]).T
        row = np.array([np.interp(along_mm, self.along_mm, column) for column in columns])
        return row[:3], unit(row[3:])

    def points_at(self, along_mm: ArrayLike) -> np.ndarray:
        """[..., xyz]: the points at distances from the start."""
        along_mm = np.asarray(along_mm, float)
        return np.stack([np.interp(along_mm, self.along_mm, axis) for axis in self.points_mm.T], axis=-1)

    def nearest(self, points_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of `points_mm`, the distance to the line's nearest point, and that point's index."""
        return KDTree(self.points_mm).query(points_mm)

    def resampled(self, step_mm: float) -> Self:
        """The same line, with points about `step_mm` apart."""
        return replace(self, points_mm=evenly_spaced(self.points_mm, step_mm))

    def smoothed(self, sigma_points: float) -> Self:
        """The line under a Gaussian filter, which draws its ends in a little."""
        points_mm = ndimage.gaussian_filter1d(self.points_mm, sigma_points, axis=0, mode="nearest")
        return replace(self, points_mm=points_mm)


def unit(vectors: np.ndarray) -> np.ndarray:
    """The vectors along the last axis, at length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def perpendicular(direction: np.ndarray) -> np.ndarray:
    """A unit vector at right angles to `direction`."""
    return unit(np.cross(np.eye(3)[np.abs(direction).argmin()], direction))
