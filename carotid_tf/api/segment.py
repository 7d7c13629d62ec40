"""Finding the carotids in T1 scans."""

from collections.abc import Sequence
from pathlib import Path

from carotid_tf.api.batch import Batch, Segmenter, segment_batch
from carotid_tf.api.models import open_model
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.ica.workflow import BOXES, PROBABILITIES, WORKFLOW
from carotid_tf.imaging.volume import LabelMap, Scan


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
    extras = [ending for ending, asked in {PROBABILITIES: probabilities, BOXES: boxes}.items() if asked]
    segmenter = Segmenter(WORKFLOW, open_model(WORKFLOW, model, server), extras)
    return segment_batch(scans, Path(out), segmenter, participant_labels, report, scheduler, threads)


@scoped_settings
def segment_scan(scan: Scan, model: str | Path | None = None) -> LabelMap:
    """The mask of a scan in memory, on its own grid: 1 left, 2 right."""
    return WORKFLOW.segment(scan, open_model(WORKFLOW, model)).mask
