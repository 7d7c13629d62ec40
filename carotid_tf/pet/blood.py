"""The input function as PET-BIDS files."""

import re
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from carotid_tf import __version__
from carotid_tf.errors import CarotidError
from carotid_tf.files import fingerprint, write_columns, write_json
from carotid_tf.imaging.formats import scan_name
from carotid_tf.outputs.derivative import GENERATOR
from carotid_tf.outputs.sidecars import read_sidecar, sidecar_path
from carotid_tf.pet.input_function import InputFunction
from carotid_tf.pet.series import Series

METHOD = (
    "Derived from the PET image in the internal carotid arteries, not sampled. Spill-out and spill-in are "
    "corrected by least squares, with a Gaussian point-spread function and an edge-preserving background. "
    "Whole blood, with no metabolite correction. The method has been checked on simulations only."
)


@dataclass(frozen=True)
class BloodFiles:
    """Where the results for one PET go."""

    blood: Path
    curves: Path
    plot: Path
    report: Path

    def within(self, folder: Path) -> "BloodFiles":
        return BloodFiles(*(folder / path.name for path in astuple(self)))


def plan_files(pet: Path, out: Path, recording: str) -> BloodFiles:
    """Name the results, and refuse if that would replace a blood file from anywhere else."""
    if not re.fullmatch("[0-9A-Za-z]+", recording):
        raise CarotidError(f"the recording label may hold only letters and digits, not {recording!r}")
    stem = f"{scan_name(pet).removesuffix('_pet')}_recording-{recording}"
    files = BloodFiles(
        *(out / f"{stem}_{end}" for end in ("blood.tsv", "curves.tsv", "curves.png", "report.html"))
    )
    if (files.blood.exists() or sidecar_path(files.blood).exists()) and not is_derived(files.blood):
        raise CarotidError(
            f"{files.blood}: this recording exists and may be measured blood, so it is left alone; "
            "choose another --recording label or another folder"
        )
    return files


def write_blood(files: BloodFiles, series: Series, result: InputFunction, origin: dict[str, Any]) -> None:
    """Write the blood file, its sidecar with `origin` added, and the table of the other curves."""
    write_columns(files.blood, {"time": series.middle_s, "whole_blood_radioactivity": result.corrected})
    sidecar = _sidecar(series, result) | origin | {"Fingerprint": fingerprint(files.blood)}
    write_json(sidecar_path(files.blood), sidecar)
    columns = {
        "time": series.middle_s,
        "duration": series.duration_s,
        "corrected": result.corrected,
        "uncorrected": result.uncorrected,
    }
    for side, curve in result.sides.items():
        columns |= {f"{side}_corrected": curve.corrected, f"{side}_uncorrected": curve.uncorrected}
    write_columns(files.curves, columns)


def is_derived(blood: Path) -> bool:
    """Whether we wrote it, and nobody has put samples into it since."""
    sidecar = read_sidecar(blood)
    unchanged = not blood.exists() or sidecar.get("Fingerprint") == fingerprint(blood)
    return sidecar.get("SoftwareName") == GENERATOR and unchanged


def _sidecar(series: Series, result: InputFunction) -> dict[str, Any]:
    return {
        "WholeBloodAvail": True,
        "PlasmaAvail": False,
        "MetaboliteAvail": False,
        "DispersionCorrected": False,
        "time": {"Description": "The middle of each PET frame, from TimeZero.", "Units": "s"},
        "whole_blood_radioactivity": {"Description": "The mean over each PET frame.", "Units": series.units},
        "Description": METHOD,
        "SoftwareName": GENERATOR,
        "SoftwareVersion": __version__,
        "ArteriesUsed": list(result.sides),
        "ArteriesLeftOut": result.left_out,
        "Warnings": result.warnings,
        "ArteryLikeness": {side: round(score, 3) for side, score in result.likeness.items()},
        "T1ToPET_RAS_mm": result.t1_to_pet.round(6).tolist(),
        "Refinement_mm": round(result.refinement_mm, 2),
    }
