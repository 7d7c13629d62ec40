"""Measuring the arteries in masks."""

import math
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse
from os import PathLike
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from carotid_tf.api.segmentation import name_of
from carotid_tf.errors import CarotidError, Problems, naming
from carotid_tf.files import as_cell, drafts_in, read_own_table, write_table
from carotid_tf.ica.workflow import WORKFLOW
from carotid_tf.imaging.read import ImageSource, source_name
from carotid_tf.measure.arteries import STRETCH_MM
from carotid_tf.measure.artery_files import CENTERLINE, PROFILE_COLUMNS, Row, looks_as_written, write_arteries
from carotid_tf.outputs.ledger import Ledger, open_ledger
from carotid_tf.outputs.names import find_masks, repeated_names
from carotid_tf.outputs.sources import place_of

MEASURES, DIAMETERS = "measures.csv", "diameters.csv"


def measure_masks(
    masks: ImageSource | Iterable[ImageSource] | Mapping[str, ImageSource],
    out: str | Path | None = None,
    stretch_mm: float = STRETCH_MM,
) -> list[Row]:
    """Measure masks, or folders of `*_dseg.nii.gz`, and return a row for each artery.

    A mask is a path, a result of `segment_scan`, a nibabel image or a `LabelMap`. A dict names its masks.
    With `out`, the rows go into `out/measures.csv`, which keeps those of other masks. Beside it go
    `diameters.csv`, and `NAME_centerline.mrk.json` and `NAME_surface.ply` for each mask. If some masks fail,
    the rest are written before the error is raised.
    """
    if not 0 < stretch_mm < math.inf:
        raise CarotidError(f"the stretch must be a positive length in mm, not {stretch_mm}")
    given, found = _named(masks)
    if out is not None:
        return _measure_into(Path(out), given, found, stretch_mm)
    with tempfile.TemporaryDirectory() as folder:  # The rows are made with the files, and so cannot differ.
        return _measure_into(Path(folder), given, found, stretch_mm)


def _named(masks: Any) -> tuple[list[Path], dict[str, ImageSource]]:
    """The given paths, and all the masks by name. One in memory gets a number if its name is taken."""
    if isinstance(masks, Mapping):
        if odd := [
            name for name in masks if not isinstance(name, str) or not name or Path(name).name != name
        ]:
            raise CarotidError(f"{odd[0]!r}: cannot name a mask: give text that can start a file's name")
        return [], {name: Path(mask) if _is_path(mask) else mask for name, mask in masks.items()}
    is_one = _is_path(masks) or isinstance(masks, np.ndarray) or not isinstance(masks, Iterable)
    sources = [masks] if is_one else list(masks)
    given = [Path(source) for source in sources if _is_path(source)]
    found: dict[str, ImageSource] = {**find_masks(given, WORKFLOW.name, repeated_names(given, WORKFLOW.name))}
    for mask in filterfalse(_is_path, sources):
        plain = name_of(mask)
        names = [plain, *(f"{plain}_{number}" for number in range(2, len(found) + 2))]
        found[next(name for name in names if name not in found)] = mask
    return given, found


def _is_path(mask: object) -> TypeGuard[str | PathLike[str]]:
    return isinstance(mask, str | PathLike)


def _measure_into(
    out: Path, given: Sequence[Path], found: Mapping[str, ImageSource], stretch_mm: float
) -> list[Row]:
    rows: list[Row] = []
    profiles: list[Row] = []
    problems = Problems()
    with open_ledger(out, "measure", looks_as_written) as ledger:
        for table in (MEASURES, DIAMETERS):
            ledger.require_own(ledger.folder / table)
        changed, gone = _changed_and_gone(ledger, given, found)
        for name, mask in {**changed, **found}.items():
            with problems.gather():
                figures, profile = _measure(name, mask, stretch_mm, ledger)
                rows += figures
                profiles += profile
        _update_tables(ledger, rows, profiles, outdated=[*changed, *gone])
    problems.raise_any()
    return [row for row in rows if row["name"] in found]


def _changed_and_gone(
    ledger: Ledger, given: Sequence[Path], found: Mapping[str, ImageSource]
) -> tuple[dict[str, Path], list[str]]:
    """The masks that changed since they were measured, and the names that a given folder no longer has."""
    changed, gone = {}, []
    folders = {path.resolve() for path in given}
    places = {place_of(mask) for mask in found.values() if isinstance(mask, Path)}
    for file, mask in ledger.images().items():
        name = file.name.removesuffix(CENTERLINE)
        if name not in found and (mask in places or (not mask.exists() and folders & set(mask.parents))):
            gone.append(name)
        elif ledger.is_stale(file):
            changed[name] = mask
    return changed, gone


def _measure(
    name: str, source: ImageSource, stretch_mm: float, ledger: Ledger
) -> tuple[list[Row], list[Row]]:
    mask = WORKFLOW.read_mask(source)
    with drafts_in(ledger.folder, ledger.folder / name) as drafts:
        with naming(source_name(source)):
            tables = write_arteries(name, mask, stretch_mm, drafts)
        ledger.publish_result(
            drafts, ledger.folder / f"{name}{CENTERLINE}", source if isinstance(source, Path) else mask
        )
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
