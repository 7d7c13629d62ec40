"""The report of a folder of masks: a list with the worst first, and a page for each scan."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import resources
from pathlib import Path

from carotid_tf.errors import CarotidError
from carotid_tf.files import atomic, locked
from carotid_tf.outputs.failures import noted_failures
from carotid_tf.outputs.names import MASK, REPORT, in_full, masks_below
from carotid_tf.outputs.refusals import edited_or_foreign
from carotid_tf.outputs.result import Result
from carotid_tf.outputs.sources import place_of
from carotid_tf.report.page import is_our_page, write_page
from carotid_tf.report.page_store import Pages
from carotid_tf.report.scan_page import Entry

INDEX = "index.html"
STATIC_FILES = ("niivue.umd.js", "niivue.LICENSE.txt")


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
        here = set(map(place_of, [*masks, *failures]))
        others = {scan: cause for scan, cause in noted_failures(out_dir).items() if scan not in here}
        pages = Pages(folder / "scans")
        by_mask, unreadable = pages.entries(scans)
        entries = _named_apart(by_mask, out_dir)
        entries.sort(key=lambda entry: (-len(entry.flags), entry.confidence, entry.name))
        _write_viewer(folder)
        failed = {**failures, **others, **unreadable}
        index = write_page("cohort.html", folder / INDEX, entries=entries, failures=failed)
        pages.keep_only({entry.key for entry in entries})
    return index


def _named_apart(entries: Mapping[Path, Entry], out_dir: Path) -> list[Entry]:
    """The entries of masks, with their subfolders before a name that several have."""
    counts = Counter(entry.name for entry in entries.values())
    return [
        replace(entry, name=in_full(entry.name, mask, out_dir)) if counts[entry.name] > 1 else entry
        for mask, entry in entries.items()
    ]


def _write_viewer(folder: Path) -> None:
    for name in STATIC_FILES:
        with atomic(folder / name) as draft:
            draft.write_bytes((resources.files("carotid_tf.report") / "static" / name).read_bytes())


def _our_masks(out_dir: Path) -> list[Path]:
    """Those that a `segment` wrote, as opposed to references or other tools' label maps."""

    def may_be_ours(mask: Path) -> bool:
        with suppress(CarotidError):  # A damaged sidecar is listed as a failure.
            return bool(Result.of_mask(mask).workflow)
        return True

    return [mask for mask in masks_below(out_dir) if mask.name.endswith(MASK) and may_be_ours(mask)]
