"""The report of a folder of masks: one page, on which to list, view and rate them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

from carotid_tf.errors import CarotidError, legible
from carotid_tf.files import as_cell, atomic, locked, write_json, write_table
from carotid_tf.imaging.formats import scan_name
from carotid_tf.measure.columns import COLUMNS, explain_columns
from carotid_tf.measure.table import COLUMNS_FILE, MEASURES_TABLE, artery_rows, failure_rows
from carotid_tf.outputs.colours import LABEL_COLOURS
from carotid_tf.outputs.failures import failures_below, missing_masks, without_folders
from carotid_tf.outputs.names import MASK, PAGES, REPORT, in_full, mask_name, masks_below
from carotid_tf.outputs.refusals import edited_or_foreign
from carotid_tf.outputs.result import Result
from carotid_tf.outputs.sources import place_of
from carotid_tf.progress import Meter
from carotid_tf.report.listing import Listed, describe_list
from carotid_tf.report.page import is_our_page, write_page
from carotid_tf.report.page_store import Pages
from carotid_tf.report.standing import Review

INDEX = "index.html"
STATIC_FILES = ("niivue.umd.js", "niivue.LICENSE.txt")


def require_own_report(out_dir: Path) -> None:
    """Refuse somebody else's report, and ratings that cannot be read."""
    if (index := out_dir / REPORT / INDEX).exists() and not is_our_page(index):
        raise edited_or_foreign(index)
    Review(folders=[out_dir])


def write_cohort_report(masks: Mapping[Path, Path], failures: Mapping[Path, str], out_dir: Path) -> Path:
    """Write `out_dir/report/`, and return its page.

    It covers the `masks` and `failures` of this batch, by scan, and those of all others in the folder. Jobs
    take turns, so the last leaves it whole. A scan is drawn again only if its mask or sidecar has changed.
    """
    with locked(out_dir / REPORT):
        scans = dict.fromkeys(_our_masks(out_dir)) | {mask: scan for scan, mask in masks.items()}
        pages = Pages(out_dir / PAGES)
        listed, unreadable = _list_masks(scans, pages, out_dir)
        causes = {failure.scan: failure.cause for failure in failures_below(out_dir)}
        for path, cause in {**failures, **unreadable}.items():
            causes[place_of(path)] = without_folders(cause, path)
        names = _named_apart({path: path.name for path in causes})
        report = describe_list(listed, [(names[path], cause) for path, cause in causes.items()])
        report |= {"table": _write_table(listed, out_dir), "colours": list(LABEL_COLOURS.values())}
        _write_viewer(out_dir / REPORT)
        index = write_page("cohort.html", out_dir / REPORT / INDEX, report=_spelt_out(report))
        pages.keep_only({scan.entry.key for scan in listed})
    return index


def _list_masks(
    scans: Mapping[Path, Path | None], pages: Pages, out_dir: Path
) -> tuple[list[Listed], dict[Path, str]]:
    """The masks that can be shown, and the causes of any failures."""
    names = _named_apart({mask: scan_name(mask).removesuffix("_dseg") for mask in scans}, out_dir)
    review, listed, failures = Review(folders=[out_dir]), [], {}
    with Meter("Reporting", len(scans)) as meter:
        for mask, scan in scans.items():
            try:
                standing = review.standing(mask)
                listed.append(Listed(names[mask], mask, standing, pages.entry(mask, standing, scan)))
            except CarotidError as error:
                failures[scan or mask] = str(error)
            meter.advance(1)
    return listed, failures


def _named_apart(names: Mapping[Path, str], out_dir: Path | None = None) -> dict[Path, str]:
    """A name that several files have is preceded by their subfolders of `out_dir`, or their own folder."""
    counts = Counter(names.values())
    return {
        path: in_full(name, path, out_dir or path.parent.parent) if counts[name] > 1 else name
        for path, name in names.items()
    }


def _write_table(listed: Sequence[Listed], out_dir: Path) -> dict[str, Any] | None:
    """Write the table that `measure` would, and return it as the page needs it to fill in newer ratings."""
    scans = sorted(
        (one for one in listed if one.workflow and one.workflow.panel.has_table), key=lambda one: one.mask
    )
    if not scans or not (workflow := scans[0].workflow):
        return None
    names = _named_apart({scan.mask: mask_name(scan.mask) for scan in scans}, out_dir)
    rows: list[tuple[str | None, dict[str, Any]]] = [
        (scan.standing.mask_id, row)
        for scan in scans
        for row in artery_rows(names[scan.mask], scan.entry.measures, scan.standing.remarks)
    ]
    for name, failure in missing_masks(out_dir, workflow.name, list(names)).items():
        rows += [(None, row) for row in failure_rows(name, failure.cause)]
    write_table(out_dir / REPORT / MEASURES_TABLE, [row for _, row in rows])
    write_json(out_dir / REPORT / COLUMNS_FILE, explain_columns(workflow.flags))
    cells = [
        (mask, ["" if cell is None else str(as_cell(cell)) for cell in row.values()]) for mask, row in rows
    ]
    return {"columns": list(COLUMNS), "rows": cells}


def _spelt_out(report: dict[str, Any]) -> dict[str, Any]:
    for scan in report["scans"]:
        scan |= {key: legible(scan[key]) for key in ("name", "failure") if key in scan}
    return report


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
