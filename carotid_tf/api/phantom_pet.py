"""A simulated dynamic PET, to try `idif` where the answer is known."""

from pathlib import Path

from carotid_tf.api.idif import arteries_of
from carotid_tf.errors import CarotidError, Problems, naming
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.mask_files import read_carotids
from carotid_tf.outputs.ledger import publishing
from carotid_tf.pet.lumen import check_fwhm
from carotid_tf.phantoms.head import simulate_head
from carotid_tf.phantoms.pet import simulate_pet
from carotid_tf.phantoms.write import write_pet

LARGEST_MISALIGNMENT = 30
NAME = "sub-phantom"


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
    with naming(mask or t1 or out):
        arteries = arteries_of(head, arteries)
        phantom = simulate_pet(head, arteries, fwhm_mm, shift_mm, turn_degrees, seed)
    with publishing(Path(out), "phantom_pet") as drafts:
        if not t1:
            write_volume(head, drafts / f"{NAME}_T1w.nii.gz")
        if not mask:
            write_volume(arteries, drafts / f"{NAME}_dseg.nii.gz")
        pet = write_pet(phantom, fwhm_mm, NAME, drafts)
    return Path(out, pet.name)
