"""The pages of a batch of masks: a list with the worst first, and a viewer for each scan."""

import base64
import gzip
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from carotid_tf import __version__
from carotid_tf.errors import CarotidError
from carotid_tf.files import atomic, fingerprint, write_json
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.imaging.volume import LabelMap, Volume
from carotid_tf.measure.arteries import FIGURES, LABEL_COLOURS, measure_arteries, trace_arteries
from carotid_tf.outputs.names import mask_name
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.progress import Meter
from carotid_tf.report.crop import crop_to_view
from carotid_tf.report.page import write_page
from carotid_tf.report.pictures import draw_overlay, write_picture
from carotid_tf.report.wall import draw_wall

STATIC_FILES = ("niivue.umd.js", "niivue.LICENSE.txt")
LABEL_NAMES = {"ica": ("left", "right"), "wall": ("lumen", "wall"), "pvs": ("perivascular spaces",)}
KEY_LENGTH = 16
LISTED_MEASURES = ("confidence", *FIGURES)

Table = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Entry:
    """What the list says of one scan. Its page, its picture and this record are `key` plus an extension."""

    name: str
    key: str
    flags: list[str]
    confidence: float
    measures: Table


def write_cohort_report(
    results: Sequence[tuple[Path, Path]], failures: Mapping[Path, str], out_dir: Path
) -> Path:
    """Write `out_dir/report/` for (scan, mask) pairs and the scans that failed, and return its first page.

    A mask's sidecar gives its `Workflow`, `Flags` and `Confidence`. Carotids are measured here; any other
    workflow's sidecar may bring `Measures`, as {row: {column: value}}. A scan's page is made again only
    if its mask or sidecar has changed.
    """
    folder = out_dir / "report"
    entries, failed = [], dict(failures)
    with Meter("Reporting", len(results)) as meter:
        for scan, mask in results:
            try:
                entries.append(_entry(scan, mask, folder / "scans"))
            except CarotidError as error:
                failed[scan] = str(error)
            meter.advance(1)
    _remove_stale(folder / "scans", {entry.key for entry in entries})
    for name in STATIC_FILES:
        with atomic(folder / name) as draft:
            draft.write_bytes((resources.files("carotid_tf.report") / "static" / name).read_bytes())
    entries.sort(key=lambda entry: (-len(entry.flags), entry.confidence, entry.name))
    return write_page("cohort.html", folder / "index.html", entries=entries, failures=failed)


def _entry(scan: Path, mask: Path, folder: Path) -> Entry:
    # A name can hold anything, and two folders can hold the same name, so files are named by a digest.
    places = [os.path.realpath(path) for path in (scan, mask)]
    origin = json.dumps([places, fingerprint(mask), read_sidecar(mask), __version__])
    key = hashlib.sha256(origin.encode()).hexdigest()[:KEY_LENGTH]
    record = folder / f"{key}.json"
    if not all(record.with_suffix(ending).exists() for ending in (".json", ".html", ".jpg")):
        write_json(record, asdict(_write_scan(scan, mask, folder, key)))
    return Entry(**read_sidecar(record))


def _remove_stale(folder: Path, keys: set[str]) -> None:
    for file in folder.glob("[0-9a-f]" * KEY_LENGTH + ".*"):
        if file.stem not in keys:
            file.unlink()


def _write_scan(scan_path: Path, mask_path: Path, folder: Path, key: str) -> Entry:
    mask, sidecar = read_labels(mask_path), read_sidecar(mask_path)
    workflow, confidence = sidecar.get("Workflow", "ica"), sidecar.get("Confidence", {})
    measures = _carotid_measures(mask, confidence) if workflow == "ica" else sidecar.get("Measures", {})
    listed = _columns(measures, LISTED_MEASURES) if workflow == "ica" else measures
    entry = Entry(
        mask_name(mask_path), key, sidecar.get("Flags", []), min(confidence.values(), default=1), listed
    )
    scan = read_scan(scan_path)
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
