"""The folder of the scans' pages in a cohort report: which are current, and which must be made."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from carotid_tf import __version__
from carotid_tf.errors import CarotidError
from carotid_tf.files import FINGERPRINT_LENGTH, digest, write_json, writing
from carotid_tf.outputs.result import Result
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.outputs.sources import link_to
from carotid_tf.report.scan_page import Entry, write_scan_page
from carotid_tf.report.standing import Standing

PAGE_ENDINGS = (".json", ".js", ".jpg")


class Pages:
    """The scans' pages. A name can hold anything, and can recur, so their files are named by a digest."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def entry(self, mask: Path, standing: Standing, scan: Path | None) -> Entry:
        """That of a mask, which is given with its scan if that is known. Its page is made if need be."""
        key = digest([link_to(mask, self.folder), standing.mask_id, standing.sidecar, __version__])
        entry = self._stored(key)
        if entry and entry.has_scan:
            return entry
        scan = scan or Result.of_mask(mask).unchanged_scan()
        if entry and not scan:
            return entry
        entry = write_scan_page(scan, mask, standing.sidecar, self.folder, key)
        write_json(self.folder / f"{key}.json", asdict(entry))
        return entry

    def keep_only(self, keys: set[str]) -> None:
        for file in self.folder.glob("[0-9a-f]" * FINGERPRINT_LENGTH + ".*"):
            if file.stem not in keys:
                with writing(file):
                    file.unlink()

    def _stored(self, key: str) -> Entry | None:
        if all((self.folder / f"{key}{ending}").exists() for ending in PAGE_ENDINGS):
            with suppress(CarotidError, TypeError):  # A damaged record is made again.
                return Entry(**read_sidecar(self.folder / f"{key}.json"))
        return None
