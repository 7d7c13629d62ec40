"""Phantoms as the files that the other commands read."""

from pathlib import Path
from typing import Any

from carotid_tf.files import write_json
from carotid_tf.imaging.write import write_volume
from carotid_tf.phantoms.brain import BrainPhantom
from carotid_tf.phantoms.head import HeadPhantom
from carotid_tf.phantoms.neck import Neck

Row = dict[str, str]  # A cohort's cells, with paths relative to its folder.


def write_head(head: HeadPhantom, name: str, out: Path) -> Row:
    files = {
        "image": f"images/{name}_T1w.nii.gz",
        "boxes": f"boxes/{name}_boxes.nii.gz",
        "reference": f"truth/{name}_dseg.nii.gz",
    }
    for volume, file in zip((head.scan, head.boxes, head.truth), files.values(), strict=True):
        write_volume(volume, out / file)
    return {"subject": name, **files}


def write_neck(neck: Neck, measures: dict[str, Any], name: str, out: Path) -> Row:
    """`measures` are the true ones by side, for the sidecar of the true mask."""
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
    write_volume(neck.scan, out / files["image"])
    write_json(out / files["centerline"], neck.centerline.as_graph())
    write_json(out / files["contours"], contours)
    write_volume(neck.truth.labels, out / "truth" / f"{name}_dseg.nii.gz")
    write_json(out / "truth" / f"{name}_dseg.json", {"Workflow": "wall", "Measures": measures})
    return {"subject": name, **files}


def write_brain(phantom: BrainPhantom, name: str, out: Path) -> Row:
    files = {
        "image": (phantom.t1, f"{name}_T1w.nii.gz"),
        "t2": (phantom.t2, f"t2/{name}_T2w.nii.gz"),
        "mask": (phantom.mask, f"masks/{name}_mask.nii.gz"),
        "labels": (phantom.spaces, f"reference/{name}_dseg.nii.gz"),
    }
    for volume, path in files.values():
        write_volume(volume, out / path)
    return {column: path for column, (_, path) in files.items()}
