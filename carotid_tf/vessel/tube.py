"""A round tube about a centerline, and its voxels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from nibabel.affines import apply_affine
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from carotid_tf.imaging.volume import Grid
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.polyline import evenly_spaced

SMOOTH_STEP_MM = 0.25  # Balls this close leave no dents that a voxel could show.
BALLS_AT_ONCE = 16  # Few enough to fit a small block of voxels.


@dataclass(frozen=True, eq=False)
class Tube:
    """The union of balls, one about each point of a centerline."""

    centerline: Centerline
    radius_mm: np.ndarray

    @classmethod
    def about(cls, points_mm: np.ndarray, radius_mm: ArrayLike) -> Self:
        """The tube with one radius for all of the points, or one for each."""
        return cls(Centerline(points_mm), np.full(len(points_mm), radius_mm, float))

    @property
    def points_mm(self) -> np.ndarray:
        return self.centerline.points_mm

    def widened(self, by_mm: float) -> "Tube":
        return Tube(self.centerline, self.radius_mm + by_mm)

    def moved(self, motion: np.ndarray) -> "Tube":
        """The tube under a 4 x 4 matrix that turns, shifts and scales all axes alike."""
        scale = np.cbrt(abs(np.linalg.det(motion)))
        return Tube.about(apply_affine(motion, self.points_mm), scale * self.radius_mm)

    def depth_mm(self, grid: Grid, reach_mm: float) -> np.ndarray:
        """How far each voxel lies inside the balls: negative outside, down to -`reach_mm`."""
        depth_mm = np.full(grid.shape, -reach_mm, np.float32)
        for first in range(0, len(self.radius_mm), BALLS_AT_ONCE):
            balls = np.s_[first : first + BALLS_AT_ONCE]
            centres_mm, radii_mm = self.points_mm[balls], self.radius_mm[balls]
            region = grid.around(centres_mm, radii_mm.max() + reach_mm)
            block = depth_mm[region]
            inside_mm = radii_mm[:, None] - cdist(centres_mm, grid.crop(region).points_mm.reshape(-1, 3))
            np.maximum(block, inside_mm.max(axis=0).reshape(block.shape), out=block)
        return depth_mm

    def fill(self, grid: Grid, edge_mm: float = 1.0) -> np.ndarray:
        """1 inside and 0 outside, crossing one half at the wall in a ramp `edge_mm` wide."""
        dense = evenly_spaced(np.column_stack([self.points_mm, self.radius_mm]), SMOOTH_STEP_MM)
        filled = np.zeros(grid.shape, np.float32)
        region = grid.around(self.points_mm, self.radius_mm.max() + edge_mm)
        depth_mm = Tube.about(dense[:, :3], dense[:, 3]).depth_mm(grid.crop(region), edge_mm / 2)
        filled[region] = ramp(depth_mm, edge_mm)
        return filled


def ramp(depth: np.ndarray, width: float) -> np.ndarray:
    """The share of a voxel that lies inside a surface, from how deep its centre lies."""
    return np.clip(0.5 + depth / width, 0, 1)
