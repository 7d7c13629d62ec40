"""Finding the carotids in T1 scans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carotid_tf.annotations.boxes import boxes_around
from carotid_tf.api.batch import Batch, segment_batch
from carotid_tf.api.models import NamedFinder, open_finder
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.ica.arteries import find_carotids
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.outputs.names import with_ending
from carotid_tf.vessel.sides import SIDES

PROBABILITIES, BOXES = "_probseg.nii.gz", "_boxes.nii.gz"


@scoped_settings
def segment(
    scans: str | Path | Sequence[str | Path],
    out: str | Path,
    model: str | Path | None = None,
    server: str | None = None,
    probabilities: bool = False,
    boxes: bool = False,
    report: bool = False,
    participant_labels: Sequence[str] = (),
    scheduler: str | None = None,
    threads: int | None = None,
) -> Batch:
    """Write `NAME_dseg.nii.gz` and its sidecar for each scan, and return the masks and the failures.

    A scan is a file, a DICOM folder, a folder of scans or a BIDS dataset. `model` is a run folder or an
    export, and `server` the URL of a TF Serving. With neither, the bundled model is used.
    """
    segmenter = _CarotidSegmenter(open_finder(model, server), {PROBABILITIES: probabilities, BOXES: boxes})
    return segment_batch(scans, Path(out), segmenter, participant_labels, report, scheduler, threads)


@scoped_settings
def segment_scan(scan: Scan, model: str | Path | None = None) -> LabelMap:
    """The mask of a scan in memory, on its own grid: 1 left, 2 right."""
    return find_carotids(scan, open_finder(model)).mask


@dataclass(frozen=True)
class _CarotidSegmenter:
    finder: NamedFinder
    extras: Mapping[str, bool]
    labels = SIDES

    @property
    def provenance(self) -> dict[str, Any]:
        return {"Workflow": "ica", "Model": self.finder.identity}

    def __call__(self, scan: Scan, stem: Path) -> tuple[LabelMap, dict[str, Any]]:
        found = find_carotids(scan, self.finder)
        if self.extras[PROBABILITIES]:
            on_scan = resample(found.window, scan.grid).array.clip(0, 1)
            write_volume(scan.with_array(on_scan), with_ending(stem, PROBABILITIES))
        if self.extras[BOXES]:
            write_volume(boxes_around(found.mask), with_ending(stem, BOXES))
        return found.mask, {
            "Flags": found.flags,
            "Confidence": {side: round(artery.confidence, 3) for side, artery in found.arteries.items()},
            "LengthCovered_mm": {side: round(artery.length_mm, 1) for side, artery in found.arteries.items()},
            "Bridged": {side: [bridge.as_json() for bridge in own] for side, own in found.bridges.items()},
        }
