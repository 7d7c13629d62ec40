from pathlib import Path
from typing import Any

import click

from carotid_tf.cli import options


@click.command()
@click.argument("scans", metavar="SCAN...", nargs=-1, required=True, type=options.PATH)
@options.out("DIR", "Folder for the masks.")
@options.model_or_server("A run folder or an export.  [default: the bundled model]", required=False)
@click.option("--probabilities", is_flag=True, help="Also write NAME_probseg.nii.gz.")
@click.option("--boxes", is_flag=True, help="Also write NAME_boxes.nii.gz, to correct and train on.")
@options.report
@options.participant_labels
@options.scheduler
@options.threads
def segment(scans: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Find both internal carotid arteries in T1 scans.

    A SCAN is a file, a DICOM folder, a folder of scans or a BIDS dataset. Each gets NAME_dseg.nii.gz
    (1 left, 2 right) and a JSON sidecar. Scans that are already done are skipped.
    """
    from carotid_tf.api.segment import segment

    options.end_batch(segment(scans, out, **settings))
