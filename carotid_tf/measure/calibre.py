"""A vessel's smooth centerline and its cross-section along it, from a mask."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.interpolate import make_smoothing_spline

from carotid_tf.imaging.volume import LabelMap
from carotid_tf.measure.path import middle_path
from carotid_tf.measure.regions import bounding_region
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.polyline import arc_length_mm, evenly_spaced
from carotid_tf.vessel.recentre import section_moments
from carotid_tf.vessel.sections import equal_area_diameter_mm

STEP_MM = 0.5
# Changes on these scales are taken for voxel noise.
LINE_STIFFNESS_MM = 1.3
SECTION_STIFFNESS_MM = 2.0
SHORTEST_MM = 12


@dataclass(frozen=True, eq=False)
class Calibre:
    """A vessel's centerline, with points about `STEP_MM` apart, and its size at each."""

    centerline: Centerline
    volume_mm3: np.ndarray  # Of the mask that lies nearest to each point.
    diameter_mm: np.ndarray  # Of the circle of equal area. NaN where an end or a gap cuts the section.
    gaps: np.ndarray  # Where the line crosses from one piece of the mask to the next.

    @property
    def from_top_mm(self) -> np.ndarray:
        """The distance along the line from its upper end, which does not depend on how much neck there is."""
        return self.centerline.length_mm - self.centerline.along_mm

    def between(self, start_mm: float, end_mm: float) -> np.ndarray:
        """Which points lie between two distances along the line."""
        return (self.centerline.along_mm >= start_mm) & (self.centerline.along_mm <= end_mm)


def trace_calibre(mask: LabelMap, label: int) -> Calibre | None:
    """The centerline and sections of one label, or None if it is too short to have a direction."""
    part = mask.crop(bounding_region(mask.array == label))
    vessel = part.with_array(part.array == label)
    if not vessel.array.any():
        return None
    path_mm, voxels_mm = middle_path(vessel)
    length_mm = arc_length_mm(path_mm)[-1]
    if length_mm < SHORTEST_MM:
        return None
    radius_mm = float(equal_area_diameter_mm(len(voxels_mm) * vessel.grid.voxel_mm3 / length_mm)) / 2
    eighths_mm = (np.array(list(np.ndindex(2, 2, 2))) / 2 - 0.25) @ vessel.affine[:3, :3].T
    samples_mm = (voxels_mm[:, None] + eighths_mm).reshape(-1, 3)
    line_mm = Centerline(path_mm).resampled(STEP_MM).smoothed(3).points_mm
    line_mm = _trim(line_mm, radius_mm)  # The path veers to the rims of the ends.
    for _ in range(3):
        line_mm = _extend(
            _centre(_trim(line_mm, radius_mm), samples_mm, 1.6 * radius_mm), vessel, 5 * radius_mm
        )
    return _with_sections(line_mm, samples_mm, vessel)


def _trim(line_mm: np.ndarray, by_mm: float) -> np.ndarray:
    count = min(round(by_mm / STEP_MM), len(line_mm) // 5)
    return line_mm[count : len(line_mm) - count]


def _locate(line_mm: np.ndarray, samples_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's nearest point of the line, and its distance along the line, which may be past an end."""
    line = Centerline(line_mm)
    nearest = line.nearest(samples_mm)[1]
    ahead_mm = np.sum((samples_mm - line_mm[nearest]) * line.tangents[nearest], axis=1)
    return nearest, line.along_mm[nearest] + ahead_mm


def _centre(line_mm: np.ndarray, samples_mm: np.ndarray, reach_mm: float) -> np.ndarray:
    """Move the line to the smoothed centroids of its sections. A branch past `reach_mm` has no pull."""
    stations_mm = arc_length_mm(line_mm)
    nearest, along_mm = _locate(line_mm, samples_mm)
    offsets_mm = samples_mm - line_mm[nearest]
    # In a bend a section is a wedge, whose thick outer side would pull the line outwards.
    curvature = np.gradient(Centerline(line_mm).tangents, stations_mm, axis=0)
    thickness = np.maximum(1 - np.sum(offsets_mm * curvature[nearest], axis=1), 0.4)
    in_section = np.abs(along_mm - stations_mm[nearest]) < STEP_MM
    weights = (in_section & (np.linalg.norm(offsets_mm, axis=1) < reach_mm)) / thickness
    totals, shifts_mm = section_moments(Centerline(line_mm), samples_mm, nearest, weights)
    centroids_mm = line_mm + shifts_mm / totals[:, None]
    return np.transpose([_smooth(stations_mm, axis, totals, LINE_STIFFNESS_MM) for axis in centroids_mm.T])


def _extend(line_mm: np.ndarray, vessel: LabelMap, reach_mm: float) -> np.ndarray:
    """Carry both ends straight on to where they leave the mask."""
    for _ in range(2):
        ray_mm = line_mm[-1] + np.arange(0.1, reach_mm, 0.1)[:, None] * Centerline(line_mm).tangents[-1]
        inside = _inside(vessel, ray_mm)
        line_mm = np.vstack([line_mm, ray_mm[np.logical_and.accumulate(inside)]])[::-1]
    return evenly_spaced(line_mm, STEP_MM)


def _inside(vessel: LabelMap, points_mm: np.ndarray) -> np.ndarray:
    points_ijk = vessel.grid.to_voxel(points_mm).T
    return ndimage.map_coordinates(vessel.array, points_ijk, float, order=1, mode="grid-constant") >= 0.45


def _with_sections(line_mm: np.ndarray, samples_mm: np.ndarray, vessel: LabelMap) -> Calibre | None:
    along_mm = arc_length_mm(line_mm)
    step_mm = along_mm[1]
    volume_mm3 = (
        np.bincount(_locate(line_mm, samples_mm)[0], minlength=len(line_mm)) * vessel.grid.voxel_mm3 / 8
    )
    area_mm2 = volume_mm3 / step_mm
    gap = ndimage.binary_opening(area_mm2 == 0, np.ones(2))
    to_cut_mm = ndimage.distance_transform_edt(np.pad(~gap, 1), step_mm)[1:-1]
    radius_mm = equal_area_diameter_mm(np.median(area_mm2[~gap])) / 2
    clearance_mm = to_cut_mm - radius_mm  # A cut may slant by 45 degrees.
    steady = clearance_mm > 1 + SECTION_STIFFNESS_MM  # A spline is unsteady at the end of its data.
    if not steady.any():
        return None
    smooth_mm2 = _smooth(along_mm, area_mm2, np.where(clearance_mm > 1, 1, 1e-6), SECTION_STIFFNESS_MM)
    diameter_mm = equal_area_diameter_mm(smooth_mm2)
    return Calibre(Centerline(line_mm), volume_mm3, np.where(steady, diameter_mm, np.nan), gap)


def _smooth(along_mm: np.ndarray, values: np.ndarray, weights: np.ndarray, stiffness_mm: float) -> np.ndarray:
    """A smoothing spline, which flattens a narrowing or a bend less than a moving average does."""
    penalty = stiffness_mm**4 / STEP_MM * weights.mean()
    return make_smoothing_spline(along_mm, values, weights, penalty)(along_mm)
