"""The simulated studies that `idif` is scored on, kept in a folder so that they are made only once.

python benchmarks/idif_phantoms.py DATA CACHE
"""

import sys
from pathlib import Path

from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.phantoms.pet import SEVENTEEN_FRAMES_S, Acquisition, simulate_pet
from carotid_tf.phantoms.pet_files import write_samples, write_series, write_truth
from carotid_tf.vessel.sides import NOT_SCORED

FIRST_SEED = 500
# FWHM, motion and axial field of view in mm. None of these heads was used to choose a setting.
HEADS = {
    "fnndsc_adi": (4, 0, 180),
    "ds011_05": (5, 2, 160),
    "vsseg_001": (6, 0, 180),
    "ds011_06": (7, 4, 160),
    "seek_test": (4, 6, 180),
    "ds011_08": (5, 0, 160),
    "fnndsc_sag3y": (6, 3, 180),
    "ds011_09": (7, 0, 160),
    "ds011_10": (4, 0, 160),
    "ds011_11": (5, 5, 180),
    "ds011_13": (6, 4, 160),
    "ds011_14": (7, 0, 180),
}


def t1_of(data, name):
    return data / "heads" / f"{name}_T1w.nii.gz"


def reference_of(data, name):
    return read_labels(data / "reference" / f"{name}_dseg.nii.gz")


def scored_part(mask, reference):
    """The simulated artery goes on by a made-up path from where the reference ends, so masks end there."""
    return mask.with_array(mask.array * (reference.array != NOT_SCORED))


def simulate(data, cache, name, settings, seed):
    """The PET's path. `NAME_truth.tsv` and `NAME_samples.tsv` lie beside it."""
    pet = cache / f"{name}_pet.nii.gz"
    if not pet.exists():
        fwhm_mm, motion_mm, axial_fov_mm = settings
        acquisition = Acquisition(fwhm_mm, 5, 5, 0, motion_mm, axial_fov_mm, 2.4, SEVENTEEN_FRAMES_S)
        reference = reference_of(data, name)
        phantom = simulate_pet(
            read_scan(t1_of(data, name)), scored_part(reference, reference), acquisition, seed
        )
        write_truth(phantom, cache / f"{name}_truth.tsv")
        write_samples(phantom, cache / f"{name}_samples.tsv")
        write_series(phantom, pet)
    return pet


def studies(data, cache):
    for seed, (name, settings) in enumerate(HEADS.items(), FIRST_SEED):
        yield name, simulate(data, cache, name, settings, seed)


if __name__ == "__main__":
    for _, path in studies(*map(Path, sys.argv[1:])):
        print(path, flush=True)
