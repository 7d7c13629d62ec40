from pathlib import Path

import click

from carotid_tf.cli import options


@click.command()
@click.argument("run", required=False)
@options.out("BASE", "Folder of versions, such as saved_models/carotid.")
@options.threads
def export(run: str | None, out: Path, threads: int | None) -> None:
    """Write a model as a SavedModel for TF Serving.

    RUN is a finished run of any workflow; without it, the bundled model is written. The first export
    becomes BASE/1, the next BASE/2, and so on.
    """
    from carotid_tf.api.export import export

    options.echo_path(export(run, out, threads))
