"""What the cohort report shows of one scan: a picture, a script with the rest, and its entry in the list."""

import base64
import gzip
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from carotid_tf.engine.workflow import Panel, Table
from carotid_tf.errors import naming
from carotid_tf.files import write_text
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Scan, Volume
from carotid_tf.outputs.colours import LABEL_COLOURS
from carotid_tf.report.crop import crop_to_view, grey_levels, own_voxels
from carotid_tf.report.page import css_colour, heading, number
from carotid_tf.report.pictures import draw_overlay, write_picture
from carotid_tf.report.reformations import describe_reformations
from carotid_tf.workflows import name_in, workflow_named

SURENESS = {"expected_dice": "ExpectedDice", "confidence": "Confidence"}  # Columns, and their sidecar's keys.
MOST_SIDE_BY_SIDE = 2  # Rows of measures that the page has room to show as columns.


@dataclass(frozen=True)
class Entry:
    """What the list needs of a scan. Its picture, its script and this record are `key` plus an ending."""

    key: str
    has_scan: bool
    measures: Table


def write_scan_page(
    scan_path: Path | None, mask_path: Path, sidecar: Mapping[str, Any], folder: Path, key: str
) -> Entry:
    """Write the files of a mask, over its scan if there is one. Its workflow's panel says what is shown."""
    mask, workflow = read_labels(mask_path), workflow_named(name_in(sidecar))
    panel, labels = (workflow.panel, workflow.labels) if workflow else (Panel(), {})
    with naming(mask_path):
        measures, views = (
            _with_sureness(panel.measures(mask, sidecar), sidecar),
            panel.reformations(mask, sidecar),
        )
    scan = read_scan(scan_path) if scan_path else Scan(np.zeros_like(mask.array, np.float32), mask.affine)
    grey, outlined = crop_to_view(scan, mask)
    write_picture(draw_overlay(grey, outlined), folder / f"{key}.jpg")
    viewed = own_voxels(scan.grid, grey.grid)
    voxels = resample(mask, viewed)
    page = {
        "model": sidecar.get("Model"),
        "measures": _lines(measures, panel.groups),
        "legend": [(name, css_colour(LABEL_COLOURS[label])) for name, label in labels.items()],
        "views": describe_reformations(scan, views, viewed),
        "scan": _embedded_nifti(grey_levels(scan, viewed)),
        "mask": _embedded_nifti(voxels),
        "start": _start(voxels.array),
    }
    write_text(folder / f"{key}.js", f'pages.set("{key}", {json.dumps(page)});\n')
    return Entry(key, scan_path is not None, measures)


def _with_sureness(measures: Table, sidecar: Mapping[str, Any]) -> Table:
    given = {column: sidecar.get(key) or {} for column, key in SURENESS.items()}
    given = {column: by_row for column, by_row in given.items() if set(by_row.values()) - {None}}
    return {
        name: {column: by_row.get(name) for column, by_row in given.items()} | row
        for name, row in measures.items()
    }


def _lines(measures: Table, groups: Mapping[str, str]) -> list[list[str]]:
    """The table as the page lays it out, a line for each measure. A line of one cell is a heading."""
    if len(measures) > MOST_SIDE_BY_SIDE:
        return [line for name, row in measures.items() for line in [[name], *_lines({name: row}, {})[1:]]]
    sections: dict[str, list[list[str]]] = {prefix: [] for prefix in ("sureness", *groups, "")}
    for column in next(iter(measures.values()), {}):
        prefix = max((prefix for prefix in ("", *groups) if column.startswith(prefix)), key=len)
        cells = [
            heading(column.removeprefix(prefix)),
            *(number(row.get(column)) for row in measures.values()),
        ]
        sections["sureness" if column in SURENESS else prefix].append(cells)
    lines = [["", *measures]]
    for prefix, section in sections.items():
        lines += [[groups[prefix]], *section] if prefix in groups else section
    return lines


def _start(labels: np.ndarray) -> list[float]:
    """Where the viewer opens, as shares of the axes: in the mask, at half its height."""
    voxels = np.argwhere(labels.T)[:, ::-1]
    return ((voxels[len(voxels) // 2] + 0.5) / labels.shape).tolist() if len(voxels) else [0.5] * 3


def _embedded_nifti(volume: Volume) -> str:
    image = nibabel.Nifti1Image(volume.array.astype(np.uint8), np.diag([*volume.grid.spacing_mm, 1]))
    return base64.b64encode(gzip.compress(image.to_bytes(), 1, mtime=0)).decode()
