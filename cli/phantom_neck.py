from pathlib import Path

import click

from carotid_tf.cli import options


@click.command(context_settings={"show_default": True})
@click.option("--count", type=click.IntRange(1), default=10, help="How many necks.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The first neck's. The others count up.")
@click.option("--shape", type=options.PATH, help="Follow the arteries of this centerline or labelled mask.")
@options.out("DIR", "Folder for the cohort.")
def neck(count: int, seed: int, shape: Path | None, out: Path) -> None:
    """Simulate black-blood necks with centerlines, contours and the true wall."""
    from carotid_tf.api.phantom_neck import phantom_neck

    options.echo_path(phantom_neck(out, count, seed, shape))
