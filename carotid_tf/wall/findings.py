"""What is measured and drawn from a segmented wall."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.imaging.volume import Grid, Scan
from carotid_tf.measure.mesh import write_meshes
from carotid_tf.measure.wall import Thickness, Wall
from carotid_tf.outputs.flags import on_each_side
from carotid_tf.vessel.sides import SIDES
from carotid_tf.wall.arteries import wall_points_mm
from carotid_tf.wall.occlusions import occlusions_mm
from carotid_tf.wall.trace import stenosis

RESOLVED_VOXELS = 2  # A narrower lumen may hold no voxel of pure blood, so its width cannot be read.
# Every mesh has the same scale, so that two can be compared by eye.
COLOUR_STOPS_MM = (0.5, 1.5, 2.5, 4.0)
COLOURS = np.array([(49, 84, 179), (240, 240, 200), (244, 140, 50), (165, 0, 38)])
FLAGS = on_each_side(
    {
        "absent": "No {side} carotid was found.",
        "occluded": "The {side} lumen vanishes: it is occluded, or too tight to grade.",
        "ungraded": "There is too little of the {side} internal carotid to grade a stenosis.",
        "unresolved": f"The {{side}} lumen narrows to under {RESOLVED_VOXELS} voxels, too few to grade.",
        "narrow_internal": (
            "The {side} internal carotid ends narrower than the external. It may have collapsed past a "
            "stenosis that is worse than its grade, or the two may have changed places."
        ),
    }
)


def findings(thicknesses: Mapping[str, Thickness], scanned: Grid) -> dict[str, Any]:
    """The sidecar's `Flags`, and by side its `Measures` and the places where the lumen vanishes."""
    measures, flags = {}, [f"{side}_absent" for side in SIDES if side not in thicknesses]
    occlusions = {}
    for side, thickness in thicknesses.items():
        if closed_mm := occlusions_mm(thickness.wall):  # Neither branch can then be traced with confidence.
            occlusions[side] = np.round(closed_mm, 1).tolist()
        percent, flag = (None, "occluded") if closed_mm else _grade(thickness.wall, scanned)
        figures = {name: round(value, 3) for name, value in thickness.figures().items()}
        measures[side] = {**figures, "nascet_percent": percent}
        if flag:
            flags.append(f"{side}_{flag}")
    return {"Flags": flags, "Measures": measures, "Occlusions_mm": occlusions}


def _grade(artery: Wall, scanned: Grid) -> tuple[float | None, str | None]:
    """The NASCET stenosis in percent, if it can be told, and any flag."""
    narrowing = stenosis(artery)
    if narrowing is None:
        return None, "ungraded"
    if narrowing.narrowest_mm < RESOLVED_VOXELS * max(_axial_voxel_mm(scanned), artery.grid.spacing_mm[0]):
        return None, "unresolved"
    is_narrow = narrowing.distal_mm < narrowing.external_mm
    return round(narrowing.nascet_percent, 1), "narrow_internal" if is_narrow else None


def _axial_voxel_mm(grid: Grid) -> float:
    """A voxel's longer edge across the neck. Thick axial slices do not blur an upright lumen."""
    upright = np.abs(grid.affine[2, :3] / grid.spacing_mm).argmax()
    return float(np.delete(grid.spacing_mm, upright).max())


def thickness_map(thicknesses: Mapping[str, Thickness], scan: Scan) -> Scan:
    """In mm at each voxel of the wall, and 0 elsewhere."""
    array = np.zeros(scan.array.shape, np.float32)
    for thickness in thicknesses.values():
        voxels, points_mm = wall_points_mm(thickness.wall, scan.grid)
        array[tuple(voxels.T)] = thickness.near(points_mm)
    return scan.with_array(array)


def write_thickness_mesh(thicknesses: Mapping[str, Thickness], path: Path) -> None:
    colours = [
        np.transpose([np.interp(thickness.at_vertices_mm, COLOUR_STOPS_MM, channel) for channel in COLOURS.T])
        for thickness in thicknesses.values()
    ]
    write_meshes([thickness.outer_surface for thickness in thicknesses.values()], colours, path)
