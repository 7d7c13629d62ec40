"""Cross-sections of a wall, and how well they agree with drawn contours."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import find_contours, grid_points_in_poly

from carotid_tf.imaging.volume import Grid
from carotid_tf.measure.overlap import dice, surface_distances
from carotid_tf.measure.wall import LABELS, LUMEN, WALL, Wall
from carotid_tf.vessel.polyline import evenly_spaced
from carotid_tf.vessel.sections import plane

SCORING_PIXEL_MM = 0.1
SCORING_MARGIN_MM = 8  # Room for a second vessel, and for a bad mistake.


def fill_contours(inner_mm: np.ndarray, outer_mm: np.ndarray, grid: Grid, edge_mm: float = 0) -> Wall:
    """The wall between two polygons in a plane. Its fields go from 0 to 1 over `edge_mm`."""

    def fill(contour_mm: np.ndarray) -> np.ndarray:
        inside = grid_points_in_poly(grid.shape[:2], grid.to_voxel(contour_mm)[:, :2]).astype(np.float32)
        if edge_mm:
            dense = grid.to_voxel(evenly_spaced(np.vstack([contour_mm, contour_mm[:1]]), 0.05))[:, :2]
            edge = edge_mm / grid.spacing_mm[0]
            pixels = np.moveaxis(np.indices(inside.shape), 0, -1)
            distance = KDTree(dense).query(pixels, distance_upper_bound=edge)[0]
            inside = np.clip(0.5 + (2 * inside - 1) * distance / edge, 0, 1).astype(np.float32)
        return inside[..., None]

    return Wall(fill(inner_mm), fill(outer_mm), grid.affine)


def outlines_mm(field: np.ndarray, grid: Grid) -> list[np.ndarray]:
    """Where a section's field crosses one half, going anticlockwise about the plane's normal."""
    lines = find_contours(field[..., 0], 0.5, positive_orientation="high")
    return [grid.to_world(np.pad(line, [(0, 0), (0, 1)])) for line in lines]


def central_vessel(section: Wall) -> Wall | None:
    """The vessel whose lumen is nearest to the middle of a section, if it has any lumen.

    This is the paper's rule: a separate vessel is background, and so is wall that is closer to another lumen.
    """
    lumens, count = ndimage.label(section.inner > 0.5)
    if not count:
        return None
    pixels = np.argwhere(lumens)
    central = tuple(pixels[np.square(pixels - (np.array(lumens.shape) - 1) / 2).sum(axis=1).argmin()])
    kept = np.maximum(section.outer, section.inner) > 0.5
    if count > 1:
        nearest = ndimage.distance_transform_edt(lumens == 0, return_distances=False, return_indices=True)
        kept &= lumens[tuple(nearest)] == lumens[central]
    pieces = ndimage.label(kept)[0]
    return section.only(pieces == pieces[central])


def score_section(
    wall: Wall, inner_mm: np.ndarray, outer_mm: np.ndarray, normal: np.ndarray
) -> dict[str, float] | None:
    """Dice, average contour distance and Hausdorff distance. None if the artery was not segmented there."""
    centre_mm = inner_mm.mean(axis=0)
    reach_mm = np.linalg.norm(outer_mm - centre_mm, axis=1).max() + SCORING_MARGIN_MM
    grid = plane(centre_mm, normal, round(2 * reach_mm / SCORING_PIXEL_MM), SCORING_PIXEL_MM)
    drawn = fill_contours(inner_mm, outer_mm, grid).labels.array[..., 0]
    vessel = central_vessel(wall.on(grid))
    found = np.zeros_like(drawn) if vessel is None else vessel.labels.array[..., 0]
    if not drawn[found == LUMEN].any() or WALL not in found:
        return None
    scores = {}
    for name, label in LABELS.items():
        distances = surface_distances(found == label, drawn == label, SCORING_PIXEL_MM)
        scores[f"{name}_dice"] = dice(found == label, drawn == label)
        scores[f"{name}_acd_mm"] = distances["mean_surface_mm"]
        scores[f"{name}_hausdorff_mm"] = distances["hausdorff_mm"]
    return scores
