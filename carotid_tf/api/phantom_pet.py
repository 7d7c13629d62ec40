"""A simulated dynamic PET, to try `idif` where the answer is known."""

import re
from pathlib import Path

from carotid_tf.api.idif_inputs import arteries_of
from carotid_tf.errors import CarotidError, Problems, naming
from carotid_tf.files import write_json
from carotid_tf.ica.masks import MASKS
from carotid_tf.imaging.bids import DESCRIPTION
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.outputs.derivative import BIDS_VERSION
from carotid_tf.outputs.ledger import publishing
from carotid_tf.pet.lumen import as_fwhm
from carotid_tf.phantoms.head import simulate_head
from carotid_tf.phantoms.pet import Acquisition, PetPhantom, simulate_pet
from carotid_tf.phantoms.pet_files import write_samples, write_series, write_truth

NAME = "sub-phantom"
RANGES = {
    "shift_mm": (-30, 30),
    "turn_degrees": (-30, 30),
    "pitch_degrees": (-45, 45),
    "motion_mm": (0, 20),
    "axial_fov_mm": (50, 300),
}


def phantom_pet(
    out: str | Path,
    t1: str | Path | None = None,
    mask: str | Path | None = None,
    fwhm_mm: float = 5,
    shift_mm: float = 3,
    turn_degrees: float = 3,
    seed: int = 0,
    pitch_degrees: float = 0,
    motion_mm: float = 0,
    axial_fov_mm: float = 180,
    participant: str | None = None,
) -> Path:
    """Write `sub-phantom_pet.nii.gz` with its sidecar, the true curve and three blood samples.

    Without `t1` the head is synthetic, and is written as `sub-phantom_T1w.nii.gz`. Without `mask` the
    arteries are the synthetic head's or the bundled model's, and are written as `sub-phantom_dseg.nii.gz`.
    The head lies `shift_mm` and `turn_degrees` off, in directions that `seed` picks, and moves `motion_mm`
    during the scan. With `participant`, `out` is a BIDS dataset that gains one. Returns the PET's path.
    """
    acquisition = Acquisition(fwhm_mm, shift_mm, turn_degrees, pitch_degrees, motion_mm, axial_fov_mm)
    problems = Problems()
    with problems.gather():
        as_fwhm(fwhm_mm)
    for name, (least, most) in RANGES.items():
        if not least <= (value := getattr(acquisition, name)) <= most:
            problems.messages.append(f"{name} must be at least {least} and at most {most}, not {value:g}")
    if participant is not None and not re.fullmatch("[0-9A-Za-z]+", participant):
        problems.messages.append(f"the participant may hold only letters and digits, not {participant!r}")
    with problems.gather():
        if mask and not t1:
            raise CarotidError(f"{mask}: a mask needs the T1 that it was made from")
        head = read_scan(Path(t1)) if t1 else None
    with problems.gather():
        arteries = MASKS.read(Path(mask)) if mask else None
    problems.raise_any()
    if head is None:
        synthetic = simulate_head(seed)
        head, arteries = synthetic.scan, synthetic.truth
    with naming(mask or t1 or out):
        arteries = arteries_of(head, arteries)
        phantom = simulate_pet(head, arteries, acquisition, seed)
    with publishing(Path(out), "phantom_pet") as drafts:
        if participant:
            return out / write_participant(phantom, head, arteries, f"sub-{participant}", drafts)
        if not t1:
            write_volume(head, drafts / f"{NAME}_T1w.nii.gz")
        if not mask:
            write_volume(arteries, drafts / f"{NAME}_dseg.nii.gz")
        write_series(phantom, drafts / f"{NAME}_pet.nii.gz")
        write_truth(phantom, drafts / f"{NAME}_truth.tsv")
        write_samples(phantom, drafts / f"{NAME}_samples.tsv")
    return Path(out, f"{NAME}_pet.nii.gz")


def write_participant(phantom: PetPhantom, head: Scan, arteries: LabelMap, name: str, root: Path) -> Path:
    """Lay a study out as BIDS, and return the PET's path from the root. What is true is no raw data."""
    pet = Path(name, "pet", f"{name}_pet.nii.gz")
    description = {"Name": "Simulated FDG PET", "BIDSVersion": BIDS_VERSION, "DatasetType": "raw"}
    write_json(root / DESCRIPTION, description)
    write_volume(head, root / name / "anat" / f"{name}_T1w.nii.gz")
    write_series(phantom, root / pet)
    write_samples(phantom, root / pet.with_name(f"{name}_recording-manual_blood.tsv"))
    write_volume(arteries, root / "sourcedata" / f"{name}_dseg.nii.gz")
    write_truth(phantom, root / "sourcedata" / f"{name}_truth.tsv")
    return pet
