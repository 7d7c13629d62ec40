"""Boxes round the carotids, as a label map on their scan's grid: 1 left, 2 right."""

from pathlib import Path

import numpy as np

from carotid_tf.annotations.box_files import Box, read_box_file, slice_axis, slice_pieces
from carotid_tf.annotations.box_sides import assign_sides
from carotid_tf.errors import CarotidError, naming
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.vessel.sides import SIDES


def read_boxes(path: Path, scan: Scan) -> LabelMap:
    """Boxes in any format, with each side found from its place in the world."""
    boxes = read_box_file(path, scan.grid)
    with naming(path):
        _check_on_scan(boxes, scan.grid)
        sides = assign_sides(boxes)
    labels = np.zeros_like(scan.array, np.uint8)
    for index in np.argsort(sides):
        shape = _thickened(boxes[index].shape, scan.grid)
        region = scan.grid.around(shape.grid.corners_mm)
        labels[region][resample(shape, scan.grid.crop(region)).array] = sides[index]
    return LabelMap(labels, scan.affine, scan.forms)


def boxes_around(mask: LabelMap, margin_mm: float = 1.0, every: int = 1) -> LabelMap:
    """A filled rectangle round each piece of each side, in one slice of `every`.

    Slices run along the voxel axis nearest to superior, and count from the first that holds an artery.
    """
    axis = slice_axis(mask.grid)
    margins = np.rint(margin_mm / mask.grid.spacing_mm).astype(int)
    margins[axis] = 0
    pieces = [
        (side, region, voxels)
        for side in SIDES.values()
        for region, voxels in slice_pieces(mask.array == side, axis)
    ]
    first = min((region[axis].start for _, region, _ in pieces), default=0)
    pieces = [piece for piece in pieces if (piece[1][axis].start - first) % every == 0]
    labels = np.zeros_like(mask.array, np.uint8)
    for side, region, _ in pieces:
        edges = zip(region, margins, strict=True)
        labels[tuple(slice(max(part.start - margin, 0), part.stop + margin) for part, margin in edges)] = side
    for side, region, voxels in pieces:  # Where the two sides' boxes overlap, each keeps its own artery.
        labels[region][voxels] = side
    return mask.with_array(labels)


def _check_on_scan(boxes: list[Box], grid: Grid) -> None:
    outside = np.flatnonzero(~grid.contains([box.shape.grid.centre_mm for box in boxes]))
    if len(outside):
        raise CarotidError(
            f"{len(outside)} of {len(boxes)} boxes lie outside the scan, such as {boxes[outside[0]].name}; "
            "were they drawn on another scan?"
        )


def _thickened(shape: LabelMap, grid: Grid) -> LabelMap:
    """The shape at least a voxel of `grid` thick, so that it cannot slip between two slices."""
    # The rows of the inverse are the normals of the shape's faces, per voxel of its own.
    steps = np.abs(np.linalg.solve(shape.affine[:3, :3], grid.affine[:3, :3])).max(axis=1)
    stretch = np.where(np.equal(shape.array.shape, 1), np.maximum(steps, 1), 1)
    return LabelMap(shape.array, shape.affine * [*stretch, 1])
