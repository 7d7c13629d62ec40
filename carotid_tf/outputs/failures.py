"""The scans that failed, kept in the output folder so that tables and other jobs' reports can list them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from carotid_tf.errors import CarotidError
from carotid_tf.files import digest, write_json, writing
from carotid_tf.imaging.formats import scan_name
from carotid_tf.outputs.ledger import LEDGERS
from carotid_tf.outputs.names import mask_name
from carotid_tf.outputs.result import Result
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.outputs.sources import follow, link_to, place_of

FAILURES = f"{LEDGERS}/failures"
FOLDERS_OF_A_PATH = re.compile(r"(?<![^\s('\"])(/|[A-Z]:\\)([^/\\\n:]+[/\\])+")


@dataclass(frozen=True)
class Failure:
    workflow: str
    scan: Path
    stem: Path  # That its outputs would have had.
    cause: str
    note: Path  # The file that records it.

    @property
    def left_a_mask(self) -> bool:
        """Whether the scan has an earlier mask, which stayed because somebody had corrected it."""
        with suppress(CarotidError):
            result = Result.of(self.workflow, self.stem)
            return result.scan == self.scan and result.mask.exists()
        return False


def without_folders(cause: str, about: Path) -> str:
    """A failure's message for a table or a page that may be shared, which should not show this disk."""
    cause = cause.removeprefix(f"{about.absolute()}: ").removeprefix(f"{about}: ")
    return " ".join(FOLDERS_OF_A_PATH.sub("", cause).splitlines())


def note_failures(
    out_dir: Path, workflow: str, causes: Mapping[Path, str], stems: Mapping[Path, Path]
) -> None:
    for scan, cause in causes.items():
        if scan.exists() or scan.is_symlink():  # A mistyped name could never be struck off.
            note = {
                "Workflow": workflow,
                "Scan": link_to(scan, out_dir),
                "Stem": link_to(stems.get(scan, out_dir / scan_name(scan)), out_dir),
                "Cause": without_folders(cause, scan),
            }
            with suppress(CarotidError):  # A full disk is among the causes, and must not hide the rest.
                write_json(_note(out_dir, workflow, scan), note)


def forget_failures(out_dir: Path, workflow: str, scans: Iterable[Path]) -> None:
    """Strike off the scans, and the folders that failed for want of them."""
    if not (out_dir / FAILURES).is_dir():
        return
    for path in {path for scan in scans for path in (scan, *scan.parents)}:
        with writing(note := _note(out_dir, workflow, path)):
            note.unlink(missing_ok=True)


def failures_below(folder: Path) -> list[Failure]:
    """Those noted in and below a folder, of the scans that are still there."""
    failures = []
    for file in folder.glob(f"**/{FAILURES}/*.json"):
        with suppress(CarotidError, KeyError, TypeError):  # Another job may have just struck it off.
            note, out_dir = read_sidecar(file), file.parents[2]
            scan, stem = (follow(note[key], out_dir) for key in ("Scan", "Stem"))
            if scan.exists() or scan.is_symlink():
                failures.append(Failure(note["Workflow"], scan, stem, note["Cause"], place_of(file)))
    return sorted(failures, key=lambda failure: failure.scan)


def missing_masks(folder: Path, workflow: str, masks: Sequence[Path]) -> dict[str, Failure]:
    """A workflow's failures that left no mask, each by a name that neither another nor any of `masks` has."""
    failures = [one for one in failures_below(folder) if one.workflow == workflow and not one.left_a_mask]
    uses = Counter([*map(mask_name, masks), *(failure.stem.name for failure in failures)])

    def name(failure: Failure) -> str:
        if uses[failure.stem.name] == 1:
            return failure.stem.name
        subfolders = failure.stem.parts[len(folder.resolve().parts) : -1]
        is_namesake = not subfolders or Result.at(failure.stem).mask.exists()
        return "_".join([*subfolders, failure.stem.name, *[failure.note.stem[:4]] * is_namesake])

    return {name(failure): failure for failure in failures}


def _note(out_dir: Path, workflow: str, scan: Path) -> Path:
    return out_dir / FAILURES / f"{digest([workflow, link_to(scan, out_dir)])}.json"
