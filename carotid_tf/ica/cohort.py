"""Checking a cohort before any training, and sizing the window that holds its arteries."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from carotid_tf.annotations.boxes import read_boxes
from carotid_tf.annotations.cohort import Case
from carotid_tf.errors import CarotidError, Problems, naming
from carotid_tf.ica.masks import MASKS
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.measure.regions import bounding_region, labelled_points_mm
from carotid_tf.progress import say
from carotid_tf.recipes.ica import IcaRecipe
from carotid_tf.recipes.training import pooling_factor
from carotid_tf.vessel.sides import NOT_SCORED, SIDES

# Room for the locator's error and for a turned head.
WINDOW_MARGIN_MM = np.array([6, 10, 10])
SHORTEST_ARTERY_MM = 8  # Less is a blob, and gives a tube no direction.
LARGEST_EXTENT_MM = 200  # More than from the aortic arch to the siphon: a box has strayed.
WIDEST_ARTERY_MM = 50  # From left to right, one artery winds over about 30 mm, and the two span 60 or more.


def with_one_annotation(case: Case) -> Case:
    """The case without its mask, if it also has boxes. A study's table may use that column for any mask."""
    if not {"boxes", "mask"} <= set(case.files):
        return case
    say(f"{case.name}: has both boxes and a mask, and learns from the boxes")
    return replace(case, files={column: file for column, file in case.files.items() if column != "mask"})


def check_cases(cases: Sequence[Case], problems: Problems) -> list[Grid]:
    """Read every file, noting each fault. Returns the region that each sound case's boxes span."""
    regions = []
    for case in cases:
        scan = None
        with problems.gather(case.name):
            scan = read_scan(case.files["image"])
        with problems.gather(case.name):
            path = _annotation_path(case)
            if scan is not None:
                regions.append(_checked_region(read_annotation(case, scan)[0], path))
            elif not path.exists():
                raise CarotidError(f"{path}: does not exist")
        with problems.gather(case.name):
            if "reference" in case.files:
                MASKS.read(case.files["reference"])
    return regions


def require_masks(cases: Sequence[Case], held_out: Sequence[Sequence[str]]) -> None:
    """Refuse a cohort that leaves any member of a refiner with no exact mask to learn from."""
    masked = {case.name for case in cases if "mask" in case.files}
    if any(masked <= set(names) for names in held_out):
        raise CarotidError(
            "the recipe's refiner learns from exact masks, but too few rows have a mask in place of boxes: "
            "add some, or use --set refiner=null"
        )


def read_annotation(case: Case, scan: Scan) -> tuple[LabelMap, LabelMap | None]:
    """A case's boxes or else its mask, by side on the scan's grid, and any part that is not to be learnt."""
    path = _annotation_path(case)
    if "boxes" in case.files:
        return read_boxes(path, scan), None
    mask = resample(MASKS.read(path), scan.grid)
    unscored = mask.array == NOT_SCORED
    arteries = mask.with_array(mask.array * ~unscored)
    with naming(path):
        _check_sides(arteries)
    return arteries, mask.with_array(unscored) if unscored.any() else None


def boxed_region(boxes: LabelMap) -> Grid:
    """The part of the canonical grid that the boxes span."""
    canonical = canonical_grid(boxes.grid)
    return canonical.crop(
        canonical.around(boxes.grid.crop(bounding_region(boxes.array > 0)).corners_mm, -0.5)
    )


def window_for(regions: Sequence[Grid], recipe: IcaRecipe) -> list[int]:
    """The window's size in mm: it holds any head's boxes and a training slice, and every network takes it."""
    size = np.max([region.shape for region in regions], axis=0) + 2 * WINDOW_MARGIN_MM
    size[:2] = np.maximum(size[:2], recipe.network.slice_size)
    in_plane = pooling_factor(recipe.network.widths)
    multiples = np.array([in_plane, in_plane, 1])
    return (-(-size // multiples) * multiples).tolist()


def _annotation_path(case: Case) -> Path:
    if not (path := case.files.get("boxes") or case.files.get("mask")):
        raise CarotidError("has no file in a column `boxes` or `mask`")
    return path


def _check_sides(mask: LabelMap) -> None:
    """Refuse a mask whose labels are not 1 for the left artery and 2 for the right."""
    sides = [mask.with_array(mask.array == label) for label in SIDES.values()]
    across_mm = [labelled_points_mm(side)[:, 0] for side in sides if side.array.any()]
    if not across_mm:
        raise CarotidError("marks no artery in the scan; was it drawn on another scan?")
    if max(map(np.ptp, across_mm)) > WIDEST_ARTERY_MM:
        raise CarotidError("has one label on both sides of the head; use 1 for left and 2 for right")
    if across_mm[0].mean() > across_mm[-1].mean():
        raise CarotidError("has label 1 on the patient's right; use 1 for left and 2 for right")


def _checked_region(boxes: LabelMap, path: Path) -> Grid:
    """The region that the boxes span, if they are neither too short nor too far apart."""
    for name, label in SIDES.items():
        if label in boxes.array:
            height_mm = boxed_region(boxes.with_array(boxes.array == label)).shape[2]
            if height_mm < SHORTEST_ARTERY_MM:
                raise CarotidError(
                    f"{path}: the {name} boxes span {height_mm} mm of height; "
                    f"box at least {SHORTEST_ARTERY_MM} mm of an artery"
                )
    region = boxed_region(boxes)
    if max(region.shape) > LARGEST_EXTENT_MM:
        raise CarotidError(
            f"{path}: the boxes span {max(region.shape)} mm, over the limit of {LARGEST_EXTENT_MM}"
        )
    return region
