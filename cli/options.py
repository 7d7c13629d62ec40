"""The options that several commands share, and how a batch ends."""

import json
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from carotid_tf.errors import CarotidError, legible

if TYPE_CHECKING:
    from carotid_tf.api.batch import Batch

PATH = click.Path(path_type=Path)

threads = click.option("--threads", type=click.IntRange(min=1), help="Use at most this many cores.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster.")
report = click.option("--report", is_flag=True, help="Also write HTML pages for checking the masks.")
ratings = click.option(
    "--ratings",
    metavar="FILE",
    multiple=True,
    type=PATH,
    help="Ratings saved from a report, if they are not in the folder of masks. May be repeated.",
)
participant_labels = click.option(
    "--participant-label",
    "participant_labels",
    metavar="LABEL",
    multiple=True,
    help="In a BIDS dataset, only this participant. May be repeated.",
)


def out(metavar: str, text: str) -> Callable[[Any], Any]:
    return click.option("-o", "--out", metavar=metavar, required=True, type=PATH, help=text)


def model_or_server(text: str, required: bool = True) -> Callable[[Any], Any]:
    """--model, which `text` explains, and --server. Only one may be given."""
    model = click.option("--model", metavar="RUN|EXPORT", help=text)
    text = "Ask this TF Serving: http://HOST:8501 or grpc://HOST:8500."
    server = click.option("--server", metavar="URL", help=text)

    def decorate(command: Callable[..., None]) -> Any:
        @wraps(command)
        def checked(**settings: Any) -> None:
            if settings["model"] and settings["server"]:
                raise click.UsageError("give --model or --server, not both")
            if required and not (settings["model"] or settings["server"]):
                raise click.UsageError("give --model or --server")
            command(**settings)

        return model(server(checked))

    return decorate


def recipe(command: Any) -> Any:
    """--config and --set."""
    text = "default, fast, paper or a YAML file."
    config = click.option("--config", metavar="RECIPE", default="default", show_default=True, help=text)
    text = "Change one value of the recipe. May be repeated."
    return config(click.option("--set", "overrides", metavar="KEY=VALUE", multiple=True, help=text)(command))


def echo_path(path: Path, title: str = "") -> None:
    """Print a path in the file system's own bytes, so that a script can open it whatever they are."""
    click.echo(os.fsencode(f"{title}{path}"))


def echo_json(content: Any) -> None:
    """Print strict JSON, in which infinity is null."""
    from carotid_tf.files import as_json

    click.echo(json.dumps(json.loads(as_json(content), parse_constant=lambda _: None), indent=2))


def echo_table(rows: list[list[str]]) -> None:
    rows = [list(map(legible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def end_batch(batch: "Batch") -> None:
    """Print the masks' paths, then fail if any scan did."""
    for mask in batch.masks.values():
        echo_path(mask)
    if batch.failures:
        count = f"{len(batch.failures)} of {len(batch.failures) + len(batch.masks)} scans failed:"
        raise CarotidError("\n".join([count, *batch.failures.values()]))
