"""The part of a scan that a report may show: round the mask, and too small to hold a face."""

import numpy as np
from nibabel.orientations import inv_ornt_aff, io_orientation

from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.measure.regions import labelled_points_mm

MARGIN_MM = 12
MOST_VOXELS = 500_000  # A view is finer than 1 mm only while it stays this small.
# Right-left, front-back and up-down from the mask's middle, so that stray voxels cannot widen the view.
REACH_MM = np.array([55, 35, 70])


def view_grid(grid: Grid, mask: LabelMap) -> Grid:
    """An isotropic grid in RAS order round the mask, or round the scan's middle if the mask is empty."""
    upright = canonical_grid(grid)
    points_mm = labelled_points_mm(mask)
    points_ijk = upright.to_voxel(points_mm if len(points_mm) else [grid.centre_mm])
    middle = np.median(points_ijk, axis=0)
    middle[0] = np.percentile(points_ijk[:, 0], [5, 95]).mean()  # Between the sides, not on the larger.
    reach = REACH_MM - MARGIN_MM
    kept_mm = upright.to_world(np.clip(points_ijk, middle - reach, middle + reach))
    view = upright.crop(upright.around(kept_mm, MARGIN_MM))
    return canonical_grid(
        view, min(max(grid.spacing_mm.min(), np.cbrt(np.prod(view.shape) / MOST_VOXELS)), 1)
    )


def grey_levels(scan: Scan, grid: Grid, white_percentile: float = 99.5) -> Scan:
    """The scan on `grid`, windowed to 8 bits."""
    array = resample(scan.crop(scan.grid.around(grid.corners_mm, 2)), grid).array
    return Scan(to_grey(array, *np.percentile(array, [1, white_percentile])), grid.affine)


def to_grey(values: np.ndarray, darkest: float, brightest: float) -> np.ndarray:
    return np.rint(np.clip((values - darkest) / ((brightest - darkest) or 1), 0, 1) * 255).astype(np.uint8)


def own_voxels(grid: Grid, view: Grid) -> Grid:
    """The voxels of `grid` that lie in a view, in RAS order. A mask on them is not resampled."""
    block = grid.crop(grid.around(view.corners_mm))
    orientation = io_orientation(block.affine)
    shape = tuple(block.shape[axis] for axis in np.argsort(orientation[:, 0]))
    return Grid(shape, block.affine @ inv_ornt_aff(orientation, block.shape))


def shares_of(grid: Grid, points_mm: np.ndarray) -> np.ndarray:
    """Where points lie along each axis of a grid, from 0 to 1."""
    return ((grid.to_voxel(points_mm) + 0.5) / grid.shape).clip(0, 1)


def crop_to_view(scan: Scan, mask: LabelMap) -> tuple[Scan, LabelMap]:
    grid = view_grid(scan.grid, mask)
    return grey_levels(scan, grid), resample(mask, grid)
