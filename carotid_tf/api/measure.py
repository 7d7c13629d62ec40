"""Measuring the arteries in masks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.errors import CarotidError, Problems
from carotid_tf.files import write_json, write_table
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.measure.arteries import LABEL_COLOURS, STRETCH_MM, measure_arteries, trace_arteries
from carotid_tf.measure.calibre import Calibre
from carotid_tf.measure.mask_files import read_carotids
from carotid_tf.measure.mesh import surface_mesh, write_meshes
from carotid_tf.outputs.names import find_masks
from carotid_tf.vessel.sides import SIDES

MARKUPS_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)
PROFILE_COLUMNS = ("name", "side", "distance_from_top_mm", "x_mm", "y_mm", "z_mm", "diameter_mm")

Row = dict[str, Any]


def measure_masks(
    masks: str | Path | Sequence[str | Path], out: str | Path, stretch_mm: float = STRETCH_MM
) -> list[Row]:
    """Measure masks, or folders of `*_dseg.nii.gz`, and return the rows of `out/measures.csv`.

    Beside it go `diameters.csv`, and `NAME_centerline.mrk.json` and `NAME_surface.ply` for each mask.
    If some masks fail, the rest are written before the error is raised.
    """
    if not 0 < stretch_mm < np.inf:
        raise CarotidError(f"the stretch must be a positive length in mm, not {stretch_mm}")
    out = Path(out)
    given = [Path(masks)] if isinstance(masks, str | Path) else [Path(mask) for mask in masks]
    rows: list[Row] = []
    profiles: list[Row] = []
    problems = Problems()
    for name, path in find_masks(given).items():
        with problems.gather():
            mask = read_carotids(path)
            with problems.gather(str(path)):
                arteries = trace_arteries(mask)
                lines = {side: artery.calibre for side, artery in arteries.items() if artery.calibre}
                _write_shapes(name, mask, lines, out)
                figures = measure_arteries(arteries, stretch_mm)
                rows += [{"name": name, "side": side, **_rounded(figures[side])} for side in SIDES]
                profiles += [row for side, line in lines.items() for row in _profile(name, side, line)]
    if rows:
        write_table(out / "measures.csv", rows)
        write_table(out / "diameters.csv", profiles or [dict.fromkeys(PROFILE_COLUMNS)])
    problems.raise_any()
    return rows


def _rounded(figures: dict[str, Any]) -> Row:
    return {name: None if value is None else round(value, 3) for name, value in figures.items()}


def _profile(name: str, side: str, line: Calibre) -> list[Row]:
    table = np.column_stack([line.from_top_mm, line.centerline.points_mm, line.diameter_mm]).round(3)
    whole = table[np.isfinite(line.diameter_mm)][::-1].tolist()
    return [dict(zip(PROFILE_COLUMNS, [name, side, *values], strict=True)) for values in whole]


def _write_shapes(name: str, mask: LabelMap, lines: dict[str, Calibre], out: Path) -> None:
    curves = [_curve(side, line) for side, line in lines.items()]
    write_json(out / f"{name}_centerline.mrk.json", {"@schema": MARKUPS_SCHEMA, "markups": curves})
    meshes = [surface_mesh(mask, label) for label in LABEL_COLOURS]
    write_meshes(meshes, list(LABEL_COLOURS.values()), out / f"{name}_surface.ply")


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
