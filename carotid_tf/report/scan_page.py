"""One scan's page in the cohort report, with its picture and its entry in the list."""

import base64
import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from carotid_tf.errors import legible
from carotid_tf.imaging.formats import scan_name
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.imaging.volume import LabelMap, Scan, Volume
from carotid_tf.measure.arteries import FIGURES, LABEL_COLOURS, measure_arteries, trace_arteries
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.report.crop import crop_to_view
from carotid_tf.report.page import write_page
from carotid_tf.report.pictures import draw_overlay, write_picture
from carotid_tf.report.wall import draw_wall

LABEL_NAMES = {"ica": ("left", "right"), "wall": ("lumen", "wall"), "pvs": ("perivascular spaces",)}
LISTED_MEASURES = ("confidence", *FIGURES)
WITHOUT_SCAN = "shown without its scan, which has moved or changed: segment it again with --report"

Table = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Entry:
    """What the list says of one scan. Its page, its picture and this record are `key` plus an extension."""

    name: str
    key: str
    flags: list[str]
    confidence: float
    measures: Table


def write_scan_page(scan_path: Path | None, mask_path: Path, folder: Path, key: str) -> Entry:
    """Write the page and the picture of a mask, over its scan if there is one.

    Its sidecar gives its `Workflow`, `Flags` and `Confidence`. Carotids are measured here; any other
    workflow's sidecar may bring `Measures`, as {row: {column: value}}.
    """
    mask, sidecar = read_labels(mask_path), read_sidecar(mask_path)
    workflow, confidence = sidecar.get("Workflow", "ica"), sidecar.get("Confidence", {})
    measures = _carotid_measures(mask, confidence) if workflow == "ica" else sidecar.get("Measures", {})
    listed = _columns(measures, LISTED_MEASURES) if workflow == "ica" else measures
    flags = sidecar.get("Flags", []) + ([] if scan_path else [WITHOUT_SCAN])
    name = legible(scan_name(mask_path).removesuffix("_dseg"))
    entry = Entry(name, key, flags, min(confidence.values(), default=1), listed)
    scan = read_scan(scan_path) if scan_path else Scan(np.zeros_like(mask.array, np.float32), mask.affine)
    grey, labels = crop_to_view(scan, mask)
    picture = draw_wall(scan, mask) if workflow == "wall" else draw_overlay(grey, labels)
    write_picture(picture, folder / f"{key}.jpg")
    write_page(
        "scan.html",
        folder / f"{key}.html",
        entry=entry,
        measures=measures,
        model=sidecar.get("Model"),
        legend=list(zip(LABEL_NAMES.get(workflow, ()), LABEL_COLOURS.values(), strict=False)),
        view={
            "scan": _embedded_nifti(grey),
            "mask": _embedded_nifti(labels),
            "colours": list(LABEL_COLOURS.values()),
            "start": _start(labels.array),
        },
    )
    return entry


def _carotid_measures(mask: LabelMap, confidence: dict[str, float]) -> Table:
    sides = measure_arteries(trace_arteries(mask))
    return {side: {"confidence": confidence.get(side), **figures} for side, figures in sides.items()}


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
