"""The report of a folder of masks: a list with the worst first, and a page for each scan."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from importlib import resources
from pathlib import Path

from carotid_tf import __version__
from carotid_tf.errors import CarotidError
from carotid_tf.files import FINGERPRINT_LENGTH, atomic, digest, fingerprint, locked, write_json, writing
from carotid_tf.outputs.failures import noted_failures
from carotid_tf.outputs.names import MASK, REPORT, mask_name, masks_below
from carotid_tf.outputs.refusals import edited_or_foreign
from carotid_tf.outputs.result import Result
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.outputs.sources import follow, image_fingerprint, link_to
from carotid_tf.progress import Meter
from carotid_tf.report.page import is_our_page, write_page
from carotid_tf.report.scan_page import WITHOUT_SCAN, Entry, write_scan_page

INDEX = "index.html"
STATIC_FILES = ("niivue.umd.js", "niivue.LICENSE.txt")
PAGE_ENDINGS = (".json", ".html", ".jpg")


def require_own_report(out_dir: Path) -> None:
    if (index := out_dir / REPORT / INDEX).exists() and not is_our_page(index):
        raise edited_or_foreign(index)


def write_cohort_report(masks: Mapping[Path, Path], failures: Mapping[Path, str], out_dir: Path) -> Path:
    """Write `out_dir/report/`, and return its first page.

    It covers the `masks` and `failures` of this batch, by scan, and those of all others in the folder. Jobs
    take turns, so the last leaves it whole. A page is made again only if its mask or sidecar has changed.
    """
    folder = out_dir / REPORT
    with locked(folder):
        scans = dict.fromkeys(_our_masks(out_dir)) | {mask: scan for scan, mask in masks.items()}
        here = {follow(link_to(scan, out_dir), out_dir) for scan in [*masks, *failures]}
        others = {scan: cause for scan, cause in noted_failures(out_dir).items() if scan not in here}
        entries, failed = [], {**failures, **others}
        pages = _Pages(folder / "scans")
        with Meter("Reporting", len(scans)) as meter:
            for mask, scan in scans.items():
                try:
                    entries.append(pages.entry(mask, scan))
                except CarotidError as error:
                    failed[scan or mask] = str(error)
                meter.advance(1)
        for name in STATIC_FILES:
            with atomic(folder / name) as draft:
                draft.write_bytes((resources.files("carotid_tf.report") / "static" / name).read_bytes())
        entries.sort(key=lambda entry: (-len(entry.flags), entry.confidence, entry.name))
        index = write_page("cohort.html", folder / INDEX, entries=entries, failures=failed)
        pages.keep_only({entry.key for entry in entries})
    return index


def _our_masks(out_dir: Path) -> list[Path]:
    """Those that a `segment` wrote, as opposed to references or other tools' label maps."""

    def may_be_ours(mask: Path) -> bool:
        with suppress(CarotidError):  # A damaged sidecar is listed as a failure.
            return bool(Result.of_mask(mask).workflow)
        return True

    return [mask for mask in masks_below(out_dir) if mask.name.endswith(MASK) and may_be_ours(mask)]


class _Pages:
    """The scans' pages. A name can hold anything, and can recur, so their files are named by a digest."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def entry(self, mask: Path, scan: Path | None) -> Entry:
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
