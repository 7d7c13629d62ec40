"""Describing an output folder as a BIDS derivative. What a user has added to the description stays."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from carotid_tf import __version__
from carotid_tf.errors import CarotidError
from carotid_tf.files import digest, locked, write_json, write_table, write_text, writing
from carotid_tf.imaging.bids import DESCRIPTION, is_dataset
from carotid_tf.outputs.ledger import LEDGERS
from carotid_tf.outputs.names import RATINGS_FILES, REPORT
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.outputs.sources import follow, link_to

GENERATOR = "carotid-tf"
BIDS_VERSION = "1.10.0"
LABEL_TABLE = "dseg.tsv"
RAW = "raw"
NOT_BIDS = (f"/{REPORT}", f"/{RATINGS_FILES}")
BIDS_ENDINGS = ("_probseg.nii.gz",)


def describe_derivative(
    out_dir: Path, labels: Mapping[str, int], datasets: Sequence[Path] = (), endings: Sequence[str] = ()
) -> dict[Path, str]:
    """Write what BIDS asks of the folder, and return the name under which it links to each raw dataset.

    `endings` are those of the files beside each mask. Somebody else's dataset is refused.
    """
    _read_description(out_dir)  # Before the lock leaves a trace there.
    with locked(out_dir / LEDGERS):
        description, this_release = _read_description(out_dir), {"Name": GENERATOR, "Version": __version__}
        before = digest(description)
        if this_release not in description["GeneratedBy"]:
            description["GeneratedBy"].append(this_release)
        names = {dataset.absolute(): _link(dataset, description, out_dir) for dataset in datasets}
        if digest(description) != before:
            write_json(out_dir / DESCRIPTION, description)
        if not (out_dir / LABEL_TABLE).exists():
            write_label_table(out_dir / LABEL_TABLE, labels)
        _ignore(out_dir, [*NOT_BIDS, *(f"*{ending}" for ending in endings if ending not in BIDS_ENDINGS)])
    return names


def source_fields(scan: Path, datasets: Mapping[Path, str]) -> dict[str, Any]:
    """What a sidecar says of its scan, if that lies in one of the linked datasets."""
    for dataset in sorted(datasets, reverse=True):  # One within another comes first.
        if scan.is_relative_to(dataset):
            uri = f"bids:{datasets[dataset]}:{scan.relative_to(dataset).as_posix()}"
            return {"Sources": [uri], "SpatialReference": uri}
    return {}


def write_label_table(path: Path, labels: Mapping[str, int]) -> None:
    write_table(path, [{"index": index, "name": name} for name, index in labels.items()])


def names_other_labels(out_dir: Path, labels: Mapping[str, int]) -> bool:
    """Whether the folder has a dseg.tsv that is wrong for these labels, so that each mask needs its own."""
    if not (table := out_dir / LABEL_TABLE).exists():
        return False
    with writing(table):
        rows = [line.split("\t")[:2] for line in table.read_text("utf-8", "replace").splitlines()]
    return any([str(index), name] not in rows for name, index in labels.items())


def _link(dataset: Path, description: dict[str, Any], out_dir: Path) -> str:
    """The dataset's name among the description's links. It takes over that of one which has moved away."""
    links, target = description.setdefault("DatasetLinks", {}), link_to(dataset.resolve(), out_dir)
    if known := [name for name, link in links.items() if link == target]:
        return known[0]
    names = chain([RAW], (f"{RAW}{number}" for number in count(2)))
    name = next(name for name in names if name not in links or _has_moved(links[name], out_dir))
    links[name] = target
    return name


def _has_moved(link: str, out_dir: Path) -> bool:
    return not urlsplit(link).scheme and not follow(link, out_dir).exists()


def _ignore(out_dir: Path, patterns: Sequence[str]) -> None:
    """Add to `.bidsignore`, which tells the validator what BIDS has no name for."""
    with writing(file := out_dir / ".bidsignore"):
        lines = file.read_text("utf-8", "surrogateescape").splitlines() if file.exists() else []
    if missing := [pattern for pattern in patterns if pattern not in lines]:
        write_text(file, "\n".join([*lines, *missing, ""]))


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
