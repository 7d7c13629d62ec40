"""Finding and measuring the carotid wall in black-blood scans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carotid_tf.api.batch import Batch, segment_batch
from carotid_tf.api.models import Stored, open_run, stored_model
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.wall import LABELS, Thickness
from carotid_tf.outputs.names import with_ending
from carotid_tf.wall.arteries import by_side, find_walls, mask_of
from carotid_tf.wall.findings import findings, thickness_map, write_thickness_mesh

MAP, MESH = "_thickness.nii.gz", "_thickness.ply"


@scoped_settings
def wall_segment(
    scans: str | Path | Sequence[str | Path],
    out: str | Path,
    model: str | Path,
    report: bool = False,
    scheduler: str | None = None,
    threads: int | None = None,
) -> Batch:
    """Segment scans with a run of `wall_train`, and return the masks and the failures.

    Each scan gets `NAME_dseg.nii.gz` (1 lumen, 2 wall), a sidecar with its thickness, volume and stenosis,
    `NAME_thickness.nii.gz` and `NAME_thickness.ply`.
    """
    segmenter = _WallSegmenter(stored_model(open_run(model, "wall"), "carotid_tf.wall.model:WallModel"))
    return segment_batch(scans, Path(out), segmenter, (), report, scheduler, threads)


@dataclass(frozen=True)
class _WallSegmenter:
    model: Stored
    labels = LABELS

    @property
    def extras(self) -> Mapping[str, bool]:
        return {MAP: True, MESH: True}

    @property
    def provenance(self) -> dict[str, Any]:
        return {"Workflow": "wall", "Model": self.model.identity}

    def __call__(self, scan: Scan, stem: Path) -> tuple[LabelMap, dict[str, Any]]:
        arteries = by_side(find_walls(scan, self.model.loaded))
        if not arteries:
            raise CarotidError("no carotid artery found: is it a black-blood scan of the neck?")
        thicknesses = {side: Thickness(artery) for side, artery in arteries.items()}
        write_volume(thickness_map(thicknesses, scan), with_ending(stem, MAP))
        write_thickness_mesh(thicknesses, with_ending(stem, MESH))
        return mask_of(arteries.values(), scan), findings(thicknesses)
