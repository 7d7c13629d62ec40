"""A simulated PET study as PET-BIDS files."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip

from carotid_tf.files import atomic, write_columns, write_json
from carotid_tf.outputs.sidecars import sidecar_path
from carotid_tf.phantoms.pet import SAMPLE_TIMES_S, PetPhantom
from carotid_tf.phantoms.pet_scanner import FILTER_SHARE, ITERATIONS, SUBSETS

UNITS = "Bq/mL"
SIMULATED = "Simulated by carotid-tf; not a measurement."


def write_series(phantom: PetPhantom, path: Path) -> None:
    image = nibabel.Nifti1Image(np.rint(phantom.frames), phantom.affine)  # Whole numbers compress better.
    image.header.set_xyzt_units("mm", "sec")
    with atomic(path) as draft, igzip.IGzipFile(draft, "wb", 1, mtime=0) as stream:
        image.to_stream(stream)
    write_json(sidecar_path(path), _sidecar(phantom))


def write_truth(phantom: PetPhantom, path: Path) -> None:
    acquisition = phantom.acquisition
    columns = {
        "time": acquisition.start_s + acquisition.duration_s / 2,
        "duration": acquisition.duration_s,
        "whole_blood_radioactivity": phantom.truth["artery"],
        "grey_matter_radioactivity": phantom.truth["grey"],
    }
    write_columns(path, columns)


def write_samples(phantom: PetPhantom, path: Path) -> None:
    write_columns(path, {"time": SAMPLE_TIMES_S, "whole_blood_radioactivity": phantom.samples})
    sidecar = {
        "Description": SIMULATED,
        "WholeBloodAvail": True,
        "PlasmaAvail": False,
        "MetaboliteAvail": False,
        "DispersionCorrected": False,
        "time": {"Description": "When the sample was drawn, from TimeZero.", "Units": "s"},
        "whole_blood_radioactivity": {"Description": "The true activity, with noise.", "Units": UNITS},
    }
    write_json(sidecar_path(path), sidecar)


def _sidecar(phantom: PetPhantom) -> dict[str, Any]:
    acquisition = phantom.acquisition
    return {
        "Description": SIMULATED,
        "Manufacturer": "carotid-tf",
        "ManufacturersModelName": "phantom pet",
        "Units": UNITS,
        "TracerName": "FDG",
        "TracerRadionuclide": "F18",
        "InjectedRadioactivity": 185,
        "InjectedRadioactivityUnits": "MBq",
        "InjectedMass": "n/a",
        "InjectedMassUnits": "n/a",
        "SpecificRadioactivity": "n/a",
        "SpecificRadioactivityUnits": "n/a",
        "ModeOfAdministration": "bolus",
        "TimeZero": "12:00:00",
        "ScanStart": 0,
        "InjectionStart": 0,
        "FrameTimesStart": acquisition.start_s.tolist(),
        "FrameDuration": acquisition.duration_s.tolist(),
        "AcquisitionMode": "list mode",
        "ImageDecayCorrected": True,
        "ImageDecayCorrectionTime": 0,
        "AttenuationCorrection": "the head's outline at the start, filled with water",
        "ReconMethodName": "OP-OSEM",
        "ReconMethodParameterLabels": ["subsets", "iterations"],
        "ReconMethodParameterUnits": ["none", "none"],
        "ReconMethodParameterValues": [SUBSETS, ITERATIONS],
        "ReconFilterType": "Gaussian",
        "ReconFilterSize": round(FILTER_SHARE * acquisition.fwhm_mm, 2),
        "FWHM_mm": acquisition.fwhm_mm,
        "RodFWHM_mm": round(phantom.rod_fwhm_mm, 2),
        "T1ToPET_RAS_mm": phantom.t1_to_pet[0].tolist(),
        "T1ToFrames_RAS_mm": phantom.t1_to_pet.round(6).tolist(),
    }
