"""Finding and measuring the carotid wall in black-blood scans."""

from collections.abc import Sequence
from pathlib import Path

from carotid_tf.api.batch import Batch, Segmenter, segment_batch
from carotid_tf.api.models import open_model
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.wall.workflow import WORKFLOW


@scoped_settings
def wall_segment(
    scans: str | Path | Sequence[str | Path],
    out: str | Path,
    model: str | Path | None = None,
    report: bool = False,
    scheduler: str | None = None,
    threads: int | None = None,
    server: str | None = None,
) -> Batch:
    """Segment scans with a run of `wall_train`, its export or a server, and return the masks and failures.

    Each scan gets `NAME_dseg.nii.gz` (1 lumen, 2 wall), a sidecar with its thickness, volume and stenosis,
    `NAME_thickness.nii.gz` and `NAME_thickness.ply`.
    """
    segmenter = Segmenter(WORKFLOW, open_model(WORKFLOW, model, server))
    return segment_batch(scans, Path(out), segmenter, (), report, scheduler, threads)
