from pathlib import Path

import click

from carotid_tf.cli import options


@click.command()
@click.option("-o", "--out", metavar="DIR", type=options.PATH, default="carotid-demo", show_default=True)
def demo(out: Path) -> None:
    """Learn from boxes on phantom heads, then export, segment and evaluate. It takes a few minutes."""
    from carotid_tf.api.demo import demo

    result = demo(out)
    click.echo(f"Dice on unseen phantoms: {result.dice:.2f}")
    for title, path in (("Run: ", result.run), ("Export: ", result.export), ("Picture: ", result.picture)):
        options.echo_path(path, title)
