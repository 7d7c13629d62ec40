"""The scans that failed, kept beside the report so that one job's report lists those of the others."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from carotid_tf.files import digest, write_json, writing
from carotid_tf.outputs.names import REPORT
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.outputs.sources import follow, link_to

FAILURES = f"{REPORT}/.failures"


def note_failures(out_dir: Path, workflow: str, causes: Mapping[Path, str]) -> None:
    for scan, cause in causes.items():
        if scan.exists() or scan.is_symlink():  # A mistyped name could never be struck off.
            note = {"Scan": link_to(scan, out_dir), "Cause": cause.removeprefix(f"{scan.absolute()}: ")}
            write_json(_note(out_dir, workflow, scan), note)


def forget_failures(out_dir: Path, workflow: str, scans: Iterable[Path]) -> None:
    """Strike off the scans, and the folders that failed for want of them."""
    if not (out_dir / FAILURES).is_dir():
        return
    for path in {path for scan in scans for path in (scan, *scan.parents)}:
        with writing(note := _note(out_dir, workflow, path)):
            note.unlink(missing_ok=True)


def noted_failures(out_dir: Path) -> dict[Path, str]:
    """The causes, by scan, for the scans that are still there."""
    notes = [read_sidecar(file) for file in sorted((out_dir / FAILURES).glob("*.json"))]
    causes = {follow(note["Scan"], out_dir): note["Cause"] for note in notes if note}
    return {scan: cause for scan, cause in causes.items() if scan.exists() or scan.is_symlink()}


def _note(out_dir: Path, workflow: str, scan: Path) -> Path:
    return out_dir / FAILURES / f"{digest([workflow, link_to(scan, out_dir)])}.json"
