"""The formats that boxes come in, each read into the same list."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from nibabel.orientations import io_orientation
from scipy import ndimage

from carotid_tf.annotations.markups import is_markups, markup_files, read_markups
from carotid_tf.annotations.table import Row, read_table
from carotid_tf.errors import CarotidError, Problems
from carotid_tf.imaging.formats import is_image
from carotid_tf.imaging.read import read_label_layers
from carotid_tf.imaging.volume import Grid, LabelMap

MAX_BOXES = 4000
MAX_VOLUME_ML = 500  # Loose boxes round both arteries hold a tenth of this.
TABLE_EXTENSIONS = (".csv", ".tsv", ".txt")
COLUMNS = ("i_min", "i_max", "j_min", "j_max", "k_min", "k_max")


@dataclass(frozen=True, eq=False)
class Box:
    """A filled shape on a small grid of its own. Boxes that the user labelled alike share a `label`."""

    name: str
    label: Hashable
    shape: LabelMap


def read_box_file(path: Path, grid: Grid) -> list[Box]:
    """The boxes of a file or folder, of which there is at least one. A table's indices refer to `grid`."""
    if path.is_dir() or is_markups(path):
        boxes = _from_markups(path)
    elif path.suffix.lower() in TABLE_EXTENSIONS:
        boxes = _from_table(path, grid)
    elif is_image(path):
        boxes = _from_labels(path)
    else:
        raise CarotidError(f"{path}: boxes must be a label volume, a .mrk.json, a folder of those, or a .csv")
    if not boxes:
        raise CarotidError(f"{path}: holds no boxes")
    if len(boxes) > MAX_BOXES:
        raise CarotidError(f"{path}: holds more than the limit of {MAX_BOXES} boxes")
    if sum(box.shape.array.sum() * box.shape.grid.voxel_mm3 for box in boxes) > MAX_VOLUME_ML * 1000:
        raise CarotidError(f"{path}: covers more than {MAX_VOLUME_ML} ml, too much for boxes round arteries")
    return boxes


def slice_axis(grid: Grid) -> int:
    """The voxel axis nearest to superior."""
    return int(io_orientation(grid.affine)[:, 0].argmax())


def slice_pieces(mask: np.ndarray, axis: int) -> Iterator[tuple[tuple[slice, ...], np.ndarray]]:
    """Each connected piece of each slice along `axis`, as its bounding region and its voxels in it."""
    planes = np.moveaxis(mask, axis, 0)
    for index in np.flatnonzero(planes.any(axis=(1, 2))).tolist():
        pieces, _ = ndimage.label(planes[index], np.ones((3, 3)))
        for number, region in enumerate(ndimage.find_objects(pieces), 1):
            voxels = np.expand_dims(pieces[region] == number, axis)
            yield (*region[:axis], slice(index, index + 1), *region[axis:]), voxels


def _solid(block: Grid) -> LabelMap:
    return LabelMap(np.ones((1, 1, 1), bool), block.affine)


def _label_values(layer: LabelMap) -> np.ndarray:
    voxels = layer.array.ravel(order="K")
    return np.unique(voxels[voxels > 0])


def _from_labels(path: Path) -> list[Box]:
    layers = read_label_layers(path)
    labels = [(layer, value) for layer in layers for value in _label_values(layer)]
    if len(labels) > 2:
        raise CarotidError(f"{path}: has {len(labels)} labels; boxes have one, or one for each side")
    grid = layers[0].grid
    axis = slice_axis(grid)
    boxes = (
        Box(f"the box in slice {region[axis].start}", number, LabelMap(voxels, grid.crop(region).affine))
        for number, (layer, value) in enumerate(labels)
        for region, voxels in slice_pieces(layer.array == value, axis)
    )
    return list(islice(boxes, MAX_BOXES + 1))


def _from_markups(path: Path) -> list[Box]:
    problems, boxes = Problems(), []
    for file in markup_files(path):
        with problems.gather():
            for roi in (markup for markup in read_markups(file) if markup.kind == "ROI"):
                with problems.gather(str(file)):
                    if roi.box is None or not roi.box.voxel_mm3:
                        raise CarotidError(f"the ROI {roi.name!r} is empty: it has no centre or no size")
                    boxes.append(Box(f"the ROI {roi.name!r}", None, _solid(roi.box)))
    problems.raise_any()
    return boxes


def _from_table(path: Path, grid: Grid) -> list[Box]:
    problems, boxes = Problems(), []
    for row in read_table(path, COLUMNS, ["side"])[: MAX_BOXES + 1]:
        with problems.gather(f"{path}: line {row.line}"):
            first, last = np.transpose([_index_range(row, axis) for axis in "ijk"])
            edges_mm = grid.affine[:3, :3] * (last - first + 1)
            block = Grid.centred((1, 1, 1), edges_mm, grid.to_world((first + last) / 2))
            boxes.append(Box(f"the box on line {row.line}", row.cells["side"].casefold(), _solid(block)))
    problems.raise_any()
    return boxes


def _index_range(row: Row, axis: str) -> tuple[float, float]:
    first, last = row.number(f"{axis}_min"), row.number(f"{axis}_max")
    if not (first.is_integer() and last.is_integer()):
        raise CarotidError(f"{axis} runs from {first:g} to {last:g}; give whole voxel indices, not mm")
    if first > last:
        raise CarotidError(f"the box is empty: {axis}_min {first:g} is above {axis}_max {last:g}")
    return first, last
