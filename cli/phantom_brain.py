from pathlib import Path
from typing import Any

import click

from carotid_tf.cli import options


@click.command(context_settings={"show_default": True})
@options.out("DIR", "Folder for the scans, the truth and cohort.csv.")
@click.option(
    "--t1",
    metavar="SCAN",
    multiple=True,
    type=options.PATH,
    help="Set the spaces into this real head, or this folder's. May be repeated.",
)
@click.option(
    "--count", type=click.IntRange(1), default=1, help="How many phantoms, or how many of each head."
)
@click.option("--length", "length_mm", metavar="MM", default=170.0, help="The length of a synthetic brain.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="Picks the anatomy, the spaces and the noise."
)
def brain(out: Path, **settings: Any) -> None:
    """Simulate perivascular spaces in T1w and T2w, among lacunes, lesions and sulci."""
    from carotid_tf.api.phantom_brain import phantom_brain

    options.echo_path(phantom_brain(out, **settings))
