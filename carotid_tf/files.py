"""Output that appears whole or not at all, and fingerprints of input."""

import csv
import hashlib
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from carotid_tf.errors import CarotidError, legible

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+\.[0-9]+")  # As read back from a table.
FINGERPRINT_LENGTH = 16


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a missing permission into an error that names `path`."""
    try:
        yield
    except OSError as error:
        raise CarotidError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def drafts_in(folder: Path, about: Path) -> Iterator[Path]:
    """Yield a hidden folder inside `folder`. What the block does not move out of it is deleted."""
    with writing(about):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as drafts:
            yield Path(drafts)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft of the file or folder `path`, which takes its place only if the block ends well."""
    with drafts_in(path.parent, path) as folder:
        yield folder / path.name
        (folder / path.name).replace(path)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other process holds the folder, and hold it."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire()
    with lock:
        yield


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(legible(text), encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, as_json(content) + "\n")


def as_json(content: Any) -> str:
    return legible(json.dumps(content, indent=2, ensure_ascii=False), backslash="\\\\")


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write a CSV, or a TSV if the name says so. Text that looks like a formula stays text."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        delimiter = "\t" if path.suffix == ".tsv" else ","
        table = csv.DictWriter(stream, columns, delimiter=delimiter, lineterminator="\n")
        table.writeheader()
        table.writerows({column: as_cell(cell) for column, cell in row.items()} for row in rows)


def read_own_table(path: Path) -> list[dict[str, str]]:
    """The rows of a CSV that `write_table` wrote, as text. There are none if there is no file."""
    if not path.exists():
        return []
    with writing(path), path.open(encoding="utf-8", errors="surrogateescape", newline="") as stream:
        return list(csv.DictReader(stream))


def write_columns(path: Path, columns: Mapping[str, Iterable[float]]) -> None:
    """Write a table of numbers, to the seven digits that float32 holds."""
    rows = zip(*columns.values(), strict=True)
    write_table(
        path, [{name: float(f"{x:.7g}") for name, x in zip(columns, row, strict=True)} for row in rows]
    )


def fingerprint(*paths: Path) -> str:
    """A digest of the bytes of files, or of all the files in folders."""
    total = hashlib.sha256()
    for path in paths:
        try:
            for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
                with file.open("rb") as stream:
                    total.update(hashlib.file_digest(stream, "sha256").digest())
        except OSError as error:
            raise CarotidError(f"{path}: cannot be read: {error.strerror}") from error
    return total.hexdigest()[:FINGERPRINT_LENGTH]


def digest(content: Any) -> str:
    """A fingerprint of what JSON can hold. It is the same after that is written and read back."""
    text = json.dumps(json.loads(as_json(content)), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:FINGERPRINT_LENGTH]


def as_cell(cell: Any) -> Any:
    """A value as `write_table` writes it."""
    if not isinstance(cell, str):
        return cell
    is_formula = cell.startswith(FORMULA_STARTS) and not NEGATIVE_NUMBER.fullmatch(cell)
    return legible(f"'{cell}" if is_formula else cell)
