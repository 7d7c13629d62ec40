"""The rows of `measures.csv`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from carotid_tf.measure.columns import COLUMNS
from carotid_tf.vessel.sides import SIDES

MEASURES_TABLE, COLUMNS_FILE = "measures.csv", "measures.json"

Row = dict[str, Any]


@dataclass(frozen=True)
class Remarks:
    """What the table says of a scan besides its measures."""

    flags: Sequence[str] = ()
    expected_dice: Mapping[str, float | None] = field(default_factory=dict)  # By side.
    rating: str | None = None
    note: str | None = None
    edited: bool = False
    failure: str | None = None


def artery_rows(name: str, figures: Mapping[str, Mapping[str, Any]], remarks: Remarks) -> list[Row]:
    """A row for each side, with every column. One side's flags are left out of the other's row."""
    rows = []
    for side, other_side in zip(SIDES, reversed(SIDES), strict=True):
        row = {
            **{column: value and round(value, 3) for column, value in figures.get(side, {}).items()},
            **vars(remarks),
            "name": name,
            "side": side,
            "participant_id": participant_id(name),
            "session_id": _entity("ses", name),
            "flags": ";".join(flag for flag in remarks.flags if not flag.startswith(f"{other_side}_")),
            "expected_dice": remarks.expected_dice.get(side),
        }
        rows.append({column: row.get(column) for column in COLUMNS})
    return rows


def failure_rows(name: str, cause: str) -> list[Row]:
    return artery_rows(name, {}, Remarks(failure=cause))


def participant_id(name: str) -> str:
    return _entity("sub", name) or name


def _entity(key: str, name: str) -> str | None:
    found = re.search(rf"(?<![^_]){key}-[^_]+", name)
    return found[0] if found else None
