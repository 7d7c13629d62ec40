"""Moving a volume from one grid to another."""

from typing import TypeVar

import numpy as np
from nibabel.orientations import io_orientation
from scipy import ndimage

from carotid_tf.imaging.volume import Grid, Scan, Volume

AnyVolume = TypeVar("AnyVolume", bound=Volume)

# Headers hold 32-bit floats, so equal grids differ by about this much.
TOLERANCE_VOXELS = 1e-3


def canonical_grid(grid: Grid, spacing_mm: float = 1.0) -> Grid:
    """The isotropic, unsheared grid over the same field of view, with axes in RAS order.

    It keeps the scan's tilt: scanners tilt towards the head's own axes, and 1 mm voxels stay unblurred.
    """
    world_axis, sign = io_orientation(grid.affine).T
    order = np.argsort(world_axis)
    left, _, right = np.linalg.svd((grid.affine[:3, :3] / grid.spacing_mm * sign)[:, order])
    return grid.covered_by(left @ right, spacing_mm)  # The nearest rotation.


def resample(volume: AnyVolume, grid: Grid) -> AnyVolume:
    """The volume on `grid`, with zeros outside it. It may share the source's memory.

    Labels take their nearest neighbour. Scans are interpolated linearly and, along parallel axes,
    averaged over larger voxels.
    """
    to_source = np.linalg.solve(volume.affine, grid.affine)
    if _is_parallel(to_source, grid.shape):
        array = _resample_parallel(volume, to_source, grid.shape)
    else:
        array = _resample_oblique(volume, grid)
    return type(volume)(array, grid.affine)


def values_at(scan: Scan, points_mm: np.ndarray) -> np.ndarray:
    """The scan interpolated linearly at world points [..., xyz]. Beyond its edge, the edge goes on."""
    points_ijk = np.moveaxis(scan.grid.to_voxel(points_mm), -1, 0)
    return ndimage.map_coordinates(scan.array, points_ijk, np.float32, order=1, mode="nearest")


def _is_parallel(to_source: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Whether each axis follows its own axis of the source, to a small part of the smaller voxel."""
    steps = np.abs(to_source[:3, :3])
    drift_voxels = steps * shape / np.minimum(steps.max(axis=1, keepdims=True), 1)
    moves = drift_voxels > 10 * TOLERANCE_VOXELS
    return bool((moves.sum(axis=0) == 1).all() and (moves.sum(axis=1) == 1).all())


def _resample_parallel(volume: Volume, to_source: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    source_axes = np.abs(to_source[:3, :3]).argmax(axis=0)
    array = volume.array.transpose(source_axes)
    for axis in np.argsort(array.strides):  # The axis that lies densest in memory first.
        step, start = to_source[source_axes[axis], [axis, 3]]
        array = _resample_axis(array, axis, start + step * np.arange(shape[axis]), step, volume.interpolates)
    return array


def _resample_axis(
    array: np.ndarray, axis: int, positions: np.ndarray, step: float, interpolate: bool
) -> np.ndarray:
    indices = np.arange(array.shape[axis])
    for direction in (1, -1):
        if len(positions) == len(indices) and np.allclose(positions, indices[::direction], atol=0.01):
            return array if direction == 1 else np.flip(array, axis)
    inside = np.abs(positions - indices.mean()) <= len(indices) / 2 + TOLERANCE_VOXELS
    if not interpolate:
        # A tie goes the same way in the world whichever way the source is stored.
        nearest = np.rint(positions + TOLERANCE_VOXELS * np.sign(step)).astype(int)
        taken = array.take(nearest, axis, mode="clip")
        np.moveaxis(taken, axis, 0)[~inside] = 0
        return taken
    # A tent as wide as the larger voxel: linear interpolation going up, averaging going down.
    weights = np.maximum(1 - np.abs(positions[:, None] - indices) / max(abs(step), 1), 0)
    weights *= (inside / np.maximum(weights.sum(axis=1), 1e-9))[:, None]
    others = sorted({0, 1, 2} - {axis}, key=lambda other: -abs(array.strides[other]))
    order = [*others, axis]
    return (array.transpose(order) @ weights.T.astype(np.float32)).transpose(np.argsort(order))


def _resample_oblique(volume: Volume, grid: Grid) -> np.ndarray:
    array = np.zeros(grid.shape, np.float32 if volume.interpolates else volume.array.dtype)
    region = grid.around(volume.grid.corners_mm)
    if array[region].size:
        to_source = np.linalg.solve(volume.affine, grid.crop(region).affine)
        order = int(volume.interpolates)
        ndimage.affine_transform(
            volume.array, to_source, output=array[region], order=order, mode="grid-constant"
        )
    return array
