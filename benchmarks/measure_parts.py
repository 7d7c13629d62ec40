"""How far the borders of the carotid's parts lie from landmarks, and how far they move in a turned head.

`measure_landmarks.csv` is model-labelled. Its `test` heads played no part in setting the borders' offsets.
"""

from collections import defaultdict
from dataclasses import asdict, fields
from pathlib import Path

import click
import numpy as np
from measure_changes import arguments, changed_heads
from nibabel.affines import apply_affine

from carotid_tf import LabelMap
from carotid_tf.files import read_own_table
from carotid_tf.measure.calibre import trace_calibre
from carotid_tf.vessel.parts import Borders, find_borders
from carotid_tf.vessel.sides import SIDES

BORDERS = [field.name for field in fields(Borders)]


@click.command(help=__doc__)
@arguments
def main(data: Path, masks: Path, only: str, runs: Path | None) -> None:
    landmarks, distances_mm = read_landmarks(), defaultdict(list)
    for head in changed_heads(data, masks, only, runs):
        found_mm = borders_mm(head.mask("unchanged"))
        if head.name in landmarks:
            for name, points_mm in (("reference", borders_mm(head.reference)), ("segment", found_mm)):
                distances_mm[f"{name} to landmark"] += apart_mm(points_mm, landmarks[head.name])
        turned_mm = apply_affine(np.linalg.inv(head.motion), borders_mm(head.mask("moved")))
        distances_mm["turned to unturned"] += apart_mm(turned_mm, found_mm)
    print("| mean (largest) in mm; found |", " | ".join(BORDERS), "| all |")
    for name, rows in distances_mm.items():
        print(f"| {name} |", " | ".join(map(summary, [*np.transpose(rows), np.ravel(rows)])), "|")


def read_landmarks() -> dict[str, np.ndarray]:
    """By test head: [side, border, xyz]."""
    landmarks = defaultdict(lambda: np.full((len(SIDES), len(BORDERS), 3), np.nan))
    for row in read_own_table(Path(__file__).with_name("measure_landmarks.csv")):
        if row["use"] == "test":
            place = list(SIDES).index(row["side"]), BORDERS.index(row["border"])
            landmarks[row["subject"]][place] = [float(row[f"{axis}_mm"]) for axis in "xyz"]
    return dict(landmarks)


def borders_mm(mask: LabelMap) -> np.ndarray:
    """[side, border, xyz], with NaN for a border that is not found."""
    points_mm = np.full((len(SIDES), len(BORDERS), 3), np.nan)
    for row, (side, label) in zip(points_mm, SIDES.items(), strict=True):
        if calibre := trace_calibre(mask, label):
            along_mm = list(asdict(find_borders(calibre.centerline, side)).values())
            row[:] = calibre.centerline.points_at(np.array(along_mm, float))
    return points_mm


def apart_mm(first_mm: np.ndarray, second_mm: np.ndarray) -> list[np.ndarray]:
    return list(np.linalg.norm(first_mm - second_mm, axis=-1))


def summary(distances_mm: np.ndarray) -> str:
    found_mm = distances_mm[np.isfinite(distances_mm)]
    return f"{found_mm.mean():.1f} ({found_mm.max():.1f}); {len(found_mm)} of {len(distances_mm)}"


if __name__ == "__main__":
    main()
