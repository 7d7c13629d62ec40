"""A black-blood MRI of a neck, with the exact wall of both carotids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial.transform import Rotation

from carotid_tf.annotations.contours import Section
from carotid_tf.imaging.volume import Grid, Scan
from carotid_tf.measure.wall import Wall
from carotid_tf.phantoms.neck_annotations import annotate
from carotid_tf.phantoms.neck_arteries import (
    Bifurcation,
    depth_mm,
    diseased,
    random_courses,
    with_calibres,
)
from carotid_tf.phantoms.neck_shapes import carried_on
from carotid_tf.phantoms.paint import blobs, paint, with_noise
from carotid_tf.vessel.tree import Branch, VesselTree
from carotid_tf.vessel.tube import Tube, ramp

VOXEL_MM = 0.6
SHAPE = (160, 96, 96)
EDGE_MM = 2.4  # The truth's fields are linear in the distance this far, so they interpolate exactly.
BLOOD = 0.04  # Signals are relative to a bright wall's.


@dataclass(frozen=True, eq=False)
class Neck:
    scan: Scan
    truth: Wall
    centerline: VesselTree
    sections: list[Section]
    nascet_percent: dict[str, float]  # By side.


def simulate_neck(seed: int, trees: Sequence[Branch] = ()) -> Neck:
    """A neck about two bifurcations, each with its internal carotid first, or else about random ones."""
    rng = np.random.default_rng(seed)
    if trees:
        shapes = [with_calibres(rng, carried_on(tree)) for tree in trees]
        centre_mm = np.mean([shape.node_mm for shape in shapes], axis=0) + np.array([0, -3, 8])
    else:
        shapes, centre_mm = [with_calibres(rng, random_courses(rng, side)) for side in (-1, 1)], np.zeros(3)
    tilt = Rotation.from_rotvec(rng.uniform(-4, 4, 3), degrees=True).as_matrix()
    grid = Grid.centred(SHAPE, tilt * VOXEL_MM, centre_mm)
    lumens, outsides = zip(*(diseased(rng, shape) for shape in shapes), strict=True)
    out_of_round_mm = 0.12 * blobs(rng, grid, (5, 5, 12))
    inner_mm, outer_mm = (
        ndimage.gaussian_filter(depth_mm(sum((part.branches for part in parts), ()), grid), 0.6)
        + out_of_round_mm
        for parts in (lumens, outsides)
    )
    outer_mm = np.maximum(outer_mm + 0.1 * blobs(rng, grid, (4, 4, 8)), inner_mm + 0.6)
    tissue = _surroundings(rng, grid)
    for shape in shapes:
        _paint_jugular(rng, tissue, grid, shape)
    _paint_carotids(rng, tissue, grid, inner_mm, outer_mm, shapes)
    truth = Wall(ramp(inner_mm, EDGE_MM), ramp(outer_mm, EDGE_MM), grid.affine)
    return Neck(_scanned(rng, tissue, grid), truth, *annotate(rng, lumens, truth))


def _filled(depth: np.ndarray) -> np.ndarray:
    return ramp(depth, VOXEL_MM)


def _distance_mm(grid: Grid, centre_mm: Iterable[float], stretch: Sequence[float] = (1, 1, 1)) -> np.ndarray:
    """From a point given relative to the grid's middle. A stretch of 0 makes the point a line."""
    axes_mm = np.ix_(
        *((np.arange(size, dtype=np.float32) - (size - 1) / 2) * VOXEL_MM for size in grid.shape)
    )
    parts = zip(axes_mm, centre_mm, stretch, strict=True)
    return np.sqrt(sum(np.square((axis - float(centre)) * float(scale)) for axis, centre, scale in parts))


def _surroundings(rng: Generator, grid: Grid) -> np.ndarray:
    """Suppressed fat, muscles, lymph nodes, a vertebra, the airway, the vertebral arteries and air."""
    tissue = rng.uniform(0.22, 0.36) + 0.04 * blobs(rng, grid, 2)
    muscle = rng.uniform(0.55, 0.72) + 0.04 * blobs(rng, grid, (2, 2, 10))
    paint(tissue, ramp(np.abs(blobs(rng, grid, (13, 13, 40))) - 0.4, 0.15), muscle)
    paint(tissue, ramp(blobs(rng, grid, (6, 6, 9)) - 1.8, 0.3), rng.uniform(0.7, 0.95))
    for y_mm, radius_mm, rim, core in ((-18, 10, 0.08, 0.4), (16, rng.uniform(5, 8), 0.8, 0.0)):
        depth = radius_mm - _distance_mm(grid, (0, y_mm, 0), (0.85, 1, 0)) + 0.6 * blobs(rng, grid, 12)
        paint(tissue, _filled(depth + 1.5), rim)
        paint(tissue, _filled(depth), core)
    for side in (-1, 1):
        centre_mm = (side * rng.uniform(14, 17), rng.uniform(-23, -19), 0)
        depth = rng.uniform(1.3, 2) - _distance_mm(grid, centre_mm, (1, 1, 0))
        paint(tissue, _filled(depth + 0.7), 0.7)
        paint(tissue, _filled(depth), BLOOD)
    return tissue * _filled(rng.uniform(54, 60) - _distance_mm(grid, (0, -14, 0), (1, 1.1, 0)))


