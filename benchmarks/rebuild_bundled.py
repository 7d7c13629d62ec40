"""Train the bundled model on all the labelled heads, and put it in saved_models/. It resumes if stopped."""

import shutil
from pathlib import Path

import click
from heads import write_masked_cohort

from carotid_tf import selftrain
from carotid_tf.cli import options

BUNDLED = Path(__file__).parents[1] / "saved_models" / "bundled"


@click.command(help=__doc__)
@click.argument("data", type=options.PATH)
@options.out("DIR", "Folder for the run.")
def main(data: Path, out: Path) -> None:
    run = selftrain(write_masked_cohort(data, out / "cohort.csv"), out / "run", "bundled")
    shutil.rmtree(BUNDLED, ignore_errors=True)
    shutil.copytree(run / "model", BUNDLED / "model")
    for record in ("run.json", "left_out.csv"):
        shutil.copy(run / record, BUNDLED)


if __name__ == "__main__":
    main()
