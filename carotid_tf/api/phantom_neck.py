"""Simulated black-blood necks, to try the wall workflow where the answer is known."""

from pathlib import Path
from typing import Any

from carotid_tf.errors import CarotidError, naming
from carotid_tf.files import write_table
from carotid_tf.measure.wall import Thickness
from carotid_tf.outputs.ledger import publishing
from carotid_tf.phantoms.neck import Neck, simulate_neck
from carotid_tf.phantoms.neck_shapes import read_trees
from carotid_tf.phantoms.write import write_neck
from carotid_tf.progress import Meter
from carotid_tf.wall.arteries import split_sides


def phantom_neck(out: str | Path, count: int = 10, seed: int = 0, shape: str | Path | None = None) -> Path:
    """Write `count` necks with their centerlines, contours and true masks, and return their `cohort.csv`.

    They take the seeds from `seed` on, and are named by them. `shape` is a centerline file or a mask of
    the six branches, whose arteries' courses are used in place of random ones.
    """
    if count < 1 or seed < 0:
        raise CarotidError(f"count must be 1 or more and seed 0 or more, but they are {count} and {seed}")
    trees = read_trees(Path(shape)) if shape else []
    rows = []
    with publishing(Path(out), "phantom_neck") as drafts, Meter("Necks", count) as meter:
        for number in range(seed, seed + count):
            with naming(Path(shape or out)):
                neck = simulate_neck(number, trees)
            rows.append(write_neck(neck, _true_measures(neck), f"neck_{number:03d}", drafts))
            meter.advance(1)
        write_table(drafts / "cohort.csv", rows)
    return Path(out, "cohort.csv")


def _true_measures(neck: Neck) -> dict[str, Any]:
    return {
        side: Thickness(artery).figures() | {"nascet_percent": neck.nascet_percent[side]}
        for side, artery in split_sides(neck.truth).items()
    }
