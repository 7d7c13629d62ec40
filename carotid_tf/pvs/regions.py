"""Where spaces are looked for: in a binary mask, or in some regions of a FreeSurfer segmentation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.volume import Grid, LabelMap
from carotid_tf.measure.regions import bounding_region, labelled_points_mm

# As in aseg, aparc+aseg and wmparc. Lesions (77) are left out.
FREESURFER_REGIONS = {
    "left white matter": [2, *range(3000, 3036), 5001],
    "right white matter": [41, *range(4000, 4036), 5002],
    "corpus callosum": [*range(251, 256)],
    "left basal ganglia": [11, 12, 13, 26],
    "right basal ganglia": [50, 51, 52, 58],
    "left thalamus": [9, 10],
    "right thalamus": [48, 49],
}
LEAST_OVERLAP = 0.5


@dataclass(frozen=True, eq=False)
class Regions:
    """Label n is `names[n - 1]`. A binary mask has no names."""

    labels: LabelMap
    names: tuple[str, ...] = ()


def read_regions(path: Path) -> Regions:
    mask = read_marked(path)
    values = np.unique(mask.array[mask.array > 0])
    if len(values) == 1:
        return Regions(mask.with_array((mask.array > 0).astype(np.uint8)))
    # Other tools number tissues 1, 2, 3, where FreeSurfer's 2 would pass for white matter.
    if not np.isin(values, FREESURFER_REGIONS["right white matter"]).any():
        raise CarotidError(
            f"{path}: has {len(values)} labels, but not FreeSurfer's for white matter: "
            "give a binary mask, or an aseg, aparc+aseg or wmparc"
        )
    found = {name: codes for name, codes in FREESURFER_REGIONS.items() if np.isin(codes, values).any()}
    labels = np.zeros(mask.grid.shape, np.uint8)
    for label, codes in enumerate(found.values(), 1):
        labels[np.isin(mask.array, codes)] = label
    return Regions(mask.with_array(labels), tuple(found))


def read_marked(path: Path) -> LabelMap:
    """The part of a label map that holds any label."""
    mask = read_labels(path)
    if not mask.array.any():
        raise CarotidError(f"{path}: is empty")
    return mask.crop(bounding_region(mask.array))


def require_overlap(mask: LabelMap, mask_name: str | Path, grid: Grid, scan_name: str | Path) -> None:
    inside = grid.contains(labelled_points_mm(mask)[::7]).mean()
    if inside < LEAST_OVERLAP:
        raise CarotidError(
            f"{scan_name} and {mask_name} do not overlap: by their headers, the image covers only "
            f"{inside:.0%} of the mask"
        )
