"""The labelled heads, as cohorts with each kind of annotation."""

from collections.abc import Collection
from pathlib import Path

from carotid_tf.annotations.boxes import boxes_around
from carotid_tf.annotations.cohort import Case, read_cohort
from carotid_tf.annotations.table import read_table
from carotid_tf.files import write_table
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.imaging.write import write_volume
from carotid_tf.phantoms.head import simulate_head
from carotid_tf.vessel.sides import NOT_SCORED

PHANTOM_SEED = 9999
ANNOTATIONS = ("boxes", "loose", "tight", "sparse")


def read_heads(data: Path) -> list[Case]:
    return read_cohort(data / "heads" / "cohort.csv", ["image", "boxes"])


def read_splits(data: Path) -> dict[str, dict[str, str]]:
    """For each head, the split that leaves it out and its blood's brightness."""
    rows = read_table(data / "reference" / "splits.csv", ["subject", "left_out_in", "blood"], [])
    return {row.cells["subject"]: dict(row.cells) for row in rows}


def reference_of(data: Path, case: Case) -> Path:
    return data / "reference" / f"{case.name}_dseg.nii.gz"


def write_cohort(data: Path, annotation: str, left_out: Collection[str], path: Path) -> Path:
    rows = []
    for case in read_heads(data):
        if case.name not in left_out:
            drawn = path.parent / annotation / f"{case.name}.nii.gz"
            if not drawn.exists():
                write_volume(_annotate(data, case, annotation), drawn)
            files = {"image": case.files["image"], "boxes": drawn, "reference": reference_of(data, case)}
            paths = {column: file.absolute() for column, file in files.items()}
            rows.append({"subject": case.subject, "dataset": case.dataset, **paths})
    write_table(path, rows)
    return path


def write_masked_cohort(data: Path, path: Path) -> Path:
    """Every head with its reference as an exact mask, and the splits as folds."""
    splits = read_splits(data)
    rows = [
        {
            "subject": case.subject,
            "image": case.files["image"].absolute(),
            "mask": reference_of(data, case).absolute(),
            "left_out_in": splits[case.name]["left_out_in"],
        }
        for case in read_heads(data)
    ]
    write_table(path, [*rows, _phantom_row(path.parent.absolute())])
    return path


def _phantom_row(folder: Path) -> dict[str, str | Path]:
    """One phantom among the masks lets a new user try the bundled model on `phantom head`."""
    head, image, mask = simulate_head(PHANTOM_SEED), folder / "phantom_T1w.nii.gz", folder / "phantom.nii.gz"
    write_volume(head.scan, image)
    write_volume(head.truth, mask)
    return {"subject": "phantom", "image": image, "mask": mask, "left_out_in": ""}


def _scored_part(reference: LabelMap) -> LabelMap:
    return reference.with_array(reference.array * (reference.array != NOT_SCORED))


def _annotate(data: Path, case: Case, annotation: str) -> LabelMap:
    if annotation == "tight":
        return boxes_around(_scored_part(read_labels(reference_of(data, case))), margin_mm=0)
    boxes = read_labels(case.files["boxes"])
    if annotation == "boxes":
        return boxes
    return boxes_around(boxes, margin_mm=1) if annotation == "loose" else boxes_around(boxes, 0, every=4)
