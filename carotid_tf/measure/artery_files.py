"""The diameters, centerlines, surfaces and parts that are written for a mask of the carotids."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.files import write_json, writing
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.arteries import TracedArtery
from carotid_tf.measure.calibre import Calibre
from carotid_tf.measure.mesh import surface_mesh, write_meshes
from carotid_tf.measure.parts import label_parts
from carotid_tf.measure.table import Row
from carotid_tf.outputs.colours import LABEL_COLOURS
from carotid_tf.vessel.sides import SIDES

MARKUPS_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)
PROFILE_COLUMNS = ("name", "side", "distance_from_top_mm", "x_mm", "y_mm", "z_mm", "diameter_mm")
CENTERLINE, SURFACE, PARTS_MAP = "_centerline.mrk.json", "_surface.ply", "_parts.nii.gz"
# How each file begins as we write it. A spreadsheet, Slicer or a mesh editor saves it otherwise.
OPENINGS = {
    ".csv": rb"name,side,\w[\w,]*(diameter_asymmetry_percent|,diameter_mm)\n",
    ".json": rb'\{\r?\n  "(@schema|name": \{\r?\n    "Description)"',
    ".ply": rb"ply\nformat binary_little_endian 1.0\ncomment SPACE=RAS\nelement",
}


def write_arteries(
    name: str, mask: LabelMap, arteries: dict[str, TracedArtery], with_parts: bool, out: Path
) -> list[Row]:
    """Write a mask's centerlines, surfaces and perhaps its parts, and return its rows of diameters."""
    lines = {side: artery.calibre for side, artery in arteries.items() if artery.calibre}
    _write_shapes(name, mask, lines, out)
    if with_parts:
        write_volume(label_parts(mask, lines), out / f"{name}{PARTS_MAP}")
    return [row for side, line in lines.items() for row in _profile(name, side, line)]


def looks_as_written(file: Path) -> bool:
    """Whether a file that is on no record, as none of release 0.1.0 are, has the form that we give it."""
    with writing(file):
        return file.suffix in OPENINGS and bool(re.match(OPENINGS[file.suffix], file.read_bytes()))


def _profile(name: str, side: str, line: Calibre) -> list[Row]:
    table = np.column_stack([line.from_top_mm, line.centerline.points_mm, line.diameter_mm]).round(3)
    whole = table[np.isfinite(line.diameter_mm)][::-1].tolist()
    return [dict(zip(PROFILE_COLUMNS, [name, side, *values], strict=True)) for values in whole]


def _write_shapes(name: str, mask: LabelMap, lines: dict[str, Calibre], out: Path) -> None:
    curves = [_curve(side, line) for side, line in lines.items()]
    write_json(out / f"{name}{CENTERLINE}", {"@schema": MARKUPS_SCHEMA, "markups": curves})
    meshes = [surface_mesh(mask, label) for label in LABEL_COLOURS]
    write_meshes(meshes, list(LABEL_COLOURS.values()), out / f"{name}{SURFACE}")


def _curve(side: str, line: Calibre) -> dict[str, Any]:
    downwards_mm = line.centerline.points_mm[::-1]
    points_mm = np.vstack([downwards_mm[:-2:4], downwards_mm[-1]]).round(3).tolist()
    return {
        "type": "Curve",
        "name": side,
        "coordinateSystem": "RAS",
        "coordinateUnits": "mm",
        "controlPoints": [{"position": point, "positionStatus": "defined"} for point in points_mm],
        "display": {"selectedColor": [round(level / 255, 3) for level in LABEL_COLOURS[SIDES[side]]]},
    }
