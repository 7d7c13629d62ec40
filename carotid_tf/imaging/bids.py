"""BIDS: finding a dataset's T1w scans, and describing our output as a derivative."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from carotid_tf import __version__
from carotid_tf.errors import CarotidError
from carotid_tf.files import write_json, write_table

DESCRIPTION = "dataset_description.json"
GENERATOR = "carotid-tf"
BIDS_VERSION = "1.10.0"
T1_SUFFIXES = ("T1w", "UNIT1")  # By preference. UNIT1 is MP2RAGE's T1-weighted image.
NOT_MAGNITUDE = ("_part-phase", "_part-real", "_part-imag")


def is_dataset(path: Path) -> bool:
    """Whether a folder is laid out as BIDS, even if nobody has written its description yet."""
    return (path / DESCRIPTION).is_file() or any(map(_scans_of, path.glob("sub-*")))


def t1_scans(root: Path, participant_labels: Sequence[str] = ()) -> dict[Path, list[Path]]:
    """The scans, if any, by folder of the participants named, with or without `sub-`, or else of all."""
    folders = {folder.name: folder for folder in root.glob("sub-*") if not folder.is_file()}
    wanted = sorted({f"sub-{label.strip().removeprefix('sub-')}" for label in participant_labels})
    if unknown := [name for name in wanted if name not in folders]:
        raise CarotidError("\n".join(f"{root}: has no participant {name}" for name in unknown))
    if not folders:
        raise CarotidError(f"{root}: holds no T1w scan, such as sub-01/anat/sub-01_T1w.nii.gz")
    return {folders[name]: _scans_of(folders[name]) for name in wanted or sorted(folders)}


def describe_derivative(out_dir: Path, label_names: Mapping[str, int]) -> None:
    """Write dataset_description.json and dseg.tsv, unless the folder is somebody else's dataset."""
    description = out_dir / DESCRIPTION
    if not (_is_ours(description) if description.exists() else not is_dataset(out_dir)):
        raise CarotidError(
            f"{out_dir}: is a BIDS dataset that {GENERATOR} did not generate; "
            f"write to a folder of its own, such as derivatives/{GENERATOR}"
        )
    write_json(
        description,
        {
            "Name": f"{GENERATOR} segmentations",
            "BIDSVersion": BIDS_VERSION,
            "DatasetType": "derivative",
            "GeneratedBy": [{"Name": GENERATOR, "Version": __version__}],
        },
    )
    write_table(out_dir / "dseg.tsv", [{"index": index, "name": name} for name, index in label_names.items()])


def _scans_of(participant: Path) -> list[Path]:
    """Each session's T1w scans, or else its UNIT1 scans."""
    scans = []
    for anat in (participant / "anat", *sorted(participant.glob("ses-*/anat"))):
        by_suffix = (_magnitudes(anat, suffix) for suffix in T1_SUFFIXES)
        scans += next(filter(None, by_suffix), list[Path]())
    return scans


def _magnitudes(anat: Path, suffix: str) -> list[Path]:
    found = (scan for gz in ("", ".gz") for scan in anat.glob(f"sub-*_{suffix}.nii{gz}"))
    return sorted(scan for scan in found if not any(part in scan.name for part in NOT_MAGNITUDE))


def _is_ours(description: Path) -> bool:
    try:
        return bool(json.loads(description.read_bytes())["GeneratedBy"][0]["Name"] == GENERATOR)
    except (OSError, ValueError, LookupError, TypeError):
        return False
