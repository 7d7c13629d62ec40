"""From a scan to the wall of each carotid."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from scipy import ndimage

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.measure.wall import LUMEN, WALL, Wall
from carotid_tf.vessel.course import side_at_bifurcation
from carotid_tf.vessel.sides import SIDES
from carotid_tf.wall.cohort import network_grid
from carotid_tf.wall.predict import ENSEMBLE, WallHandle, class_probabilities
from carotid_tf.wall.tidy import tidied
from carotid_tf.wall.trace import trace_tree
from carotid_tf.wall.unknown import SIDES_APART_MM

LUMEN_MM3 = (100, 30_000)  # From a centimetre of a small artery to thrice a whole carotid.
MARGIN_VOXELS = 3  # Room for the soft edge of the outer surface.


def find_walls(scan: Scan, model: WallHandle) -> list[Wall]:
    """Run the network, and return the wall of each carotid that it finds, from left to right."""
    image = resample(scan, network_grid(scan.grid, model.facts.spacing_mm))
    probabilities = class_probabilities(image.array, partial(model.predict, ENSEMBLE), model)
    wall = Wall(probabilities[..., LUMEN], 1 - probabilities[..., 0], image.affine)
    return [tidied(artery, model.constants) for artery in separate_arteries(wall)]


def by_side(arteries: Sequence[Wall]) -> dict[str, Wall]:
    """A pair's sides come from its order, and a lone artery's from its course, or else it is refused."""
    if len(arteries) != 1:
        return dict(zip(SIDES, arteries, strict=False))
    tree = trace_tree(arteries[0])
    if not (side := tree and side_at_bifurcation(tree)):
        raise CarotidError(
            "shows only one carotid artery, and its course does not tell whether it is the left or the "
            "right. The scan must show both sides of the neck"
        )
    return {side: arteries[0]}


def split_sides(wall: Wall) -> dict[str, Wall]:
    """The carotids in a wall, by side."""
    return by_side(separate_arteries(wall))


def separate_arteries(wall: Wall) -> list[Wall]:
    """On each side of the neck, from left to right, the connected vessel with the most lumen."""
    pieces, count = ndimage.label(wall.outer > 0.5)
    lumens_mm3 = np.bincount(pieces[wall.inner > 0.5], minlength=count + 1)[1:] * wall.grid.voxel_mm3
    lumens_mm3[(lumens_mm3 < LUMEN_MM3[0]) | (lumens_mm3 > LUMEN_MM3[1])] = 0
    regions = ndimage.find_objects(pieces)
    found: dict[float, Wall] = {}  # By how far to the right it lies.
    for index in np.argsort(-lumens_mm3)[: np.count_nonzero(lumens_mm3)]:
        region = tuple(slice(max(s.start - MARGIN_VOXELS, 0), s.stop + MARGIN_VOXELS) for s in regions[index])
        own = pieces[region] == index + 1
        x_mm = wall.grid.crop(region).to_world(np.argwhere(own).mean(axis=0))[0]
        if len(found) < 2 and all(abs(x_mm - other_mm) > SIDES_APART_MM for other_mm in found):
            found[x_mm] = wall.crop(region).only(own)
    return [found[x_mm] for x_mm in sorted(found)]


def mask_of(arteries: Iterable[Wall], scan: Scan) -> LabelMap:
    """Lumen and wall on the scan's own grid."""
    labels = np.zeros(scan.array.shape, np.uint8)
    for artery in arteries:
        region = scan.grid.around(artery.grid.corners_mm)
        np.maximum(labels[region], artery.on(scan.grid.crop(region)).labels.array, out=labels[region])
    return LabelMap(labels, scan.affine, scan.forms)


def wall_points_mm(artery: Wall, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The voxels of `grid` that are this artery's wall, and their centres."""
    region = grid.around(artery.grid.corners_mm)
    part = grid.crop(region)
    voxels = np.argwhere(artery.on(part).labels.array == WALL)
    return voxels + [axis.start for axis in region], part.to_world(voxels)
