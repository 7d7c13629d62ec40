"""The list of a cohort's scans, as its page is given it: the least sure first, with outliers marked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import median_abs_deviation

from carotid_tf.engine.workflow import Workflow
from carotid_tf.report.page import heading, number
from carotid_tf.report.scan_page import SURENESS, Entry
from carotid_tf.report.standing import Standing
from carotid_tf.workflows import name_in, workflow_named

WITHOUT_SCAN = "shown_without_its_scan"
OWN_FLAGS = {WITHOUT_SCAN: "The scan has moved or changed. Segment it again with --report."}
MOST_ROWS = 3  # Of a scan's measures, such as its sides or regions. Its own page has them all.
OUTLIER_Z = 3.5  # Iglewicz and Hoaglin's limit, in standard deviations as the median deviation gives them.
FEWEST_FOR_OUTLIERS = 10  # Fewer scans give no spread to go by.

Cell = tuple[str, str]  # A measure, and the row that it is of.


@dataclass(frozen=True)
class Listed:
    name: str
    mask: Path
    standing: Standing
    entry: Entry

    @property
    def workflow(self) -> Workflow | None:
        return workflow_named(name_in(self.standing.sidecar))

    @property
    def cells(self) -> dict[Cell, Any]:
        """The measures that the list shows. The confidence stands in for an expected Dice that is absent."""
        rows = dict(islice(self.entry.measures.items(), MOST_ROWS))
        listed = self.workflow and self.workflow.panel.listed
        sureness = [
            column for column in SURENESS if any(row.get(column) is not None for row in rows.values())
        ]
        others = listed or [column for column in next(iter(rows.values()), {}) if column not in SURENESS]
        return {
            (column, name): row.get(column)
            for column in (*sureness[:1], *others)
            for name, row in rows.items()
        }

    @property
    def sureness(self) -> float:
        known = [
            value for (column, _), value in self.cells.items() if column in SURENESS and value is not None
        ]
        return min(known, default=np.inf)


def describe_list(scans: Sequence[Listed], failures: Sequence[tuple[str, str]]) -> dict[str, Any]:
    """The `columns` of measures, and the `scans`. Each failure is a name and a cause."""
    values: dict[Cell, list[Any]] = defaultdict(list)
    for scan in scans:
        for cell, value in scan.cells.items():
            values[cell].append(value)
    spreads = {cell: _spread(own) for cell, own in values.items() if cell[0] not in SURENESS}
    order = list(dict.fromkeys([*SURENESS, *(column for column, _ in values)]))
    columns = sorted(values, key=lambda cell: order.index(cell[0]))
    ranked = sorted(scans, key=lambda scan: (scan.sureness, -len(scan.standing.remarks.flags), scan.name))
    return {
        "columns": [{"id": _id(cell), "heading": heading(cell[0]), "row": cell[1]} for cell in columns],
        "scans": [
            *(_failed(*failure) for failure in failures),
            *(_described(scan, spreads) for scan in ranked),
        ],
    }


def _spread(values: Sequence[float | None]) -> tuple[float, float] | None:
    """The median and a standard deviation that outliers do not sway, if there is one."""
    known = np.array([value for value in values if value is not None], float)
    if len(known) < FEWEST_FOR_OUTLIERS or not (deviation := median_abs_deviation(known, scale="normal")):
        return None
    return float(np.median(known)), float(deviation)


def _described(scan: Listed, spreads: dict[Cell, tuple[float, float] | None]) -> dict[str, Any]:
    flags = [*scan.standing.remarks.flags, *([] if scan.entry.has_scan else [WITHOUT_SCAN])]
    sentences = OWN_FLAGS | (scan.workflow.explain(flags) if scan.workflow else {})
    rating = scan.standing.rating
    return {
        "name": scan.name,
        "key": scan.entry.key,
        "mask_id": scan.standing.mask_id,
        "edited": scan.standing.edited,
        "rating": {"verdict": rating.verdict, "note": rating.note, "rated_at": rating.rated_at.isoformat()},
        "flags": flags,
        "sentences": {flag: sentences[flag] for flag in flags if flag in sentences},
        "listed": {_id(cell): {"value": value, "text": number(value)} for cell, value in scan.cells.items()},
        "outliers": {
            _id(
                cell
            ): f"The {cell[1]} {heading(cell[0])} is {number(value)}, and the median {number(spread[0])}."
            for cell, value in scan.cells.items()
            if value is not None
            and (spread := spreads.get(cell))
            and abs(value - spread[0]) > OUTLIER_Z * spread[1]
        },
    }


def _failed(name: str, cause: str) -> dict[str, Any]:
    unrated = {"verdict": "", "note": ""}
    return {"name": name, "failure": cause, "rating": unrated, "flags": [], "listed": {}, "outliers": {}}


def _id(cell: Cell) -> str:
    return f"{cell[1]} {cell[0]}"
