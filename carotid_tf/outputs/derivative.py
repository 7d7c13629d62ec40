"""Describing an output folder as a BIDS derivative. What a user has added to the description stays."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from carotid_tf import __version__
from carotid_tf.errors import CarotidError
from carotid_tf.files import locked, write_json, write_table, writing
from carotid_tf.imaging.bids import DESCRIPTION, is_dataset
from carotid_tf.outputs.ledger import LEDGERS
from carotid_tf.outputs.sidecars import read_sidecar

GENERATOR = "carotid-tf"
BIDS_VERSION = "1.10.0"
LABEL_TABLE = "dseg.tsv"


def describe_derivative(out_dir: Path, labels: Mapping[str, int]) -> None:
    """Write dataset_description.json and dseg.tsv if there are none. Refuse somebody else's dataset."""
    _read_description(out_dir)  # Before the lock leaves a trace there.
    with locked(out_dir / LEDGERS):
        description, this_release = _read_description(out_dir), {"Name": GENERATOR, "Version": __version__}
        if this_release not in description["GeneratedBy"]:
            description["GeneratedBy"].append(this_release)
            write_json(out_dir / DESCRIPTION, description)
        if not (out_dir / LABEL_TABLE).exists():
            write_label_table(out_dir / LABEL_TABLE, labels)


def write_label_table(path: Path, labels: Mapping[str, int]) -> None:
    write_table(path, [{"index": index, "name": name} for name, index in labels.items()])


def names_other_labels(out_dir: Path, labels: Mapping[str, int]) -> bool:
    """Whether the folder has a dseg.tsv that is wrong for these labels, so that each mask needs its own."""
    if not (table := out_dir / LABEL_TABLE).exists():
        return False
    with writing(table):
        rows = [line.split("\t")[:2] for line in table.read_text("utf-8", "replace").splitlines()]
    return any([str(index), name] not in rows for name, index in labels.items())


def _read_description(out_dir: Path) -> dict[str, Any]:
    """The one that we wrote, or a new one."""
    if not (out_dir / DESCRIPTION).exists() and not is_dataset(out_dir):
        return {
            "Name": f"{GENERATOR} segmentations",
            "BIDSVersion": BIDS_VERSION,
            "DatasetType": "derivative",
            "GeneratedBy": [],
        }
    with suppress(CarotidError, LookupError, TypeError):
        description = read_sidecar(out_dir / DESCRIPTION)
        if description["GeneratedBy"][0]["Name"] == GENERATOR:
            return description
    raise CarotidError(
        f"{out_dir}: is a BIDS dataset that {GENERATOR} did not generate; "
        f"write to a folder of its own, such as derivatives/{GENERATOR}"
    )
