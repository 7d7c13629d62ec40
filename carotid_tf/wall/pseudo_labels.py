"""Step 2: from a centerline to dense contours, and from those to a 3D label map."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import ndimage

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.measure.sections import central_vessel, outlines_mm
from carotid_tf.measure.wall import FINE_MM, Wall
from carotid_tf.recipes.wall import PseudoLabels
from carotid_tf.vessel.sections import plane
from carotid_tf.vessel.tree import Branch, VesselTree
from carotid_tf.wall.poisson import inside_field
from carotid_tf.wall.stations import Station, stations

# For each (centre, normal), the wall that a scan shows in that plane.
Contourer = Callable[[Scan, Sequence[tuple[np.ndarray, np.ndarray]]], list[Wall]]

MARGIN_MM = 20  # Round the centerline, so that the network learns the neighbours too.
SOLVER_MARGIN_MM = 2.5  # Room for the field to fall to 0 outside the surface.
SEAM_MM = 1.2  # Two arteries' walls that come this close are one.


def pseudo_labels(
    scan: Scan, centerline: VesselTree, contourer: Contourer, settings: PseudoLabels
) -> LabelMap:
    """Lumen and wall at 0.3 mm, in the part of the scan about the centerline."""
    fine = canonical_grid(scan.grid, FINE_MM)
    grid = fine.crop(fine.around(centerline.points_mm, MARGIN_MM))
    labels = np.zeros(grid.shape, np.uint8)
    for root in centerline.roots:
        artery = _reconstruct(list(_sections(scan, root, contourer, settings)), grid, settings.spacing_mm)
        np.maximum(labels, resample(artery.labels, grid).array, out=labels)
    return LabelMap(labels, grid.affine)


def _sections(scan: Scan, root: Branch, contourer: Contourer, settings: PseudoLabels) -> Iterator[Wall]:
    """The 2D network's wall at each station where it finds one."""
    planes = list(stations(root, settings))
    found = iter(contourer(scan, [(at, plane.normal) for plane in planes for at in plane.centres_mm]))
    for station in planes:
        vessels = list(filter(None, [central_vessel(next(found)) for _ in station.centres_mm]))
        if vessels:
            yield vessels[0] if len(vessels) == 1 else _joined(vessels, station)


def _joined(vessels: list[Wall], station: Station) -> Wall:
    """One section of several arteries. Their walls join first, so that no contour runs between them."""
    pixels, pixel_mm = vessels[0].grid.shape[0], vessels[0].grid.spacing_mm[0]
    pixels += 2 * round(np.linalg.norm(np.ptp(station.centres_mm, axis=0)) / pixel_mm)
    grid = plane(station.centres_mm[0], station.normal, pixels, pixel_mm)
    moved = [vessel.on(grid) for vessel in vessels]
    inner, outer = np.max([(vessel.inner, vessel.outer) for vessel in moved], axis=0)
    seam = round(SEAM_MM / pixel_mm) | 1
    return Wall(inner, ndimage.grey_closing(outer, (seam, seam, 1)), grid.affine)


def _reconstruct(sections: list[Wall], grid: Grid, gap_mm: float) -> Wall:
    """The inner and the outer surface through the sections' contours."""
    inner = _oriented_points([(section.inner, section.grid) for section in sections], grid)
    outer = _oriented_points([(section.outer, section.grid) for section in sections], grid)
    own = grid.crop(grid.around(outer[0], SOLVER_MARGIN_MM))
    return Wall(inside_field(*inner, own, gap_mm), inside_field(*outer, own, gap_mm), own.affine)


def _oriented_points(fields: list[tuple[np.ndarray, Grid]], within: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each piece of each contour, and its outward normal in the section's plane."""
    pieces = [np.empty((0, 6))]
    for field, grid in fields:
        for line_mm in outlines_mm(field, grid):
            outwards = np.cross(np.diff(line_mm, axis=0), grid.affine[:3, 2])
            outwards /= np.maximum(np.linalg.norm(outwards, axis=1, keepdims=True), 1e-12)
            pieces.append(np.hstack([(line_mm[1:] + line_mm[:-1]) / 2, outwards]))
    rows = np.vstack(pieces)
    rows = rows[within.contains(rows[:, :3])]
    if not len(rows):
        raise CarotidError(
            "the 2D network finds no artery along its centerline: raise sections.training.epochs"
        )
    return rows[:, :3], rows[:, 3:]
