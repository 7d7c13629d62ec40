"""BIDS: finding a dataset's T1w scans."""

from collections.abc import Sequence
from pathlib import Path

from carotid_tf.errors import CarotidError

DESCRIPTION = "dataset_description.json"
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
