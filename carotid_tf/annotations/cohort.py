"""A cohort: a table of subjects and their files."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from carotid_tf.annotations.table import Row, read_table
from carotid_tf.errors import CarotidError, Problems

MAX_NAME_LENGTH = 50  # At four bytes a letter, a file name still has room for its ending.


@dataclass(frozen=True)
class Case:
    """One row. `name` is unique and safe as a file name; rescans share a `subject`.

    `files` holds every required column, and the optional ones that the row fills in.
    """

    name: str
    subject: str
    dataset: str
    files: dict[str, Path]
    left_out_in: str = ""  # The fold that holds it out, if the table chooses.


def read_cohort(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Case]:
    """The cases of a table with the file columns named. The files themselves are not opened."""
    rows = read_table(path, ["subject", *required], ["dataset", "left_out_in", *optional])
    subjects = [_composed(row.cells["subject"]) for row in rows]
    datasets: dict[str, str] = {}  # Each keeps its first spelling.
    cases = [
        Case(
            name,
            subject,
            datasets.setdefault(_folded(row.cells["dataset"]), _composed(row.cells["dataset"])),
            {column: _locate(cell, path) for column in (*required, *optional) if (cell := row.cells[column])},
            _folded(row.cells["left_out_in"]),
        )
        for row, subject, name in zip(rows, subjects, _unique_names(subjects), strict=True)
    ]
    _check(path, rows, cases, required)
    return cases


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _folded(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _locate(cell: str, table: Path) -> Path:
    return table.parent / os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111 (Path raises on ~typo)


def _unique_names(subjects: list[str]) -> list[str]:
    """Each subject as a file name, numbered where several rows would share one in any letter case."""
    stems = [re.sub(r"[^\w-]+", "_", subject)[:MAX_NAME_LENGTH].strip("_-") or "case" for subject in subjects]
    uses = Counter(stem.casefold() for stem in stems)
    numbers: Counter[str] = Counter()
    names = []
    for stem in stems:
        name, key = stem, stem.casefold()
        while uses[key] > 1 and name.casefold() in uses:
            numbers[key] += 1
            name = f"{stem}_{numbers[key]}"
        names.append(name)
    return names


def _check(path: Path, rows: list[Row], cases: list[Case], required: Sequence[str]) -> None:
    problems = Problems()
    spellings: dict[str, str] = {}
    image_lines: dict[str, int] = {}
    for row, case in zip(rows, cases, strict=True):
        where = f"{path}: line {row.line}"
        with problems.gather(where):
            if empty := [column for column in ("subject", *required) if not row.cells[column]]:
                raise CarotidError(f"has no {' and no '.join(empty)}")
        with problems.gather(where):
            if (other := spellings.setdefault(_folded(case.subject), case.subject)) != case.subject:
                raise CarotidError(
                    f"subjects {case.subject!r} and {other!r} differ only in case or spaces; "
                    "spell them alike if they are one person, or else rename one"
                )
        with problems.gather(where):
            image = case.files.get("image")
            if image and (line := image_lines.setdefault(os.path.realpath(image), row.line)) != row.line:
                raise CarotidError(f"the image {row.cells['image']} is already listed on line {line}")
    problems.raise_any()
