"""Finding perivascular spaces in T1w scans."""

from collections.abc import Sequence
from pathlib import Path

from carotid_tf.api.batch import Batch, Segmenter, segment_batch
from carotid_tf.api.models import open_model
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.progress import say
from carotid_tf.pvs.regions import read_regions
from carotid_tf.pvs.workflow import SEARCH_MASK, WORKFLOW


@scoped_settings
def pvs_segment(
    scans: str | Path | Sequence[str | Path],
    out: str | Path,
    model: str | Path | None = None,
    mask: str | Path | None = None,
    report: bool = False,
    participant_labels: Sequence[str] = (),
    scheduler: str | None = None,
    threads: int | None = None,
    server: str | None = None,
) -> Batch:
    """Write `NAME_dseg.nii.gz`, its sidecar, `NAME_summary.tsv` and `NAME_spaces.tsv` for each scan.

    `model` is a run or an export, and `server` the URL of a TF Serving that holds one.
    `mask` is a binary mask or a FreeSurfer segmentation, or a folder with a `NAME_mask` for each scan.
    With none, the search keeps to a rough outline of the brain. Returns the masks and the failures.
    """
    handle, masks = open_model(WORKFLOW, model, server), Path(mask).absolute() if mask else None
    if masks and not masks.is_dir():
        read_regions(masks)
    segmenter = Segmenter(WORKFLOW, handle, companions={SEARCH_MASK: masks} if masks else {})
    batch = segment_batch(scans, Path(out), segmenter, participant_labels, report, scheduler, threads)
    if masks and not masks.is_dir() and len(batch.masks) > 1:
        say(f"{mask}: served all {len(batch.masks)} scans. For one each, give a folder of NAME_mask files")
    return batch
