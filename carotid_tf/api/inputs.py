"""Which scans a batch holds, and what their outputs are called. None is left out in silence."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from carotid_tf.errors import CarotidError, Problems
from carotid_tf.imaging import bids
from carotid_tf.imaging.formats import is_dicomdir, is_image, is_volume, is_zip, scan_name
from carotid_tf.progress import say

OUR_OUTPUTS = ("_dseg", "_probseg", "_boxes", "_thickness", "_epc", "_frangi", "_mask", "_parts")


@dataclass(frozen=True)
class Inputs:
    """The scans to segment, and those that are known not to be usable before any is read."""

    stems: dict[Path, Path] = field(default_factory=dict)  # `_dseg.nii.gz` and other endings are added.
    failures: dict[Path, str] = field(default_factory=dict)


def as_paths(given: str | Path | Sequence[str | Path]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | Path) else [Path(path) for path in given]


def find_inputs(given: Sequence[Path], out: Path, participant_labels: Sequence[str] = ()) -> Inputs:
    """The scans that these files, folders, zips and BIDS datasets hold, with their places under `out`."""
    if participant_labels and not any(map(bids.is_dataset, given)):
        raise CarotidError("--participant-label needs a BIDS dataset as input")
    stems: dict[Path, Path] = {}
    failures: dict[Path, str] = {}
    for path in given:
        found = _in_dataset(path, out, participant_labels) if bids.is_dataset(path) else _in_folder(path, out)
        stems |= found.stems
        failures |= found.failures
    return Inputs(_without_clashes(stems), failures)


def _in_dataset(root: Path, out: Path, participant_labels: Sequence[str]) -> Inputs:
    inputs = Inputs()
    for participant, scans in bids.t1_scans(root, participant_labels).items():
        for scan in scans:
            stem = _stem(scan, root, out)
            inputs.stems[scan] = stem.with_name(stem.name.removesuffix("_UNIT1"))  # BIDS allows one suffix.
        if not scans:
            inputs.failures[participant] = f"{participant}: has no T1w or UNIT1 scan"
    return inputs


def _in_folder(path: Path, out: Path) -> Inputs:
    """A path that is one scan, or holds none, stands for itself, and is read or refused in its turn."""
    itself = Inputs({path: out / scan_name(path)})
    root = path.parent if is_dicomdir(path) else path
    if not root.is_dir() and not is_zip(root):
        return itself
    from carotid_tf.imaging.folders import scans_in  # pydicom is slow to import.

    found = scans_in(root)
    scans = [scan for scan in found if not _is_ours(scan)]
    if found and not scans:
        return Inputs(failures={path: f"{path}: holds masks or maps ({', '.join(OUR_OUTPUTS)}), but no scan"})
    if passed_over := len(found) - len(scans):
        say(f"{path}: passed over {passed_over} of its images, which are named as our outputs are")
    is_series = len(scans) == 1 and not is_volume(scans[0]) and not is_zip(scans[0])
    return itself if is_series or scans in ([], [root]) else _named_apart(scans, root, out)


def _named_apart(scans: list[Path], root: Path, out: Path) -> Inputs:
    inputs, owners = Inputs(), dict[str, Path]()
    for scan in scans:
        stem = _stem(scan, root, out)
        if _place(stem) in owners and not is_volume(scan):  # A series beside its conversion.
            stem = stem.with_name(f"{stem.name}_dicom")
        if (first := owners.setdefault(_place(stem), scan)) == scan:
            inputs.stems[scan] = stem
        else:
            inputs.failures[scan] = f"{scan}: would get the same output name as {first}; rename one"
    return inputs


def _stem(scan: Path, root: Path, out: Path) -> Path:
    """Outputs repeat the subfolders of their scans, so that scans of one name do not meet."""
    return out / scan.parent.relative_to(root) / scan_name(scan)


def _is_ours(scan: Path) -> bool:
    """Whether a command writes files of this name. `phantom brain` puts a T2w under `t2/` for each T1w."""
    if scan.parent.name == "t2" and scan.name.endswith("_T2w.nii.gz"):
        return (scan.parent.parent / scan.name.replace("_T2w", "_T1w")).exists()
    return is_volume(scan) and scan_name(scan).endswith(OUR_OUTPUTS)


def _without_clashes(stems: dict[Path, Path]) -> dict[Path, Path]:
    """Keep a scan that is named twice once, and refuse outputs that would replace each other or an input."""
    problems = Problems()
    owners: dict[str, Path] = {}
    for scan, stem in stems.items():
        first = owners.setdefault(_place(stem), scan)
        if os.path.realpath(first) != os.path.realpath(scan):
            problems.messages.append(
                f"{scan}: would get the same output name as {first}; "
                "give a folder that holds both, rename one, or use two output folders"
            )
    for scan in filter(is_image, stems):
        for ending in OUR_OUTPUTS:
            if owner := owners.get(_place(scan).removesuffix(f"{ending}.nii.gz")):
                problems.messages.append(f"{scan}: is an input, but the output for {owner} would replace it")
    problems.raise_any()
    return {scan: stems[scan] for scan in owners.values()}


def _place(path: Path) -> str:
    return os.path.realpath(path).casefold()  # Laptops' disks often ignore letter case.
