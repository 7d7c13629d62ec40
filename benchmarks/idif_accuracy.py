"""The error of `idif` in the area under the curve, on PET simulated from real heads.

python benchmarks/idif_accuracy.py HEADS REFERENCES [OWN_MASKS]

Each NAME_T1w.nii.gz has a NAME_dseg.nii.gz in the other folders. The reference is the simulated artery.
OWN_MASKS must come from models that were not trained on those heads. They are cut where the reference ends
(its label 3), since the simulated artery goes on by a made-up path from there.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from carotid_tf.api.idif import idif
from carotid_tf.api.phantom_pet import phantom_pet
from carotid_tf.imaging.formats import scan_name
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.regions import bounding_region
from carotid_tf.pet.lumen import FWHM_PER_SIGMA
from carotid_tf.pet.series import open_series
from carotid_tf.vessel.sides import NOT_SCORED, SIDES

FWHMS_MM = (7, 6, 5, 4)
SHIFT_MM = TURN_DEGREES = 5
CURVES, SIDECAR = "sub-phantom_recording-idif_curves.tsv", "sub-phantom_recording-idif_blood.json"
COLUMNS = ("uncorrected", "STC", "true mask", "FWHM +10%", "own mask", "its volume")


def area(path, column):
    table = np.genfromtxt(path, names=True, delimiter="\t")
    return table[column] @ table["duration"]


def arteries(path):
    mask = read_labels(path)
    return mask.with_array(np.isin(mask.array, list(SIDES.values())))


def single_target_area(pet, mask, t1_to_pet, fwhm_mm):
    """For comparison: ten rounds of single-target correction (Sari et al. 2017), on the T1's grid."""
    series, mask = open_series(pet), mask.crop(bounding_region(mask.array, margin=20))
    observed = resample(
        Scan(series.mean().array, np.linalg.solve(t1_to_pet, series.grid.affine)), mask.grid
    ).array
    # The PET's voxels, and interpolating between them, add to the blur.
    sigma_mm = np.sqrt((fwhm_mm / FWHM_PER_SIGMA) ** 2 + series.grid.spacing_mm[0] ** 2 / 4)
    blur = partial(ndimage.gaussian_filter, sigma=sigma_mm / mask.grid.spacing_mm)
    inside = mask.array.astype(np.float32)
    outside, image = 1 - inside, observed
    recovery = inside * blur(inside) + outside * blur(outside)
    for _ in range(10):
        image = np.maximum(image, 0)
        image = (observed - outside * blur(inside * image) - inside * blur(outside * image)) / recovery
    return image[mask.array].mean() * series.duration_s.sum()


def errors_percent(t1, reference, own, fwhm_mm, seed, folder):
    pet = phantom_pet(folder, t1, reference, fwhm_mm, SHIFT_MM, TURN_DEGREES, seed)
    truth = area(folder / "sub-phantom_truth.tsv", "whole_blood_radioactivity")

    def ratio(mask, assumed_fwhm_mm):
        idif(pet, t1, assumed_fwhm_mm, folder, mask)
        return area(folder / CURVES, "corrected") / truth

    corrected = ratio(reference, fwhm_mm)
    found = json.loads((folder / SIDECAR).read_bytes())["T1ToPET_RAS_mm"]
    single_target = single_target_area(pet, arteries(reference), np.array(found), fwhm_mm)
    ratios = [area(folder / CURVES, "uncorrected") / truth, single_target / truth]
    ratios += [corrected, ratio(reference, 1.1 * fwhm_mm)]
    if own:
        mask, cut = read_labels(own), folder / "own.nii.gz"
        write_volume(mask.with_array(mask.array * (read_labels(reference).array != NOT_SCORED)), cut)
        ratios += [ratio(cut, fwhm_mm), arteries(cut).array.sum() / arteries(reference).array.sum()]
    return 100 * (np.array(ratios) - 1)


def show(name, values):
    print(f"{name:22}", *(f"{value:+12.1f}" for value in values), flush=True)


def main(heads, references, own_masks=None):
    print(f"{'error (%)':22}", *(f"{name:>12}" for name in COLUMNS))
    rows = []
    for number, t1 in enumerate(sorted(heads.glob("*_T1w.nii.gz"))):
        mask, fwhm_mm = f"{scan_name(t1)}_dseg.nii.gz", FWHMS_MM[number % len(FWHMS_MM)]
        own = own_masks and own_masks / mask
        with tempfile.TemporaryDirectory() as folder:
            rows.append(errors_percent(t1, references / mask, own, fwhm_mm, 100 + number, Path(folder)))
        show(f"{scan_name(t1)}, {fwhm_mm} mm", rows[-1])
    show("mean", np.mean(rows, axis=0))
    show("mean absolute", np.abs(rows).mean(axis=0))
    show("largest absolute", np.abs(rows).max(axis=0))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
