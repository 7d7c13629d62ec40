"""Scoring wall masks on contoured cross-sections."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carotid_tf.annotations.cohort import read_cohort
from carotid_tf.annotations.contour_faults import read_sound_sections
from carotid_tf.errors import CarotidError, Problems
from carotid_tf.imaging.formats import scan_name
from carotid_tf.imaging.read import read_labels
from carotid_tf.measure.wall import Wall
from carotid_tf.outputs.names import find_masks
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.progress import say
from carotid_tf.wall.nnunet_dataset import IGNORE
from carotid_tf.wall.scores import SectionScore, by_plane, score_sections, summary

TABLE_ENDINGS = (".csv", ".tsv")


@dataclass(frozen=True)
class WallEvaluation:
    sections: list[SectionScore]
    planes: dict[str, dict[str, Any]]
    overall: dict[str, Any]


def wall_evaluate(mask: str | Path, contours: str | Path) -> WallEvaluation:
    """Score a mask on a scan's contours, or a folder of masks on those that a cohort's CSV lists.

    Each section gets Dice, average contour distance and Hausdorff distance, for lumen and for wall. One in
    which the artery was not segmented is counted as failed, and left out of the means.
    """
    problems, sections = Problems(), []
    for name, (mask_path, contours_path) in _pairs(Path(mask), Path(contours)).items():
        with problems.gather():
            wall = _read_wall(mask_path)
            sections += score_sections(name, wall, read_sound_sections(contours_path, wall.grid))
    problems.raise_any()
    return WallEvaluation(sections, by_plane(sections), summary(sections))


def _pairs(mask: Path, contours: Path) -> dict[str, tuple[Path, Path]]:
    masks = find_masks([mask])
    if contours.suffix.lower() not in TABLE_ENDINGS:
        if len(masks) > 1:
            raise CarotidError(
                f"{mask}: holds {len(masks)} masks: name one, or give a cohort for the contours"
            )
        return {name: (path, contours) for name, path in masks.items()}
    cases = read_cohort(contours, ["image", "contours"])
    listed = {scan_name(case.files["image"]): case.files["contours"] for case in cases}
    if len(listed) < len(cases):
        raise CarotidError(f"{contours}: two images have the same name, so their masks cannot be told apart")
    if not listed.keys() & masks.keys():
        raise CarotidError(f"{mask}: no mask has the name of an image in {contours}")
    if lacking := [name for name in listed if name not in masks]:
        say(f"Not scored, for want of a mask: {', '.join(lacking)}")
    return {name: (masks[name], path) for name, path in listed.items() if name in masks}


def _read_wall(path: Path) -> Wall:
    if (workflow := read_sidecar(path).get("Workflow", "wall")) != "wall":
        raise CarotidError(f"{path}: is a mask of the {workflow} workflow, by its sidecar, not of the wall")
    labels = read_labels(path)
    if (highest := labels.array.max()) > IGNORE:
        raise CarotidError(f"{path}: holds label {highest}, but a wall mask has 1 for lumen and 2 for wall")
    return Wall.from_labels(labels)
