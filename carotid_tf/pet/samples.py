"""Blood samples, from a PET-BIDS blood file or a table with the same columns."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.annotations.table import Row, read_table
from carotid_tf.errors import CarotidError, Problems, naming
from carotid_tf.outputs.derivative import GENERATOR
from carotid_tf.pet.inheritance import entities, inherited_fields

WHOLE_BLOOD, PLASMA, PARENT = (
    "whole_blood_radioactivity",
    "plasma_radioactivity",
    "metabolite_parent_fraction",
)
MISSING = ("", "n/a", "na", "nan")
SECONDS = {"s": 1, "sec": 1, "seconds": 1, "min": 60, "minutes": 60}
BECQUERELS = {"bq": 1, "kbq": 1e3, "mbq": 1e6, "nci": 37, "uci": 37e3, "\N{GREEK SMALL LETTER MU}ci": 37e3}


@dataclass(frozen=True, eq=False)
class Samples:
    """In order of time, and in the PET's units. What was not measured is NaN."""

    path: Path
    time_s: np.ndarray
    whole_blood: np.ndarray
    plasma: np.ndarray
    parent_fraction: np.ndarray
    fields: dict[str, Any]


def manual_recording(pet: Path) -> Path | None:
    """The measured samples that lie beside a PET. One file may serve several reconstructions."""
    held = (entities(pet) | {"recording": "manual"}).items()
    found = [
        file for file in pet.parent.glob("sub-*_recording-manual_blood.tsv") if entities(file).items() <= held
    ]
    measured = [file for file in found if inherited_fields(file).get("SoftwareName") != GENERATOR]
    return max(measured, key=lambda file: len(file.name), default=None)


def read_samples(path: Path, pet_units: str) -> Samples:
    """Units come from the table's sidecar. Without one, they are seconds and the PET's."""
    columns, problems, values = ("time", WHOLE_BLOOD, PLASMA, PARENT), Problems(), []
    for row in read_table(path, columns[:1], columns[1:]):
        with problems.gather(f"{path}: line {row.line}"):
            values.append([_cell(row, column) for column in columns])
    problems.raise_any()
    table, fields = np.array(values), inherited_fields(path)
    table = table[np.isfinite(table[:, 0])]
    time, whole_blood, plasma, parent = table[np.argsort(table[:, 0])].T
    with naming(path):
        if np.isnan([whole_blood, plasma, parent]).all():
            raise CarotidError(f"has no value under any of {', '.join(columns[1:])}")
        if ((parent < 0) | (parent > 1)).any():
            raise CarotidError(f"{PARENT} must be between 0 and 1, and no percentage")
        if (unit := _units(fields, "time", "s")) not in SECONDS:
            raise CarotidError(f"its times are in {unit!r}, but must be in s or min")
        whole_blood, plasma = (
            values * _conversion(_units(fields, column, pet_units), pet_units)
            for column, values in ((WHOLE_BLOOD, whole_blood), (PLASMA, plasma))
        )
    return Samples(path, time * SECONDS[unit], whole_blood, plasma, parent, fields)


def _cell(row: Row, column: str) -> float:
    return np.nan if row.cells[column].lower() in MISSING else row.number(column)


def _units(fields: dict[str, Any], column: str, default: str) -> str:
    about = fields.get(column)
    return str(about.get("Units", default)) if isinstance(about, dict) else default


def _conversion(units: str, pet_units: str) -> float:
    if units == pet_units:
        return 1
    sizes = []
    for text in (units, pet_units):
        found = re.fullmatch(r"(\w+?)\s*/?\s*(ml|cc|cm3|cm\^3)", text.strip().casefold())
        if not found or found[1] not in BECQUERELS:
            raise CarotidError(f"its units, {units!r}, cannot be turned into the PET's, {pet_units!r}")
        sizes.append(BECQUERELS[found[1]])
    return sizes[0] / sizes[1]
