"""Finding the contours that cannot be right."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from skimage.measure import points_in_poly

from carotid_tf.annotations.contours import FEWEST_POINTS, Section, read_sections
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import Grid
from carotid_tf.progress import say
from carotid_tf.vessel.tree import VesselTree

MOST_POINTS = 2000
FLAT_WITHIN_MM = 1.0
FURTHEST_FROM_CENTERLINE_MM = 5.0
WIDTHS_MM = (0.3, 40)
SHARE_WITHIN_OUTER = 0.75  # Where a wall is thin, contours that were drawn one by one may touch.


def read_sound_sections(path: Path, grid: Grid, centerline: VesselTree | None = None) -> list[Section]:
    """The complete sections. The others are skipped by name, and all faults are raised at once."""
    sections = read_sections(path, grid)
    for section in sections:
        if section.missing:
            say(f"{path}: section {section.name} is skipped: it has {section.missing}")
    complete = [section for section in sections if not section.missing]
    if not complete:
        raise CarotidError(f"{path}: no section has both an inner and an outer contour")
    faults = [
        f"{path}: section {section.name}: {fault}"
        for section in complete
        for fault in _faults(section, grid, centerline)
    ]
    if faults:
        raise CarotidError("\n".join(faults))
    return complete


def _faults(section: Section, grid: Grid, centerline: VesselTree | None) -> Iterator[str]:
    contours = {"inner": section.inner_mm, "outer": section.outer_mm}
    faults = [f"its {side} contour {fault}" for side, points in contours.items() if (fault := _fault(points))]
    yield from faults
    both_mm = np.vstack([section.inner_mm, section.outer_mm])
    if not grid.contains(both_mm).all():
        yield "it lies outside the scan, wholly or in part"
    if centerline:
        distance_mm = np.linalg.norm(centerline.points_mm - section.centre_mm, axis=1).min()
        if distance_mm > FURTHEST_FROM_CENTERLINE_MM:
            limit = f"the limit is {FURTHEST_FROM_CENTERLINE_MM:g} mm"
            yield f"it is far from the centerline: {distance_mm:.1f} mm, and {limit}"
    if not faults:
        inner, outer = np.split(_in_own_axes(both_mm), [len(section.inner_mm)])
        if np.abs(np.vstack([inner, outer])[:, 2]).max() > FLAT_WITHIN_MM:
            yield "its contours do not lie in one plane"
        elif points_in_poly(inner[:, :2], outer[:, :2]).mean() < SHARE_WITHIN_OUTER:
            yield "its inner contour is not inside its outer contour"


def _fault(contour_mm: np.ndarray) -> str | None:
    if len(contour_mm) < FEWEST_POINTS:
        return f"has too few points: {len(contour_mm)}, and it needs {FEWEST_POINTS}"
    if len(contour_mm) > MOST_POINTS:
        return f"has {len(contour_mm):,} points, and the limit is {MOST_POINTS:,}"
    flat_mm = _in_own_axes(contour_mm)[:, :2]
    length_mm, width_mm = np.ptp(flat_mm, axis=0)
    if width_mm < WIDTHS_MM[0] or length_mm > WIDTHS_MM[1]:
        return f"measures {length_mm:.1f} by {width_mm:.1f} mm, as no carotid does"
    return "crosses itself" if _crosses_itself(flat_mm) else None


def _in_own_axes(points_mm: np.ndarray) -> np.ndarray:
    """Coordinates along the longest, the middle and the shortest axis of the points."""
    centred_mm = points_mm - points_mm.mean(axis=0)
    return centred_mm @ np.linalg.svd(centred_mm, full_matrices=False)[2].T


def _crosses_itself(polygon: np.ndarray) -> bool:
    """Two edges cross if each has the other's ends on its two sides."""
    corners = polygon[:, 0] + 1j * polygon[:, 1]
    edges = np.roll(corners, -1) - corners
    on_left = (edges.conj()[:, None] * (corners - corners[:, None])).imag > 1e-9
    straddles = on_left != np.roll(on_left, -1, axis=1)
    apart = np.abs(np.subtract.outer(*[np.arange(len(corners))] * 2))
    return bool((straddles & straddles.T & (apart > 1) & (apart < len(corners) - 1)).any())
