"""Simulated black-blood necks, to try the wall workflow where the answer is known."""

from pathlib import Path

from carotid_tf.errors import CarotidError, naming
from carotid_tf.files import write_json, write_table
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.wall import Thickness
from carotid_tf.phantoms.neck import Neck, simulate_neck
from carotid_tf.phantoms.neck_shapes import read_trees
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
    with Meter("Necks", count) as meter:
        for number in range(seed, seed + count):
            with naming(Path(shape or out)):
                neck = simulate_neck(number, trees)
            rows.append(_write_neck(neck, f"neck_{number:03d}", Path(out)))
            meter.advance(1)
    write_table(Path(out, "cohort.csv"), rows)
    return Path(out, "cohort.csv")


def _write_neck(neck: Neck, name: str, out: Path) -> dict[str, str]:
    files = {
        "image": f"images/{name}.nii.gz",
        "centerline": f"centerlines/{name}.json",
        "contours": f"contours/{name}.json",
    }
    contours = {
        section.name: {
            "inner_contour": section.inner_mm.round(3).tolist(),
            "outer_contour": section.outer_mm.round(3).tolist(),
        }
        for section in neck.sections
    }
    measures = {
        side: Thickness(artery).figures() | {"nascet_percent": neck.nascet_percent[side]}
        for side, artery in split_sides(neck.truth).items()
    }
    write_volume(neck.scan, out / files["image"])
    write_json(out / files["centerline"], neck.centerline.as_graph())
    write_json(out / files["contours"], contours)
    write_volume(neck.truth.labels, out / "truth" / f"{name}_dseg.nii.gz")
    write_json(out / "truth" / f"{name}_dseg.json", {"Workflow": "wall", "Measures": measures})
    return {"subject": name, **files}
