"""Split the bundled model into the runs A, B and C, each of which never saw the heads of that split.

Other benchmarks take their folder as `--runs`, as they do that of accuracy.py.
"""

import shutil
from pathlib import Path

import click

from carotid_tf.api.models import open_run
from carotid_tf.cli import options
from carotid_tf.files import write_json
from carotid_tf.ica.members import ASSESSOR, model_files


@click.command(help=__doc__)
@options.out("DIR", "Folder for the three runs.")
def main(out: Path) -> None:
    bundled = open_run(None)
    recipe = bundled.manifest["recipe"] | {"cross_validate": False}
    for fold, split in enumerate("ABC"):
        write_json(out / split / "run.json", bundled.manifest | {"recipe": recipe})
        (out / split / "model").mkdir(exist_ok=True)
        for network, members in model_files(bundled).items():
            if network != ASSESSOR:  # It was fitted on every head.
                shutil.copy(members[fold], out / split / "model" / f"{network}.npz")


if __name__ == "__main__":
    main()
