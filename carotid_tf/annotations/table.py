"""Tables as a spreadsheet saves them or a person types them."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from carotid_tf.annotations.text import read_text
from carotid_tf.errors import CarotidError, Problems, naming

MAX_MEGABYTES = 10
DELIMITERS = ",;\t"
HEADER_WITHIN_ROWS = 20
# With three digits after it, a mark may group thousands or begin the decimals.
GROUPED_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")

Records = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    """The cells of the columns asked for, without outer spaces. One that is absent is empty."""

    line: int
    cells: dict[str, str]
    delimiter: str

    def number(self, column: str) -> float:
        """A cell as a finite number, with a decimal point or comma."""
        text = self.cells[column]
        doubt = GROUPED_OR_DECIMAL.fullmatch(text)
        if doubt and (doubt[1] == "," or self.delimiter == ";"):
            raise CarotidError(
                f"{column} {text!r} is ambiguous; write {text.replace(doubt[1], '')} or {text}0"
            )
        try:
            value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise CarotidError(f"{column} {text!r} is not a number")
        return value


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows below the header, of which there is at least one. Other columns are ignored.

    Columns are asked for in lower case, with underscores between words. Required cells may be empty.
    """
    text = read_text(path, MAX_MEGABYTES)
    try:
        with naming(path):
            delimiter, header_line, header = _find_header(text, required)
            records = ((line, cells) for line, cells in _records(text, delimiter) if line > header_line)
            rows = _rows(records, header, [*required, *optional], delimiter)
    except csv.Error as error:
        raise CarotidError(f"{path}: is not a table: {error}") from error
    if not rows:
        raise CarotidError(f"{path}: has no rows below its header")
    return rows


def _records(text: str, delimiter: str) -> Records:
    """The rows that are not blank, each with the line that it starts on."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        if any(cell.strip() for cell in cells):
            yield line, [cell.strip() for cell in cells]
        line = reader.line_num + 1


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.casefold())


def _find_header(text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    """The delimiter, line and names of the first row that holds every required column."""
    candidates = [
        (delimiter, line, list(map(_column_name, cells)))
        for delimiter in DELIMITERS
        for line, cells in islice(_records(text, delimiter), HEADER_WITHIN_ROWS)
    ]
    best = min(candidates, key=lambda candidate: (len(set(required) - set(candidate[2])), candidate[1]))
    if missing := [column for column in required if column not in best[2]]:
        raise CarotidError(
            f"has no column {', '.join(missing)}. The header must name {', '.join(required)}, "
            "with commas, semicolons or tabs between them"
        )
    return best


def _rows(records: Records, header: list[str], columns: list[str], delimiter: str) -> list[Row]:
    if repeated := [column for column in columns if header.count(column) > 1]:
        raise CarotidError(f"has more than one column named {', '.join(repeated)}")
    problems, rows = Problems(), []
    for line, cells in records:
        named = dict(zip(header, cells, strict=False))
        row = Row(line, {column: named.get(column, "") for column in columns}, delimiter)
        with problems.gather(f"line {line}"):
            if any(cells[len(header) :]):
                raise CarotidError(f"has more cells than the header; quote any cell that holds {delimiter!r}")
            if any("\n" in cell for cell in row.cells.values()):
                raise CarotidError("a cell runs over several lines; is a quotation mark left open?")
        rows.append(row)
    problems.raise_any()
    return rows
