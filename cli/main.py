"""The `carotid-tf` command. Each subcommand's file imports its function only when it runs."""

import atexit
import gc
from typing import Any

import click

from carotid_tf import __version__
from carotid_tf.cli import (
    cohort,
    demo,
    evaluate,
    export,
    idif,
    measure,
    phantom_brain,
    phantom_head,
    phantom_neck,
    phantom_pet,
    pvs,
    segment,
    selftrain,
    wall,
)
from carotid_tf.errors import NO_MEMORY, CarotidError, legible


class _Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CarotidError as error:
            raise click.ClickException(legible(str(error))) from error
        except MemoryError as error:
            raise click.ClickException(NO_MEMORY) from error


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Segment small vessels in MRI, learning from cheap annotations. For research, not diagnosis."""
    from carotid_tf.engine.runtime import own_process

    own_process()
    atexit.register(gc.freeze)  # Or Python spends a second on TensorFlow's objects as it exits.


@main.group()
def phantom() -> None:
    """Make synthetic data with exact truth."""


main.add_command(segment.segment)
main.add_command(selftrain.selftrain)
main.add_command(evaluate.evaluate)
main.add_command(export.export)
main.add_command(measure.measure)
main.add_command(cohort.cohort)
main.add_command(idif.idif)
main.add_command(demo.demo)
main.add_command(wall.wall)
main.add_command(pvs.pvs)
phantom.add_command(phantom_head.head)
phantom.add_command(phantom_neck.neck)
phantom.add_command(phantom_brain.brain)
phantom.add_command(phantom_pet.pet)