def _paint_jugular(rng: Generator, tissue: np.ndarray, grid: Grid, artery: Bifurcation) -> None:
    """A wide, flattened, thin-walled vein against the artery's outer side, whose slow blood may be grey."""
    outwards = np.sign(artery.node_mm[0] - grid.centre_mm[0])
    beside_mm = np.vstack([artery.common.points_mm, artery.internal.points_mm])
    radius_mm = rng.uniform(2.8, 4.5)
    line_mm = ndimage.gaussian_filter1d(beside_mm, 14, axis=0, mode="nearest")[::3]
    line_mm += np.array([outwards * (radius_mm + rng.uniform(4, 6)), -rng.uniform(1, 4), 0])
    half_width_mm = np.array([-outwards * rng.uniform(0, 1), -rng.uniform(0.8, 2.2), 0])
    tubes = tuple(Tube.about(line_mm + k * half_width_mm, radius_mm) for k in (-1, 0, 1))
    depth = depth_mm(tubes, grid) + 0.25 * blobs(rng, grid, 9)
    paint(tissue, _filled(depth + 0.45), 0.65)
    paint(tissue, _filled(depth), np.maximum(rng.uniform(0, 0.3) + 0.1 * blobs(rng, grid, (6, 6, 20)), BLOOD))


def _paint_carotids(
    rng: Generator,
    tissue: np.ndarray,
    grid: Grid,
    inner_mm: np.ndarray,
    outer_mm: np.ndarray,
    shapes: Sequence[Bifurcation],
) -> None:
    """A sheath of fat that muscle breaks in places, the wall with its plaque, and unsuppressed flow."""
    paint(tissue, _filled(outer_mm + 0.5 + 0.6 * blobs(rng, grid, 7)), rng.uniform(0.25, 0.38))
    wall = rng.uniform(0.75, 0.95) + 0.06 * blobs(rng, grid, 4)
    core, kind = _filled(np.minimum(outer_mm, -inner_mm) - 0.8), blobs(rng, grid, 5)
    paint(wall, core, np.interp(kind, [-1.2, -0.7, 0.5, 1.2], [0.15, 0.65, 0.75, 1.4]))  # Calcium to bleed.
    paint(tissue, _filled(outer_mm), wall)
    flow = np.zeros_like(tissue)
    for shape in shapes:  # Blood eddies in the bulb, along the wall that faces away from the external.
        bulb_mm, other_mm = (tube.points_mm[12] for tube in (shape.internal, shape.external))
        eddy_mm = (bulb_mm + 0.4 * (bulb_mm - other_mm) - grid.centre_mm) @ grid.affine[:3, :3] / VOXEL_MM
        flow += rng.uniform(0.1, 0.55) * np.exp(-np.square(_distance_mm(grid, eddy_mm, (1, 1, 0.5)) / 3))
    paint(tissue, _filled(inner_mm), BLOOD + flow * np.maximum(1 + 0.3 * blobs(rng, grid, 3), 0))


def _scanned(rng: Generator, tissue: np.ndarray, grid: Grid) -> Scan:
    """Blurred, seen by a surface coil on each side, and with Rician noise."""
    coils_mm = (_distance_mm(grid, rng.normal([side * 52, 14, 0], 5)) for side in (-1, 1))
    sensitivity = sum(1 / (1 + np.square(distance_mm / 38)) ** 1.5 for distance_mm in coils_mm) / 0.55
    signal = ndimage.gaussian_filter(tissue, rng.uniform(0.4, 0.6)) * sensitivity
    image = np.rint(with_noise(rng, signal, rng.uniform(0.04, 0.08)) * rng.uniform(200, 600))
    return Scan(image.astype(np.float32), grid.affine)
