"""Measuring the arteries in masks."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from carotid_tf.errors import CarotidError, Problems, naming
from carotid_tf.files import as_cell, drafts_in, read_own_table, write_table
from carotid_tf.ica.workflow import WORKFLOW
from carotid_tf.measure.arteries import STRETCH_MM
from carotid_tf.measure.artery_files import CENTERLINE, PROFILE_COLUMNS, Row, looks_as_written, write_arteries
from carotid_tf.outputs.ledger import Ledger, open_ledger
from carotid_tf.outputs.names import find_masks, repeated_names
from carotid_tf.outputs.sources import place_of

MEASURES, DIAMETERS = "measures.csv", "diameters.csv"


def measure_masks(
    masks: str | Path | Sequence[str | Path], out: str | Path, stretch_mm: float = STRETCH_MM
) -> list[Row]:
    """Measure masks, or folders of `*_dseg.nii.gz`, and return their rows of `out/measures.csv`.

    Beside it go `diameters.csv`, and `NAME_centerline.mrk.json` and `NAME_surface.ply` for each mask. The
    tables keep the rows of other masks. If some masks fail, the rest are written before the error is raised.
    """
    if not 0 < stretch_mm < math.inf:
        raise CarotidError(f"the stretch must be a positive length in mm, not {stretch_mm}")
    given = [Path(masks)] if isinstance(masks, str | Path) else [Path(mask) for mask in masks]
    found = find_masks(given, WORKFLOW.name, repeated_names(given, WORKFLOW.name))
    rows: list[Row] = []
    profiles: list[Row] = []
    problems = Problems()
    with open_ledger(Path(out), "measure", looks_as_written) as ledger:
        for table in (MEASURES, DIAMETERS):
            ledger.require_own(ledger.folder / table)
        changed, gone = _changed_and_gone(ledger, given, found)
        for name, path in (changed | found).items():
            with problems.gather():
                figures, profile = _measure(name, path, stretch_mm, ledger)
                rows += figures
                profiles += profile
        _update_tables(ledger, rows, profiles, outdated=[*changed, *gone])
    problems.raise_any()
    return [row for row in rows if row["name"] in found]


def _changed_and_gone(
    ledger: Ledger, given: Sequence[Path], found: Mapping[str, Path]
) -> tuple[dict[str, Path], list[str]]:
    """The masks that changed since they were measured, and the names that a given folder no longer has."""
    changed, gone = {}, []
    folders, places = {path.resolve() for path in given}, set(map(place_of, found.values()))
    for file, mask in ledger.images().items():
        name = file.name.removesuffix(CENTERLINE)
        if name not in found and (mask in places or (not mask.exists() and folders & set(mask.parents))):
            gone.append(name)
        elif ledger.is_stale(file):
            changed[name] = mask
    return changed, gone


def _measure(name: str, path: Path, stretch_mm: float, ledger: Ledger) -> tuple[list[Row], list[Row]]:
    mask = WORKFLOW.read_mask(path)
    with drafts_in(ledger.folder, ledger.folder / name) as drafts:
        with naming(path):
            tables = write_arteries(name, mask, stretch_mm, drafts)
        ledger.publish_result(drafts, ledger.folder / f"{name}{CENTERLINE}", path)
    return tables


def _update_tables(ledger: Ledger, rows: list[Row], profiles: list[Row], outdated: list[str]) -> None:
    """Write the new rows after those of other masks, less the `outdated` names."""
    replaced = set(map(as_cell, [*outdated, *(row["name"] for row in rows), ""]))

    def kept(table: str) -> list[Row]:
        return [row for row in read_own_table(ledger.folder / table) if row["name"] not in replaced]

    if rows or outdated:
        with drafts_in(ledger.folder, ledger.folder / MEASURES) as drafts:
            write_table(drafts / MEASURES, kept(MEASURES) + rows or [{"name": None, "side": None}])
            write_table(drafts / DIAMETERS, kept(DIAMETERS) + profiles or [dict.fromkeys(PROFILE_COLUMNS)])
            ledger.publish(drafts)
