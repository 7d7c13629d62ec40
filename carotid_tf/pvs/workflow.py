"""The perivascular workflow: the spaces in a T1w, counted and measured by region."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.engine.model import ModelKind
from carotid_tf.engine.workflow import Findings, Workflow
from carotid_tf.errors import CarotidError
from carotid_tf.files import write_table, write_text
from carotid_tf.imaging.formats import is_image, scan_name
from carotid_tf.imaging.volume import Scan
from carotid_tf.measure.clusters import CLUSTER_COLUMNS, describe_clusters, summarise_clusters
from carotid_tf.pvs.masks import MASKS
from carotid_tf.pvs.regions import Regions, read_regions, require_overlap
from carotid_tf.pvs.spaces import PvsFacts, PvsHandle, find_spaces, rough_brain
from carotid_tf.recipes.constants import PvsConstants

SUMMARY, SPACES = "_summary.tsv", "_spaces.tsv"
SEARCH_MASK = "Mask"  # The companion that says where to look.
IN_SIDECAR = ("count", "volume_mm3", "median_mm3")
COARSEST_MM = 1.5  # A space is a millimetre or two wide.
FLAGS = {
    "no_spaces": "No spaces were found.",
    "coarse_voxels": f"A voxel's edge is over {COARSEST_MM} mm, which is wider than many spaces.",
    "pretrained_only": "The model is not fine-tuned on T1w.",
}


def _find(scan: Scan, model: PvsHandle, companions: Mapping[str, Path]) -> Findings:
    regions = _regions(scan, companions.get(SEARCH_MASK))
    found = find_spaces(scan, regions.labels, model)
    spaces = describe_clusters(found, regions.names)
    summary = summarise_clusters(spaces, regions.names)
    raised = {
        "no_spaces": not spaces,
        "coarse_voxels": scan.grid.spacing_mm.max() > COARSEST_MM,
        "pretrained_only": not model.facts.fine_tuned,
    }
    return Findings(
        found.with_array((found.array > 0).astype(np.uint8)),
        [flag for flag, is_raised in raised.items() if is_raised],
        {"Measures": {name: {key: row[key] for key in IN_SIDECAR} for name, row in summary.items()}},
        {
            SPACES: partial(_write_spaces, spaces),
            SUMMARY: partial(write_table, rows=[{"region": name, **row} for name, row in summary.items()]),
        },
    )


def _regions(scan: Scan, mask: Path | None) -> Regions:
    if mask is None:
        return Regions(rough_brain(scan))
    regions = read_regions(mask)
    require_overlap(regions.labels, mask, scan.grid, "the scan")
    return regions


def _write_spaces(spaces: list[dict[str, Any]], path: Path) -> None:
    if spaces:
        write_table(path, spaces)
    else:
        write_text(path, "\t".join(CLUSTER_COLUMNS) + "\n")


def _mask_for(name: str, masks: Path) -> Path:
    """A scan's mask in a folder of them, or else the one file that serves all scans."""
    if not masks.is_dir():
        return masks
    found = [file for file in masks.iterdir() if is_image(file) and scan_name(file) == f"{name}_mask"]
    if len(found) != 1:
        raise CarotidError(f"{masks} must hold one image called {name}_mask, but holds {len(found)}")
    return found[0]


WORKFLOW = Workflow(
    masks=MASKS,
    flags=FLAGS,
    model=ModelKind("carotid_tf.pvs.model:PvsModel", PvsConstants, PvsFacts, served_as="pvs"),
    find=_find,
    outputs=(SUMMARY, SPACES),
    companions={SEARCH_MASK: _mask_for},
)
