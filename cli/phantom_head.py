from pathlib import Path

import click

from carotid_tf.cli import options


@click.command(context_settings={"show_default": True})
@click.option("--count", type=click.IntRange(1), default=6, help="How many heads.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The first head's. The others count up.")
@options.out("DIR", "Folder for the cohort.")
def head(count: int, seed: int, out: Path) -> None:
    """Simulate T1 heads with boxes and the true arteries."""
    from carotid_tf.api.phantom_head import phantom_head

    options.echo_path(phantom_head(out, count, seed))
