"""The figures of a carotid mask. A figure that the mask cannot give is None."""

from dataclasses import dataclass

import numpy as np

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.measure.calibre import Calibre, trace_calibre
from carotid_tf.measure.parts import whole_parts_mm
from carotid_tf.vessel.parts import PARTS
from carotid_tf.vessel.sides import SIDES

STRETCH_MM = 40.0
LARGEST_ARTERY_MM3 = 40_000  # About ten times a carotid from the bifurcation up.
FIGURES = ("volume_mm3", "length_mm", "mean_diameter_mm", "min_diameter_mm", "tortuosity")
ASYMMETRIES = {"volume_asymmetry_percent": "volume_mm3", "diameter_asymmetry_percent": "mean_diameter_mm"}

Figures = dict[str, float | None]


@dataclass(frozen=True, eq=False)
class TracedArtery:
    volume_mm3: float
    calibre: Calibre | None
    parts_mm: dict[str, tuple[float, float]]  # Along the centerline, of the parts that are wholly in view.


def trace_arteries(mask: LabelMap) -> dict[str, TracedArtery]:
    """Both arteries, by side."""
    volumes_mm3 = artery_volumes_mm3(mask)
    calibres = {side: trace_calibre(mask, label) for side, label in SIDES.items()}
    return {
        side: TracedArtery(volumes_mm3[side], calibre, whole_parts_mm(calibre, side) if calibre else {})
        for side, calibre in calibres.items()
    }


def artery_volumes_mm3(mask: LabelMap) -> dict[str, float]:
    """By side. A label too large to be an artery is refused."""
    volumes_mm3 = {}
    for side, label in SIDES.items():
        volumes_mm3[side] = int(np.count_nonzero(mask.array == label)) * mask.grid.voxel_mm3
        if volumes_mm3[side] > LARGEST_ARTERY_MM3:
            raise CarotidError(
                f"label {label} fills {volumes_mm3[side] / 1000:.0f} mL, "
                f"but a carotid artery cannot pass {LARGEST_ARTERY_MM3 / 1000:.0f} mL"
            )
    return volumes_mm3


def measure_arteries(arteries: dict[str, TracedArtery], stretch_mm: float = STRETCH_MM) -> dict[str, Figures]:
    """By side: the figures of the whole artery, of its upper stretch and of each part, and their asymmetry.

    The stretch runs from the upper end to where the centerline first lies `stretch_mm` from it, in a
    straight line. So it depends neither on how much neck was scanned nor on the tilt of the head.
    """
    sides: dict[str, Figures] = {}
    for side, artery in arteries.items():
        calibre = artery.calibre
        sides[side] = {
            **_figures("", calibre, (0, calibre.centerline.length_mm) if calibre else None),
            "volume_mm3": artery.volume_mm3,
            "stretch_span_mm": stretch_mm,
            **_figures("stretch_", calibre, _stretch_mm(calibre, stretch_mm) if calibre else None),
        }
    _add_asymmetry(sides, "", of="stretch_")
    for part in PARTS:
        for side, artery in arteries.items():
            sides[side] |= _figures(f"{part}_", artery.calibre, artery.parts_mm.get(part))
        _add_asymmetry(sides, f"{part}_", of=f"{part}_")
    return sides


def _add_asymmetry(sides: dict[str, Figures], prefix: str, of: str) -> None:
    for name, figure in ASYMMETRIES.items():
        left, right = sides["left"][of + figure], sides["right"][of + figure]
        for figures in sides.values():
            figures[prefix + name] = 200 * (left - right) / (left + right) if left and right else None


def _stretch_mm(calibre: Calibre, span_mm: float) -> tuple[float, float] | None:
    line = calibre.centerline
    reach_mm = np.maximum.accumulate(np.linalg.norm(line.points_mm[::-1] - line.points_mm[-1], axis=1))
    if reach_mm[-1] < span_mm:
        return None
    return float(np.interp(span_mm, reach_mm, line.along_mm[::-1])), line.length_mm


def _figures(prefix: str, calibre: Calibre | None, between_mm: tuple[float, float] | None) -> Figures:
    """The figures of an artery between two distances along its centerline."""
    if calibre is None or between_mm is None:
        return dict.fromkeys(prefix + name for name in FIGURES)
    line, (start_mm, end_mm) = calibre.centerline, between_mm
    diameters_mm = calibre.diameter_mm[calibre.between(start_mm, end_mm) & np.isfinite(calibre.diameter_mm)]
    # Each point has the voxels between the midpoints to its neighbours.
    edges_mm = np.r_[0, (line.along_mm[1:] + line.along_mm[:-1]) / 2, line.length_mm]
    below_mm3 = np.interp(between_mm, edges_mm, np.r_[0, np.cumsum(calibre.volume_mm3)])
    start, end = line.points_at(between_mm)
    figures = {
        "volume_mm3": float(below_mm3[1] - below_mm3[0]),
        "length_mm": float(end_mm - start_mm),
        "mean_diameter_mm": float(diameters_mm.mean()) if len(diameters_mm) else None,
        "min_diameter_mm": float(diameters_mm.min()) if len(diameters_mm) else None,
        "tortuosity": float((end_mm - start_mm) / np.linalg.norm(end - start)),
    }
    return {prefix + name: value for name, value in figures.items()}
