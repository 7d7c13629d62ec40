"""Finding the carotids in T1 scans."""

from collections.abc import Sequence
from pathlib import Path

from carotid_tf import __version__
from carotid_tf.api.batch import Batch, Segmenter, segment_batch
from carotid_tf.api.models import open_model
from carotid_tf.api.segmentation import Segmentation, file_of
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.errors import naming
from carotid_tf.ica.workflow import BOXES, PROBABILITIES, WORKFLOW
from carotid_tf.imaging.formats import scan_name
from carotid_tf.imaging.read import ImageSource, as_scan, source_name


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
def segment_scan(
    scan: ImageSource, model: str | Path | None = None, server: str | None = None
) -> Segmentation:
    """Find both carotids in one scan, and write nothing. The mask has 1 for left and 2 for right.

    The scan is a path, a nibabel image or a `Scan`. `model` and `server` are as for `segment`.
    """
    finder, head, file = open_model(WORKFLOW, model, server), as_scan(scan), file_of(scan)
    with naming(source_name(scan)):
        found = WORKFLOW.segment(head, finder)
    origin = {"Workflow": WORKFLOW.name, "Model": finder.identity, "Version": __version__}
    return Segmentation(
        found.mask.array,
        found.mask.affine,
        found.mask.forms,
        scan=head,
        name=scan_name(file) if file else None,
        sidecar=origin | found.sidecar,
        explanations=WORKFLOW.explain(found.flags),
    )
