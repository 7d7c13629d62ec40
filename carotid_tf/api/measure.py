"""Measuring the arteries in masks."""

import math
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from os import PathLike
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from carotid_tf.annotations.ratings import Rating
from carotid_tf.api.inputs import as_paths
from carotid_tf.api.segmentation import name_of, sidecar_of
from carotid_tf.errors import CarotidError, Problems, naming
from carotid_tf.files import as_cell, drafts_in, read_own_table, write_json, write_table
from carotid_tf.ica.workflow import WORKFLOW
from carotid_tf.imaging.read import ImageSource, source_name
from carotid_tf.measure.arteries import STRETCH_MM, measure_arteries, trace_arteries
from carotid_tf.measure.artery_files import (
    CENTERLINE,
    PARTS_MAP,
    PROFILE_COLUMNS,
    looks_as_written,
    write_arteries,
)
from carotid_tf.measure.columns import COLUMNS, explain_columns
from carotid_tf.measure.table import COLUMNS_FILE, MEASURES_TABLE, Remarks, Row, artery_rows, failure_rows
from carotid_tf.outputs.failures import missing_masks, without_folders
from carotid_tf.outputs.ledger import Ledger, open_ledger
from carotid_tf.outputs.names import find_masks, repeated_names
from carotid_tf.outputs.sources import place_of
from carotid_tf.report.standing import Review, Standing

DIAMETERS = "diameters.csv"


def measure_masks(
    masks: ImageSource | Iterable[ImageSource] | Mapping[str, ImageSource],
    out: str | Path | None = None,
    stretch_mm: float = STRETCH_MM,
    parts: bool = False,
    ratings: str | Path | Sequence[str | Path] = (),
) -> list[Row]:
    """Measure masks, or folders of `*_dseg.nii.gz`, and return a row for each artery.

    A mask is a path, a result of `segment_scan`, a nibabel image or a `LabelMap`. A dict names its masks.
    With `out`, the rows go into `out/measures.csv`, which keeps those of other masks. Beside it go
    `measures.json`, `diameters.csv`, and for each mask `NAME_centerline.mrk.json`, `NAME_surface.ply` and,
    with `parts`, `NAME_parts.nii.gz`. `ratings` are files saved from a report, if they do not lie with the
    masks. If some masks fail, the rest are written before the error is raised.
    """
    if not 0 < stretch_mm < math.inf:
        raise CarotidError(f"the stretch must be a positive length in mm, not {stretch_mm}")
    given, found = _named(masks)
    if parts and out is None:
        raise CarotidError("parts=True writes label maps, so it needs the folder `out`")
    review = Review(as_paths(ratings), list(filter(Path.is_dir, given)))
    with (
        # With no `out` the rows are still made with the files, and so cannot differ.
        tempfile.TemporaryDirectory() if out is None else nullcontext(out) as folder,
        open_ledger(Path(folder), "measure", looks_as_written) as ledger,
    ):
        return _Measuring(ledger, review, stretch_mm, parts).run(given, found)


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


@dataclass
class _Measuring:
    """One run into a folder, whose ledger it holds."""

    ledger: Ledger
    review: Review
    stretch_mm: float
    parts: bool
    rows: list[Row] = field(default_factory=list)
    profiles: list[Row] = field(default_factory=list)

    def run(self, given: Sequence[Path], found: Mapping[str, ImageSource]) -> list[Row]:
        for table in (MEASURES_TABLE, COLUMNS_FILE, DIAMETERS):
            self.ledger.require_own(self.ledger.folder / table)
        changed, gone = _changed_and_gone(self.ledger, given, found)
        files = [mask for mask in found.values() if isinstance(mask, Path)]
        for file in files:  # Ratings that cannot be read stop the run, and are no mask's failure.
            self.review.read_near(file)
        problems = Problems()
        for name, mask in {**changed, **found}.items():
            with problems.gather():
                self._measure(name, mask)
        for folder in filter(Path.is_dir, given):
            for name, failure in missing_masks(folder, WORKFLOW.name, files).items():
                self._add_failure(name, failure.note, failure.cause)
        self._update_tables(outdated=[*changed, *gone, *self.ledger.drop_vanished_failures()])
        problems.raise_any()
        return [row for row in self.rows if row["name"] in found or row["name"] not in changed]

    def _measure(self, name: str, source: ImageSource) -> None:
        folder = self.ledger.folder
        try:
            mask, remarks = WORKFLOW.read_mask(source), self._remarks(source)
            with naming(source_name(source)):
                arteries = trace_arteries(mask)
        except CarotidError as error:
            if isinstance(source, Path):
                self._add_failure(name, source, without_folders(str(error), source))
            raise
        with drafts_in(folder, folder / name) as drafts:
            with_parts = self.parts or (folder / f"{name}{PARTS_MAP}").exists()  # Or that would go stale.
            profile = write_arteries(name, mask, arteries, with_parts, drafts)
            origin = source if isinstance(source, Path) else mask
            self.ledger.publish_result(drafts, folder / f"{name}{CENTERLINE}", origin)
        self.ledger.failures.pop(name, None)
        self.rows += artery_rows(name, measure_arteries(arteries, self.stretch_mm), remarks)
        self.profiles += profile

    def _remarks(self, source: ImageSource) -> Remarks:
        if isinstance(source, Path):
            return self.review.standing(source).remarks
        return Standing("", False, Rating(), dict(sidecar_of(source))).remarks

    def _add_failure(self, name: str, file: Path, cause: str) -> None:
        """Give a failure its rows, unless they would replace those of another mask of its name."""
        owner = self._masks().get(name)
        if not (owner and owner.exists() and owner != place_of(file)):
            self.rows += failure_rows(name, cause)
            self.ledger.note_failure(name, file)

    def _masks(self) -> dict[str, Path]:
        """Those that were ever measured into the folder, by name."""
        return {file.name.removesuffix(CENTERLINE): mask for file, mask in self.ledger.images().items()}

    def _update_tables(self, outdated: list[str]) -> None:
        """Write the new rows after those of other masks, less the `outdated` names."""
        folder = self.ledger.folder
        replaced = set(map(as_cell, [*outdated, *(row["name"] for row in self.rows), ""]))

        def kept(table: str) -> list[Row]:
            return [row for row in read_own_table(folder / table) if row["name"] not in replaced]

        if self.rows or outdated:
            rows = self._rated_anew(kept(MEASURES_TABLE)) + self.rows
            with drafts_in(folder, folder / MEASURES_TABLE) as drafts:
                write_table(drafts / MEASURES_TABLE, [dict.fromkeys(COLUMNS) | row for row in rows or [{}]])
                write_json(drafts / COLUMNS_FILE, explain_columns(WORKFLOW.flags))
                write_table(
                    drafts / DIAMETERS, kept(DIAMETERS) + self.profiles or [dict.fromkeys(PROFILE_COLUMNS)]
                )
                self.ledger.publish(drafts)

    def _rated_anew(self, rows: list[Row]) -> list[Row]:
        """The rows of earlier runs, with the ratings that their masks have by now."""
        masks = {as_cell(name): mask for name, mask in self._masks().items()}
        for row in rows:
            with suppress(CarotidError, KeyError):  # Its mask has gone, and the row stays as it was.
                if (rating := self.review.standing(masks[row["name"]]).rating) != Rating():
                    row |= {"rating": rating.verdict, "note": rating.note}
        return rows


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
