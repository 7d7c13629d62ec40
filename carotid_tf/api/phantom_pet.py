"""A simulated dynamic PET, to try `idif` where the answer is known."""

from pathlib import Path

import nibabel
import numpy as np
from isal import igzip

from carotid_tf.api.idif import arteries_of
from carotid_tf.errors import CarotidError, Problems, naming
from carotid_tf.files import atomic, write_json
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.mask_files import read_carotids
from carotid_tf.outputs.sidecars import sidecar_path
from carotid_tf.pet.blood import write_columns
from carotid_tf.pet.lumen import check_fwhm
from carotid_tf.phantoms.head import simulate_head
from carotid_tf.phantoms.pet import PetPhantom, simulate_pet

LARGEST_MISALIGNMENT = 30


def phantom_pet(
    out: str | Path,
    t1: str | Path | None = None,
    mask: str | Path | None = None,
    fwhm_mm: float = 5,
    shift_mm: float = 3,
    turn_degrees: float = 3,
    seed: int = 0,
) -> Path:
    """Write `sub-phantom_pet.nii.gz` with its sidecar, and the true curve as `sub-phantom_truth.tsv`.

    Without `t1` the head is synthetic, and is written as `sub-phantom_T1w.nii.gz`. Without `mask` the
    arteries are the synthetic head's or the bundled model's, and are written as `sub-phantom_dseg.nii.gz`.
    The head moves by `shift_mm` and `turn_degrees`, in directions that `seed` picks. Returns the PET's path.
    """
    problems = Problems()
    with problems.gather():
        check_fwhm(fwhm_mm)
    with problems.gather():
        if not (abs(shift_mm) <= LARGEST_MISALIGNMENT and abs(turn_degrees) <= LARGEST_MISALIGNMENT):
            raise CarotidError(f"the shift and the turn may be at most {LARGEST_MISALIGNMENT} mm and degrees")
    with problems.gather():
        if mask and not t1:
            raise CarotidError(f"{mask}: a mask needs the T1 that it was made from")
        head = read_scan(Path(t1)) if t1 else None
    with problems.gather():
        arteries = read_carotids(Path(mask)) if mask else None
    problems.raise_any()
    if head is None:
        synthetic = simulate_head(seed)
        head, arteries = synthetic.scan, synthetic.truth
        write_volume(head, Path(out) / "sub-phantom_T1w.nii.gz")
    with naming(mask or t1 or out):
        arteries = arteries_of(head, arteries)
        phantom = simulate_pet(head, arteries, fwhm_mm, shift_mm, turn_degrees, seed)
    if not mask:
        write_volume(arteries, Path(out) / "sub-phantom_dseg.nii.gz")
    pet = Path(out) / "sub-phantom_pet.nii.gz"
    _write_series(phantom, fwhm_mm, pet)
    middle_s = phantom.start_s + phantom.duration_s / 2
    truth = {"time": middle_s, "duration": phantom.duration_s, "whole_blood_radioactivity": phantom.arterial}
    write_columns(pet.with_name("sub-phantom_truth.tsv"), truth)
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
