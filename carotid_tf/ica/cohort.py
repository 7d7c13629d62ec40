"""Checking a boxed cohort before any training, and sizing the window that holds its arteries."""

from collections.abc import Sequence

import numpy as np

from carotid_tf.annotations.boxes import read_boxes
from carotid_tf.annotations.cohort import Case
from carotid_tf.errors import CarotidError, Problems
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.resample import canonical_grid
from carotid_tf.imaging.volume import Grid, LabelMap
from carotid_tf.measure.mask_files import read_carotids
from carotid_tf.measure.regions import bounding_region
from carotid_tf.recipes.ica import IcaRecipe
from carotid_tf.recipes.training import pooling_factor
from carotid_tf.vessel.sides import SIDES

# Room for the locator's error and for a turned head.
WINDOW_MARGIN_MM = np.array([6, 10, 10])
SHORTEST_ARTERY_MM = 8  # Less is a blob, and gives a tube no direction.
LARGEST_EXTENT_MM = 200  # More than from the aortic arch to the siphon: a box has strayed.


def check_cases(cases: Sequence[Case], problems: Problems) -> list[Grid]:
    """Read every file, noting each fault. Returns the region that each sound case's boxes span."""
    regions = []
    for case in cases:
        scan = None
        with problems.gather(case.name):
            scan = read_scan(case.files["image"])
        with problems.gather(case.name):
            if scan is not None:
                regions.append(_checked_region(read_boxes(case.files["boxes"], scan), case))
            elif not case.files["boxes"].exists():
                raise CarotidError(f"{case.files['boxes']}: does not exist")
        with problems.gather(case.name):
            if "reference" in case.files:
                read_carotids(case.files["reference"])
    return regions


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


def _checked_region(boxes: LabelMap, case: Case) -> Grid:
    """The region that the boxes span, if they are neither too short nor too far apart."""
    for name, label in SIDES.items():
        if label in boxes.array:
            height_mm = boxed_region(boxes.with_array(boxes.array == label)).shape[2]
            if height_mm < SHORTEST_ARTERY_MM:
                raise CarotidError(
                    f"{case.files['boxes']}: the {name} boxes span {height_mm} mm of height; "
                    f"box at least {SHORTEST_ARTERY_MM} mm of an artery"
                )
    region = boxed_region(boxes)
    if max(region.shape) > LARGEST_EXTENT_MM:
        raise CarotidError(
            f"{case.files['boxes']}: the boxes span {max(region.shape)} mm, "
            f"over the limit of {LARGEST_EXTENT_MM}"
        )
    return region
