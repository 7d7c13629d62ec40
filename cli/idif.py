from typing import Any

import click

from carotid_tf.cli import options


@click.command()
@click.argument("pet", type=options.PATH)
@click.option(
    "--t1", metavar="SCAN", required=True, type=options.PATH, help="The same person's T1-weighted scan."
)
@click.option(
    "--fwhm",
    "fwhm_mm",
    metavar="MM",
    required=True,
    type=float,
    help="The resolution of the reconstructed PET.",
)
@click.option(
    "--mask",
    metavar="MASK",
    type=options.PATH,
    help="The carotids in the T1's space.  [default: segment the T1]",
)
@click.option("--aligned", is_flag=True, help="The PET is already registered to the T1.")
@click.option(
    "--recording",
    metavar="LABEL",
    default="idif",
    show_default=True,
    help="The blood file's BIDS recording label.",
)
@options.out("DIR", "Folder for the results.")
@options.threads
def idif(**settings: Any) -> None:
    """Derive a whole-blood input function from a dynamic PET.

    PET is a 4D NIfTI with its BIDS sidecar. Writes a *_blood.tsv, the other curves, a plot and a report.
    """
    from carotid_tf.api.idif import idif

    options.echo_path(idif(**settings))
