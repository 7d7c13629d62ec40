from pathlib import Path

import click

from carotid_tf.cli import options


@click.command()
@click.argument("masks", metavar="MASK...", nargs=-1, required=True, type=options.PATH)
@options.out("DIR", "Folder for the results.")
@click.option(
    "--stretch",
    "stretch_mm",
    metavar="MM",
    type=click.FloatRange(0, min_open=True),
    default=40.0,
    show_default=True,
    help="The comparable stretch ends this far from the artery's upper end, in a straight line.",
)
@click.option(
    "--parts", is_flag=True, help="Also write a label map of the cervical, petrous and cavernous parts."
)
@options.ratings
def measure(
    masks: tuple[Path, ...], out: Path, stretch_mm: float, parts: bool, ratings: tuple[Path, ...]
) -> None:
    """Measure volume, length, diameter and tortuosity.

    Each MASK is a carotid mask, or a folder of *_dseg.nii.gz. Writes measures.csv, with flags, ratings and
    failures, and beside it diameters.csv, and a centerline and a surface for each mask.
    """
    from carotid_tf.api.measure import measure_masks

    measure_masks(masks, out, stretch_mm, parts, ratings)
    options.echo_path(out / "measures.csv")
