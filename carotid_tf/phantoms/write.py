"""Phantoms as the files that the other commands read."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip

from carotid_tf.files import atomic, write_columns, write_json
from carotid_tf.imaging.write import write_volume
from carotid_tf.outputs.sidecars import sidecar_path
from carotid_tf.phantoms.brain import BrainPhantom
from carotid_tf.phantoms.head import HeadPhantom
from carotid_tf.phantoms.neck import Neck
from carotid_tf.phantoms.pet import PetPhantom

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


def write_pet(phantom: PetPhantom, fwhm_mm: float, name: str, out: Path) -> Path:
    """Write the series, its sidecar and the true curve, and return the series' path."""
    _write_series(phantom, fwhm_mm, pet := out / f"{name}_pet.nii.gz")
    middle_s = phantom.start_s + phantom.duration_s / 2
    truth = {"time": middle_s, "duration": phantom.duration_s, "whole_blood_radioactivity": phantom.arterial}
    write_columns(out / f"{name}_truth.tsv", truth)
    return pet


def _write_series(phantom: PetPhantom, fwhm_mm: float, path: Path) -> None:
    image = nibabel.Nifti1Image(np.rint(phantom.frames), phantom.affine)  # Whole numbers compress better.
    image.header.set_xyzt_units("mm", "sec")
    with atomic(path) as draft, igzip.IGzipFile(draft, "wb", 1, mtime=0) as stream:
        image.to_stream(stream)
    sidecar = {
        "Description": "Simulated by carotid-tf; not a measurement.",
        "TracerName": "FDG",
        "Units": "Bq/mL",
        "TimeZero": "12:00:00",
        "ScanStart": 0,
        "InjectionStart": 0,
        "FrameTimesStart": phantom.start_s.tolist(),
        "FrameDuration": phantom.duration_s.tolist(),
        "ImageDecayCorrected": True,
        "ImageDecayCorrectionTime": 0,
        "FWHM_mm": fwhm_mm,
        "T1ToPET_RAS_mm": phantom.t1_to_pet.tolist(),
    }
    write_json(sidecar_path(path), sidecar)
