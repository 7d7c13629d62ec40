"""Finding perivascular spaces in T1w scans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from carotid_tf.api.batch import Batch, segment_batch
from carotid_tf.api.models import Stored, open_run, stored_model
from carotid_tf.engine.run import Run
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.errors import CarotidError
from carotid_tf.files import write_table, write_text
from carotid_tf.imaging.formats import is_image, scan_name
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.measure.clusters import CLUSTER_COLUMNS, describe_clusters, summarise_clusters
from carotid_tf.outputs.names import with_ending
from carotid_tf.progress import say
from carotid_tf.pvs.regions import Regions, read_regions, require_overlap
from carotid_tf.pvs.spaces import find_spaces, rough_brain

SUMMARY, SPACES = "_summary.tsv", "_spaces.tsv"
IN_SIDECAR = ("count", "volume_mm3", "median_mm3")
COARSEST_MM = 1.5  # A space is a millimetre or two wide.


@scoped_settings
def pvs_segment(
    scans: str | Path | Sequence[str | Path],
    out: str | Path,
    model: str | Path,
    mask: str | Path | None = None,
    report: bool = False,
    participant_labels: Sequence[str] = (),
    scheduler: str | None = None,
    threads: int | None = None,
) -> Batch:
    """Write `NAME_dseg.nii.gz`, its sidecar, `NAME_summary.tsv` and `NAME_spaces.tsv` for each scan.

    `mask` is a binary mask or a FreeSurfer segmentation, or a folder with a `NAME_mask` for each scan.
    With none, the search keeps to a rough outline of the brain. Returns the masks and the failures.
    """
    run, masks = open_run(model, "pvs"), Path(mask).absolute() if mask else None
    if masks and not masks.is_dir():
        read_regions(masks)
    segmenter = _SpaceSegmenter(stored_model(run, "carotid_tf.pvs.model:PvsModel"), run, masks)
    batch = segment_batch(
        scans, Path(out), segmenter, participant_labels, report, scheduler, threads, segmenter.other_images
    )
    if masks and not masks.is_dir() and len(batch.masks) > 1:
        say(f"{mask}: served all {len(batch.masks)} scans. For one each, give a folder of NAME_mask files")
    return batch


@dataclass(frozen=True)
class _SpaceSegmenter:
    model: Stored
    run: Run
    masks: Path | None
    labels: ClassVar[Mapping[str, int]] = {"perivascular space": 1}
    extras: ClassVar[Mapping[str, bool]] = {SUMMARY: True, SPACES: True}

    @property
    def provenance(self) -> dict[str, Any]:
        return {"Workflow": "pvs", "Model": self.model.identity, "MaskFingerprint": None}

    def other_images(self, name: str) -> dict[str, Path]:
        """The scan's own mask, whose fingerprint takes the place of the provenance's None."""
        return {"Mask": _mask_for(name, self.masks)} if self.masks else {}

    def __call__(self, scan: Scan, stem: Path) -> tuple[LabelMap, dict[str, Any]]:
        regions = self._regions(scan, stem.name)
        found = find_spaces(scan, regions.labels, self.model.loaded)
        spaces = describe_clusters(found, regions.names)
        summary = summarise_clusters(spaces, regions.names)
        if spaces:
            write_table(with_ending(stem, SPACES), spaces)
        else:
            write_text(with_ending(stem, SPACES), "\t".join(CLUSTER_COLUMNS) + "\n")
        write_table(with_ending(stem, SUMMARY), [{"region": name, **row} for name, row in summary.items()])
        flags = {
            "no spaces found": not spaces,
            f"voxels over {COARSEST_MM} mm": scan.grid.spacing_mm.max() > COARSEST_MM,
            "the model is not fine-tuned on T1w": self.run.manifest["step"] == "pretrain",
        }
        return found.with_array((found.array > 0).astype(np.uint8)), {
            "Flags": [flag for flag, raised in flags.items() if raised],
            "Measures": {name: {key: row[key] for key in IN_SIDECAR} for name, row in summary.items()},
        }

    def _regions(self, scan: Scan, name: str) -> Regions:
        if self.masks is None:
            return Regions(rough_brain(scan))
        path = _mask_for(name, self.masks)
        regions = read_regions(path)
        require_overlap(regions.labels, path, scan.grid, "the scan")
        return regions


def _mask_for(name: str, masks: Path) -> Path:
    """A scan's mask in a folder of them, or else the one file that serves all scans."""
    if not masks.is_dir():
        return masks
    found = [file for file in masks.iterdir() if is_image(file) and scan_name(file) == f"{name}_mask"]
    if len(found) != 1:
        raise CarotidError(f"{masks} must hold one image called {name}_mask, but holds {len(found)}")
    return found[0]
