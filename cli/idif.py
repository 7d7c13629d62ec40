from pathlib import Path
from typing import Any

import click

from carotid_tf.cli import options
from carotid_tf.errors import CarotidError

ONE_PET_ONLY = {"t1": "--t1", "mask": "--mask", "samples": "--samples"}
STUDY_ONLY = {"participant_labels": "--participant-label", "scheduler": "--scheduler"}


def _widths(context: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    try:
        widths_mm = None if text is None else [float(width) for width in text.split(",")]
    except ValueError:
        widths_mm = []
    if widths_mm is not None and len(widths_mm) not in (1, 3):
        raise click.BadParameter(f"give one number or three, such as 5 or 4.5,4.5,5.2, not {text!r}")
    return widths_mm


@click.command()
@click.argument("source", metavar="PET|BIDS", type=options.PATH)
@click.option("--t1", metavar="SCAN", type=options.PATH, help="The same person's T1. One PET needs it.")
@click.option(
    "--fwhm",
    "fwhm_mm",
    metavar="MM[,MM,MM]",
    callback=_widths,
    help="The resolution of the reconstructed PET.  [default: estimate it]",
)
@click.option(
    "--mask",
    metavar="MASK",
    type=options.PATH,
    help="The carotids in the T1's space.  [default: segment the T1]",
)
@click.option(
    "--samples",
    metavar="TABLE",
    type=options.PATH,
    help="Blood samples.  [default: the PET's recording-manual blood file]",
)
@click.option("--patlak", "patlak_min", metavar="MINUTES", type=float, help="Fit a Ki map from this time on.")
@click.option("--aligned", is_flag=True, help="The PET is already registered to the T1.")
@click.option(
    "--recording",
    metavar="LABEL",
    default="idif",
    show_default=True,
    help="The blood file's BIDS recording label.",
)
@options.out("DIR", "Folder for the results.")
@options.participant_labels
@options.scheduler
@options.threads
def idif(source: Path, **settings: Any) -> None:
    """Derive a whole-blood input function from a dynamic PET, or from each in a BIDS dataset.

    PET is a 4D NIfTI with its BIDS sidecar. Each gets a *_blood.tsv, the other curves, a plot and a report.
    """
    is_study = source.is_dir()
    for name, option in (ONE_PET_ONLY if is_study else STUDY_ONLY).items():
        if settings.pop(name):
            raise click.UsageError(
                f"{option} is for {'one PET, not a folder' if is_study else 'a BIDS dataset'}"
            )
    if is_study:
        _whole_study(source, settings)
    elif settings["t1"]:
        from carotid_tf.api.idif import idif

        options.echo_path(idif(source, **settings))
    else:
        raise click.UsageError(f"give --t1, since {source} is no BIDS dataset")


def _whole_study(dataset: Path, settings: dict[str, Any]) -> None:
    from carotid_tf.api.idif_study import idif_study

    study = idif_study(dataset, **settings)
    for blood in study.blood_files.values():
        options.echo_path(blood)
    if study.failures:
        count = f"{len(study.failures)} of {len(study.failures) + len(study.blood_files)} PETs failed:"
        raise CarotidError("\n".join([count, *study.failures.values()]))
