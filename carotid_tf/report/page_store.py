"""The folder of the scans' pages in a cohort report: which are current, and which must be made."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from carotid_tf import __version__
from carotid_tf.errors import CarotidError
from carotid_tf.files import FINGERPRINT_LENGTH, digest, fingerprint, write_json, writing
from carotid_tf.outputs.names import MASK, mask_name
from carotid_tf.outputs.result import Result
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.outputs.sources import image_fingerprint, link_to
from carotid_tf.progress import Meter
from carotid_tf.report.scan_page import WITHOUT_SCAN, Entry, write_scan_page

PAGE_ENDINGS = (".json", ".html", ".jpg")


class Pages:
    """The scans' pages. A name can hold anything, and can recur, so their files are named by a digest."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def entries(self, scans: Mapping[Path, Path | None]) -> tuple[dict[Path, Entry], dict[Path, str]]:
        """The entry of each mask, given with its scan if that is known, and the causes of any failures."""
        entries, failures = {}, {}
        with Meter("Reporting", len(scans)) as meter:
            for mask, scan in scans.items():
                try:
                    entries[mask] = self._entry(mask, scan)
                except CarotidError as error:
                    failures[scan or mask] = str(error)
                meter.advance(1)
        return entries, failures

    def _entry(self, mask: Path, scan: Path | None) -> Entry:
        key = digest([link_to(mask, self.folder), fingerprint(mask), read_sidecar(mask), __version__])
        entry = self._stored(key)
        if entry and WITHOUT_SCAN not in entry.flags:
            return entry
        scan = scan or _unchanged_scan(Result.of_mask(mask))
        if not scan and (kept := entry or self._left_by_0_1(mask)):
            return kept
        entry = write_scan_page(scan, mask, self.folder, key)
        write_json(self.folder / f"{key}.json", asdict(entry))
        return entry

    def keep_only(self, keys: set[str]) -> None:
        for file in self._files():
            if file.stem not in keys:
                with writing(file):
                    file.unlink()

    def _files(self) -> list[Path]:
        key = "[0-9a-f]" * FINGERPRINT_LENGTH
        return [file for ending in PAGE_ENDINGS for file in self.folder.glob(key + ending)]

    def _stored(self, key: str) -> Entry | None:
        if all((self.folder / f"{key}{ending}").exists() for ending in PAGE_ENDINGS):
            with suppress(CarotidError, TypeError):  # A damaged record is made again.
                return Entry(**read_sidecar(self.folder / f"{key}.json"))
        return None

    @cached_property
    def _by_name(self) -> dict[str, Entry]:
        entries = map(self._stored, {file.stem for file in self._files()})
        return {entry.name: entry for entry in entries if entry}

    def _left_by_0_1(self, mask: Path) -> Entry | None:
        """The page that release 0.1.0 made of a mask, whose sidecar does not lead to its scan."""
        result = Result.of_mask(mask)
        entry = None if result.scan or result.is_edited(MASK) else self._by_name.get(mask_name(mask))
        if entry and (self.folder / f"{entry.key}.html").stat().st_mtime >= mask.stat().st_mtime:
            return entry
        return None


def _unchanged_scan(result: Result) -> Path | None:
    with suppress(CarotidError):
        if result.scan and image_fingerprint(result.scan) == result.record.get("ScanFingerprint"):
            return result.scan
    return None
