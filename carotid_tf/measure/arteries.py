"""The figures of a carotid mask. A figure that the mask cannot give is None."""

from dataclasses import dataclass

import numpy as np

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.measure.calibre import Calibre, trace_calibre
from carotid_tf.outputs.colours import LABEL_COLOURS as LABEL_COLOURS
from carotid_tf.vessel.sides import SIDES

STRETCH_MM = 40.0
LARGEST_ARTERY_MM3 = 40_000  # About ten times a carotid from the bifurcation up.
FIGURES = ("volume_mm3", "length_mm", "mean_diameter_mm", "min_diameter_mm", "tortuosity")

Figures = dict[str, float | None]


@dataclass(frozen=True, eq=False)
class TracedArtery:
    volume_mm3: float
    calibre: Calibre | None


def trace_arteries(mask: LabelMap) -> dict[str, TracedArtery]:
    """Both arteries, by side."""
    volumes_mm3 = artery_volumes_mm3(mask)
    return {
        side: TracedArtery(volumes_mm3[side], trace_calibre(mask, label)) for side, label in SIDES.items()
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
    """By side: the figures of the whole artery and of the comparable stretch, and the pair's asymmetry.

    The stretch runs from the upper end to where the centerline first lies `stretch_mm` from it, in a
    straight line. So it depends neither on how much neck was scanned nor on the tilt of the head.
    """
    sides: dict[str, Figures] = {}
    for side, artery in arteries.items():
        calibre = artery.calibre
        stretch = _figures(calibre, _stretch_end_mm(calibre, stretch_mm))
        sides[side] = {
            **_figures(calibre, calibre.centerline.length_mm if calibre else None),
            "volume_mm3": artery.volume_mm3,
            "stretch_span_mm": stretch_mm,
            **{f"stretch_{name}": value for name, value in stretch.items()},
        }
    for name, figure in (("volume", "stretch_volume_mm3"), ("diameter", "stretch_mean_diameter_mm")):
        left, right = sides["left"][figure], sides["right"][figure]
        for figures in sides.values():
            figures[f"{name}_asymmetry_percent"] = (
                200 * (left - right) / (left + right) if left and right else None
            )
    return sides


def _stretch_end_mm(calibre: Calibre | None, span_mm: float) -> float | None:
    if calibre is None:
        return None
    downwards_mm = calibre.centerline.points_mm[::-1]
    reach_mm = np.maximum.accumulate(np.linalg.norm(downwards_mm - downwards_mm[0], axis=1))
    return float(np.interp(span_mm, reach_mm, calibre.from_top_mm[::-1])) if reach_mm[-1] >= span_mm else None


def _figures(calibre: Calibre | None, length_mm: float | None) -> Figures:
    """The figures of the top `length_mm` of an artery."""
    if calibre is None or length_mm is None:
        return dict.fromkeys(FIGURES)
    line, from_top_mm = calibre.centerline, calibre.from_top_mm[::-1]
    chord_mm = np.linalg.norm(line.at(line.length_mm - length_mm)[0] - line.points_mm[-1])
    diameters_mm = calibre.diameter_mm[(calibre.from_top_mm <= length_mm) & np.isfinite(calibre.diameter_mm)]
    volumes_mm3 = np.cumsum(calibre.volume_mm3[::-1])
    return {
        "volume_mm3": float(np.interp(length_mm, from_top_mm + from_top_mm[1] / 2, volumes_mm3)),
        "length_mm": float(length_mm),
        "mean_diameter_mm": float(diameters_mm.mean()) if len(diameters_mm) else None,
        "min_diameter_mm": float(diameters_mm.min()) if len(diameters_mm) else None,
        "tortuosity": float(length_mm / chord_mm),
    }
