from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from carotid_tf.cli import options


@click.group()
def wall() -> None:
    """The carotid wall in black-blood MRI, learnt from a few cross-sections."""


@wall.command()
@click.argument("cohort", type=options.PATH)
@options.out("RUN", "Folder for the run. Repeat the command to resume it.")
@options.recipe
@options.scheduler
@options.threads
def train(cohort: Path, out: Path, **settings: Any) -> None:
    """Learn the wall in 3D from centerlines and contoured cross-sections.

    COHORT is a CSV with the columns subject, image, centerline and contours.
    """
    from carotid_tf.api.wall_train import wall_train

    options.echo_path(wall_train(cohort, out, **settings))


@wall.command()
@click.argument("scans", metavar="SCAN...", nargs=-1, required=True, type=options.PATH)
@options.model_or_server("A run of `wall train`, or its export.")
@options.out("DIR", "Folder for the results.")
@options.report
@options.scheduler
@options.threads
def segment(scans: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Segment and measure the wall. It needs no centerline.

    Each scan gets NAME_dseg.nii.gz (1 lumen, 2 wall), a map and a mesh of the wall's thickness, and a
    JSON sidecar with its thickness, volume and NASCET stenosis. Scans that are already done are skipped.
    """
    from carotid_tf.api.wall_segment import wall_segment

    options.end_batch(wall_segment(scans, out, **settings))


@wall.command()
@click.argument("mask", type=options.PATH)
@click.argument("contours", type=options.PATH)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every section, instead of a table.")
def evaluate(mask: Path, contours: Path, as_json: bool) -> None:
    """Score a mask on contoured cross-sections, by plane and overall.

    MASK may also be a folder of masks, with a cohort's CSV as CONTOURS.
    """
    from carotid_tf.api.wall_evaluate import wall_evaluate

    result = wall_evaluate(mask, contours)
    if as_json:
        options.echo_json(asdict(result))
        return
    rows = [["plane", *result.overall]]
    found = [("not failed", result.not_failed)] if result.overall["failed"] else []
    for name, scores in (*result.planes.items(), *found, ("all", result.overall)):
        rows.append([name, *map(_cell, scores.values())])
    options.echo_table(rows)


def _cell(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
