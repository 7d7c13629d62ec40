from pathlib import Path
from typing import Any

import click

from carotid_tf.cli import options


@click.command()
@click.argument("cohort", type=options.PATH)
@options.out("RUN", "The run folder. Repeat the command to resume it.")
@options.recipe
@click.option("--from", "start_from", metavar="bundled|RUN", help="Start from this model's networks.")
@options.scheduler
@options.threads
def selftrain(cohort: Path, out: Path, **settings: Any) -> None:
    """Learn the carotids from boxes.

    COHORT is a CSV with the columns subject, image and boxes, and optionally dataset and reference.
    """
    from carotid_tf.api.selftrain import selftrain

    options.echo_path(selftrain(cohort, out, **settings))
