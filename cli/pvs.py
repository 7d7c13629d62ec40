from pathlib import Path
from typing import Any

import click

from carotid_tf.cli import options

run_folder = options.out("RUN", "The run folder. Repeat the command to resume it.")


@click.group()
def pvs() -> None:
    """Segment perivascular spaces from T1w alone."""


@pvs.command()
@click.argument("cohort", type=options.PATH)
@run_folder
@options.recipe
@click.option("--save-maps", is_flag=True, help="Keep T1w/T2w, the Frangi map and its labels in RUN/maps.")
@options.scheduler
@options.threads
def pretrain(cohort: Path, out: Path, **settings: Any) -> None:
    """Learn without labels, from the Frangi filter on T1w/T2w.

    COHORT is a CSV with the columns subject, image, t2 and mask (binary, or a FreeSurfer segmentation).
    """
    from carotid_tf.api.pvs_train import pvs_pretrain

    options.echo_path(pvs_pretrain(cohort, out, **settings))


@pvs.command()
@click.argument("cohort", type=options.PATH)
@run_folder
@options.recipe
@click.option("--from", "start_from", metavar="RUN", help="Start from this network.  [default: from scratch]")
@options.scheduler
@options.threads
def finetune(cohort: Path, out: Path, **settings: Any) -> None:
    """Learn from T1w and curated masks.

    COHORT is a CSV with the columns subject, image and labels.
    """
    from carotid_tf.api.pvs_train import pvs_finetune

    options.echo_path(pvs_finetune(cohort, out, **settings))


@pvs.command()
@click.argument("scans", metavar="SCAN...", nargs=-1, required=True, type=options.PATH)
@options.out("DIR", "Folder for the masks and tables.")
@options.model_or_server("A run of `pvs finetune`, or its export.")
@click.option(
    "--mask",
    metavar="MASK",
    type=options.PATH,
    help="Where to look: a binary mask, a FreeSurfer segmentation, or a folder with a NAME_mask for each "
    "scan.  [default: a rough outline of the brain]",
)
@options.report
@options.participant_labels
@options.scheduler
@options.threads
def segment(scans: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Find and measure the spaces in T1w scans.

    A SCAN is a file, a DICOM folder, a folder of scans or a BIDS dataset. Each gets NAME_dseg.nii.gz, the
    count, volume and sizes by region in NAME_summary.tsv, and a row for each space in NAME_spaces.tsv.
    """
    from carotid_tf.api.pvs_segment import pvs_segment

    options.end_batch(pvs_segment(scans, out, **settings))
