"""Masks of the labelled heads as they are, moved, with noise and resampled, which two benchmarks share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import click
import numpy as np
from heads import read_heads, read_splits, reference_of

from carotid_tf import CarotidError, LabelMap, Scan, read_scan, segment_scan
from carotid_tf.cli import options
from carotid_tf.imaging.motion import rigid_motion
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.regions import labelled_points_mm

CHANGES = ("moved", "noise", "resampled")
TURN_DEG = 20
SHIFT_MM = np.array([3.3, -2.6, 4.5])
NOISE_SHARE = 0.1  # Of the mean signal round the arteries.
RESAMPLED_MM = 1.3


@dataclass(frozen=True)
class Head:
    name: str
    reference: LabelMap
    motion: np.ndarray  # From the head as it is to the moved one.
    mask: Callable[[str], LabelMap]  # Of "unchanged" or one of `CHANGES`. It is empty if the scan is refused.


def arguments(command: Callable) -> Callable:
    for add in (
        click.option("--runs", type=options.PATH, help="accuracy.py's folder.  [default: the bundled model]"),
        click.option("--only", default="", help="Names of heads, with commas between."),
        click.argument("masks", type=options.PATH),
        click.argument("data", type=options.PATH),
    ):
        command = add(command)
    return command


def changed_heads(data: Path, masks: Path, only: str, runs: Path | None) -> Iterator[Head]:
    """The folder `masks` keeps what was segmented, so give each model a new one."""
    splits = read_splits(data)
    for index, case in enumerate(read_heads(data)):
        if not only or case.name in only.split(","):
            model = runs and runs / splits[case.name]["left_out_in"]
            yield _head(index, case.name, case.files["image"], reference_of(data, case), model, masks)


def _head(index: int, name: str, image: Path, truth: Path, model: Path | None, masks: Path) -> Head:
    """The heads take turns at the three axes and two directions. The voxels move, not just the header."""
    reference = read_labels(truth)
    arteries_mm = labelled_points_mm(reference)
    turn_rad = np.radians(TURN_DEG) * np.eye(3)[index % 3] * (-1) ** (index // 3)
    motion = rigid_motion(turn_rad, SHIFT_MM, arteries_mm.mean(axis=0))
    original = cache(lambda: read_scan(image))

    def changed(change: str) -> Scan:
        scan = original()
        if change == "moved":
            return resample(Scan(scan.array, motion @ scan.affine), canonical_grid(scan.grid))
        if change == "noise":
            sigma = NOISE_SHARE * scan.array[scan.grid.around(arteries_mm)].mean()
            noise = sigma * np.random.default_rng(index).standard_normal((2, *scan.array.shape), np.float32)
            return scan.with_array(np.hypot(scan.array + noise[0], noise[1]))
        return resample(scan, canonical_grid(scan.grid, RESAMPLED_MM)) if change == "resampled" else scan

    def mask(change: str) -> LabelMap:
        path = masks / f"{name}_{change}.nii.gz"
        if not path.exists():
            try:
                found = segment_scan(changed(change), model)
                write_volume(LabelMap(found.array, found.affine), path)
            except CarotidError:
                write_volume(reference.with_array(np.zeros_like(reference.array)), path)
        return read_labels(path)

    return Head(name, reference, motion, mask)
