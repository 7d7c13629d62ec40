"""One scan's page in the cohort report, with its picture and its entry in the list."""

import base64
import gzip
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import nibabel
import numpy as np

from carotid_tf.engine.workflow import Panel, Table
from carotid_tf.errors import legible
from carotid_tf.imaging.formats import scan_name
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.imaging.volume import Scan, Volume
from carotid_tf.outputs.colours import LABEL_COLOURS
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.report.crop import crop_to_view
from carotid_tf.report.page import write_page
from carotid_tf.report.pictures import draw_overlay, write_picture
from carotid_tf.report.reformations import draw_reformations
from carotid_tf.workflows import name_in, workflow_named

WITHOUT_SCAN = "shown without its scan, which has moved or changed: segment it again with --report"


@dataclass(frozen=True)
class Entry:
    """What the list says of one scan. Its page, its picture and this record are `key` plus an extension."""

    name: str
    key: str
    flags: list[str]
    confidence: float
    measures: Table
    sentences: dict[str, str] = field(default_factory=dict)  # That explain its flags.


def write_scan_page(scan_path: Path | None, mask_path: Path, folder: Path, key: str) -> Entry:
    """Write the page and the picture of a mask, over its scan if there is one.

    Its sidecar gives its `Flags`, its `Confidence`, and the `Workflow` whose panel says what is shown.
    """
    mask, sidecar = read_labels(mask_path), read_sidecar(mask_path)
    workflow, confidence = workflow_named(name_in(sidecar)), sidecar.get("Confidence", {})
    panel, names = (workflow.panel, workflow.labels) if workflow else (Panel(), {})
    measures = panel.measures(mask, sidecar)
    listed = _columns(measures, panel.listed) if panel.listed else measures
    flags = sidecar.get("Flags", []) + ([] if scan_path else [WITHOUT_SCAN])
    sentences = workflow.explain(flags) if workflow else {}
    name = legible(scan_name(mask_path).removesuffix("_dseg"))
    entry = Entry(name, key, flags, min(confidence.values(), default=1), listed, sentences)
    scan = read_scan(scan_path) if scan_path else Scan(np.zeros_like(mask.array, np.float32), mask.affine)
    grey, labels = crop_to_view(scan, mask)
    views = panel.reformations(mask)
    write_picture(
        draw_reformations(scan, views) if views else draw_overlay(grey, labels), folder / f"{key}.jpg"
    )
    write_page(
        "scan.html",
        folder / f"{key}.html",
        entry=entry,
        measures=measures,
        model=sidecar.get("Model"),
        legend=[(name, LABEL_COLOURS[label]) for name, label in names.items()],
        view={
            "scan": _embedded_nifti(grey),
            "mask": _embedded_nifti(labels),
            "colours": list(LABEL_COLOURS.values()),
            "start": _start(labels.array),
        },
    )
    return entry


def _columns(table: Table, columns: Sequence[str]) -> Table:
    return {name: {column: row[column] for column in columns} for name, row in table.items()}


def _start(labels: np.ndarray) -> list[float]:
    """Where the viewer opens, as shares of the axes: in the mask, at half its height."""
    voxels = np.argwhere(labels.T)[:, ::-1]
    return ((voxels[len(voxels) // 2] + 0.5) / labels.shape).tolist() if len(voxels) else [0.5] * 3


def _embedded_nifti(volume: Volume) -> str:
    """A page opened from disk may not read other files, so it carries its voxels."""
    image = nibabel.Nifti1Image(volume.array.astype(np.uint8), np.diag([*volume.grid.spacing_mm, 1]))
    return base64.b64encode(gzip.compress(image.to_bytes(), 1, mtime=0)).decode()
