from pathlib import Path

import click

from carotid_tf.cli import options


@click.command()
@click.argument("masks", metavar="MASK...", nargs=-1, required=True, type=options.PATH)
@options.out("CSV", "The cohort to write.")
@options.ratings
def cohort(masks: tuple[Path, ...], out: Path, ratings: tuple[Path, ...]) -> None:
    """List the accepted and edited masks as a cohort for selftrain.

    Each MASK is a mask that segment wrote, or a folder of them.
    """
    from carotid_tf.api.cohort import cohort

    options.echo_path(cohort(masks, out, ratings))
