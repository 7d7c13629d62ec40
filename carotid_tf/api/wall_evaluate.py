"""Scoring wall masks on contoured cross-sections."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carotid_tf.annotations.cohort import read_cohort
from carotid_tf.annotations.contour_faults import read_sound_sections
from carotid_tf.errors import CarotidError, Problems
from carotid_tf.imaging.formats import scan_name
from carotid_tf.imaging.read import read_scan
from carotid_tf.measure.wall import Wall
from carotid_tf.outputs.names import find_masks
from carotid_tf.progress import say
from carotid_tf.wall.masks import MASKS
from carotid_tf.wall.scores import SectionScore, by_plane, score_sections, summary

TABLE_ENDINGS = (".csv", ".tsv")

Files = dict[str, Path]  # A scan's image, contours and, if it has one, mask.


@dataclass(frozen=True)
class WallEvaluation:
    sections: list[SectionScore]
    planes: dict[str, dict[str, Any]]
    overall: dict[str, Any]
    not_failed: dict[str, Any]  # As `overall`, over only the sections in which the artery was segmented.


def wall_evaluate(mask: str | Path, contours: str | Path) -> WallEvaluation:
    """Score a mask on a scan's contours, or a folder of masks on those that a cohort's CSV lists.

    Each section gets Dice, average contour distance and Hausdorff distance, for lumen and for wall. One in
    which the artery was not segmented fails, as do all those of a scan whose mask the folder lacks. A failed
    section has a Dice of 0, and leaves the mean distances None.
    """
    problems, sections = Problems(), []
    for name, case in _cases(Path(mask), Path(contours)).items():
        with problems.gather():
            sections += _score(name, case)
    problems.raise_any()
    not_failed = [section for section in sections if section.scores]
    return WallEvaluation(sections, by_plane(sections), summary(sections), summary(not_failed))


def _score(name: str, files: Files) -> list[SectionScore]:
    if "mask" in files:
        wall = Wall.from_labels(MASKS.read(files["mask"]))
        return score_sections(name, wall, read_sound_sections(files["contours"], wall.grid))
    say(f"{name}: has no mask, so all its sections fail")
    drawn = read_sound_sections(files["contours"], read_scan(files["image"]).grid)
    return [SectionScore(name, section.name, None) for section in drawn]


def _cases(mask: Path, contours: Path) -> dict[str, Files]:
    masks = find_masks([mask], MASKS.workflow)
    if contours.suffix.lower() not in TABLE_ENDINGS:
        if len(masks) > 1:
            raise CarotidError(
                f"{mask}: holds {len(masks)} masks: name one, or give a cohort for the contours"
            )
        return {name: {"mask": path, "contours": contours} for name, path in masks.items()}
    cases = read_cohort(contours, ["image", "contours"])
    listed = {scan_name(case.files["image"]): dict(case.files) for case in cases}
    if len(listed) < len(cases):
        raise CarotidError(f"{contours}: two images have the same name, so their masks cannot be told apart")
    paired = {name: files | {"mask": masks[name]} for name, files in listed.items() if name in masks}
    if not paired:
        raise CarotidError(f"{mask}: no mask has the name of an image in {contours}")
    return listed | paired if mask.is_dir() else paired
