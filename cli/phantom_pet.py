from typing import Any

import click

from carotid_tf.cli import options


@click.command(context_settings={"show_default": True})
@click.option("--t1", metavar="SCAN", type=options.PATH, help="The head.  [default: a synthetic one]")
@click.option("--mask", metavar="MASK", type=options.PATH, help="Its carotids.  [default: segment the T1]")
@click.option("--fwhm", "fwhm_mm", metavar="MM", default=5.0, help="The scanner's nominal resolution.")
@click.option("--shift", "shift_mm", metavar="MM", default=3.0, help="How far the head lies from the T1.")
@click.option("--turn", "turn_degrees", metavar="DEGREES", default=3.0, help="How far it is turned.")
@click.option("--pitch", "pitch_degrees", metavar="DEGREES", default=0.0, help="How far the chin is raised.")
@click.option("--motion", "motion_mm", metavar="MM", default=0.0, help="How far it moves during the scan.")
@click.option(
    "--axial-fov", "axial_fov_mm", metavar="MM", default=180.0, help="The field of view, from the crown down."
)
@click.option("--participant", metavar="LABEL", help="Make DIR a BIDS dataset, and add this participant.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="Picks the noise and the directions of the moves."
)
@options.out("DIR", "Folder for the results.")
def pet(**settings: Any) -> None:
    """Simulate and reconstruct a dynamic FDG PET with a known arterial curve."""
    from carotid_tf.api.phantom_pet import phantom_pet

    options.echo_path(phantom_pet(**settings))
