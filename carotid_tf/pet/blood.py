"""The input function as PET-BIDS files."""

import re
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from carotid_tf import __version__
from carotid_tf.errors import CarotidError
from carotid_tf.files import fingerprint, write_columns, write_json
from carotid_tf.imaging.formats import scan_name
from carotid_tf.imaging.volume import Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.outputs.derivative import GENERATOR
from carotid_tf.outputs.sidecars import read_sidecar, sidecar_path
from carotid_tf.pet.findings import Findings
from carotid_tf.pet.samples import PARENT, PLASMA, WHOLE_BLOOD

METHOD = (
    "Derived from the PET image in the internal carotid arteries, not sampled. Head motion is followed frame "
    "by frame. Spill-out and spill-in are corrected by least squares, with a Gaussian point-spread function "
    "and an edge-preserving background. The method has been checked on simulations only."
)
ENDINGS = ("blood.tsv", "curves.tsv", "curves.png", "report.html", "Ki.nii.gz")
# These say how an image was processed. A blood file's name may not have them.
DERIVATIVE_ENTITIES = re.compile("_(space|res|den|pvc|desc)-[^_]*")


@dataclass(frozen=True)
class BloodFiles:
    """Where the results for one PET go."""

    blood: Path
    curves: Path
    plot: Path
    report: Path
    ki: Path

    def within(self, folder: Path) -> "BloodFiles":
        return BloodFiles(*(folder / path.name for path in astuple(self)))

    def all(self) -> list[Path]:
        return [*astuple(self), sidecar_path(self.blood), sidecar_path(self.ki)]


def name_files(pet: Path, out: Path, recording: str) -> BloodFiles:
    if not re.fullmatch("[0-9A-Za-z]+", recording):
        raise CarotidError(f"the recording label may hold only letters and digits, not {recording!r}")
    stem = f"{DERIVATIVE_ENTITIES.sub('', scan_name(pet).removesuffix('_pet'))}_recording-{recording}"
    return BloodFiles(*(out / f"{stem}_{ending}" for ending in ENDINGS))


def plan_files(pet: Path, out: Path, recording: str) -> BloodFiles:
    """Name the results, and refuse if that would replace a blood file from anywhere else."""
    files = name_files(pet, out, recording)
    if (files.blood.exists() or sidecar_path(files.blood).exists()) and not is_derived(files.blood):
        raise CarotidError(
            f"{files.blood}: this recording exists and may be measured blood, so it is left alone; "
            "choose another --recording label or another folder"
        )
    return files


def is_derived(blood: Path) -> bool:
    """Whether we wrote it, and nobody has put samples into it since."""
    sidecar = read_sidecar(blood)
    unchanged = not blood.exists() or sidecar.get("Fingerprint") == fingerprint(blood)
    return sidecar.get("SoftwareName") == GENERATOR and unchanged


def write_blood(files: BloodFiles, findings: Findings, origin: dict[str, Any]) -> None:
    """Write the blood file, its sidecar with `origin` added, and the table of the other curves."""
    series, blood, found = findings.study.skull_base, findings.blood, findings.image_derived
    known = {WHOLE_BLOOD: blood.whole_blood, PLASMA: blood.plasma, PARENT: blood.parent_fraction}
    measured = {name: values for name, values in known.items() if values is not None}
    write_columns(files.blood, {"time": series.middle_s, **measured})
    sidecar = _bids_fields(findings) | _method_fields(findings) | origin
    write_json(sidecar_path(files.blood), sidecar | {"Fingerprint": fingerprint(files.blood)})
    columns = {
        "time": series.middle_s,
        "duration": series.duration_s,
        "corrected": blood.whole_blood,
        "uncorrected": found.curve.uncorrected,
    }
    for side, curve in found.sides.items():
        columns |= {
            f"{side}_corrected": blood.scale * curve.corrected,
            f"{side}_uncorrected": curve.uncorrected,
        }
    columns |= {
        "uncertainty": blood.uncertainty,
        "noise_sd": blood.noise_sd,
        "recovery": found.curve.recovery,
    }
    columns |= {
        f"motion_{axis}_mm": mm for axis, mm in zip("xyz", findings.shifts_mm.round(2).T, strict=True)
    }
    write_columns(files.curves, columns)


def write_ki(files: BloodFiles, ki: Scan, findings: Findings, from_min: float) -> None:
    write_volume(ki, files.ki)
    blood = findings.blood
    sidecar = {
        "Description": "Patlak's net influx rate, with the head where it lay when the tracer arrived.",
        "Units": "1/min",
        "PatlakStart_min": from_min,
        "InputFunction": files.blood.name,
        "InputIsPlasma": blood.plasma is not None,
        "InputIsMetaboliteCorrected": blood.parent_fraction is not None,
    }
    write_json(sidecar_path(files.ki), sidecar)


def _bids_fields(findings: Findings) -> dict[str, Any]:
    blood, metadata = findings.blood, findings.metadata
    fields: dict[str, Any] = {
        "WholeBloodAvail": True,
        "PlasmaAvail": blood.plasma is not None,
        "MetaboliteAvail": blood.parent_fraction is not None,
        "DispersionCorrected": False,
        "time": {"Description": "The middle of each PET frame, from TimeZero.", "Units": "s"},
        WHOLE_BLOOD: {"Description": "The mean over each PET frame.", "Units": metadata.units},
    }
    if blood.plasma is not None:
        fields[PLASMA] = {
            "Description": "Whole blood times the samples' ratio to it.",
            "Units": metadata.units,
        }
    if blood.parent_fraction is not None and findings.samples:
        sampled = findings.samples.fields
        fields |= {
            PARENT: {"Description": "Interpolated between the samples.", "Units": "arbitrary"},
            "MetaboliteMethod": sampled.get("MetaboliteMethod", "not stated with the samples"),
            "MetaboliteRecoveryCorrectionApplied": False,  # True would ask for a column of the recoveries.
        }
    return fields | {key: metadata.fields[key] for key in ["TimeZero"] if key in metadata.fields}


def _method_fields(findings: Findings) -> dict[str, Any]:
    found, blood = findings.image_derived, findings.blood
    fwhm_mm = found.fwhm_mm.round(2).tolist()
    return findings.metadata.decay_fields | {
        "Description": METHOD,
        "SoftwareName": GENERATOR,
        "SoftwareVersion": __version__,
        "Summary": findings.summary,
        "ArteriesUsed": list(found.sides),
        "ArteriesLeftOut": found.left_out,
        "FramesLeftOut": findings.empty_frames,
        "ArteryLikeness": {side: round(score, 3) for side, score in found.likeness.items()},
        "T1ToPET_RAS_mm": found.t1_to_pet.round(6).tolist(),
        "Refinement_mm": round(found.refinement_mm, 2),
        "FWHM_mm": fwhm_mm[0] if len(set(fwhm_mm)) == 1 else fwhm_mm,
        "FWHMGiven": found.given_fwhm_mm is not None,
        "FittedFWHM_mm": round(float(found.fitted_fwhm_mm.mean()), 2),
        "OSEMUpdates": findings.metadata.osem_updates,
        "SamplesUsed": blood.samples_used,
        "ScaleUncertainty": round(float(blood.scale_sd), 4),
    }
