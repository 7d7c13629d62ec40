"""The errors of `idif`, and how often it warns of them, on PET reconstructed from real heads.

python benchmarks/idif_accuracy.py DATA CACHE [OWN_MASKS] [--own-only]

The phantoms of idif_phantoms.py are kept in CACHE. OWN_MASKS holds a NAME_dseg.nii.gz for each head, from a
model that was not trained on it. --own-only prints only the rows that depend on those. Each study is aligned
once, and then takes the command's own steps for every row.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from idif_phantoms import reference_of, scored_part, studies, t1_of
from nibabel.affines import from_matvec
from scipy import ndimage

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.measure.regions import bounding_region, labelled_points_mm
from carotid_tf.pet.alignment import align_study
from carotid_tf.pet.checks import warnings_of
from carotid_tf.pet.findings import examine
from carotid_tf.pet.lumen import FWHM_RANGE_MM, as_fwhm
from carotid_tf.pet.samples import read_samples
from carotid_tf.pet.series import open_series

COLUMNS = ("area", "first 90 s", "last half hour", "grey-matter Ki")
SPOILT_PERCENT, RIGHT_PERCENT = 15, 5
MOST_STEPS = 6
PATLAK_FROM_S = 1200


class Outcome(NamedTuple):
    errors: np.ndarray  # In %, by column. NaN if the study was refused.
    warned: bool
    covered: float = np.nan  # The share of frames within two uncertainties of the truth.

    @property
    def is_spoilt(self):
        return not abs(self.errors[0]) <= SPOILT_PERCENT


def figures(curve, truth):
    duration_s, middle_s = truth["duration"], truth["time"]
    areas = [curve[part] @ duration_s[part] for part in (middle_s > 0, middle_s < 90, middle_s > 1800)]
    so_far = np.cumsum(curve * duration_s) - curve * duration_s / 2
    late = middle_s > PATLAK_FROM_S
    ki = np.polyfit(so_far[late] / curve[late], truth["grey_matter_radioactivity"][late] / curve[late], 1)[0]
    return np.array([*areas, ki])


def resized(mask, factor):
    """With this many times the volume."""
    blurred = ndimage.gaussian_filter((mask.array > 0).astype(float), 1 / mask.grid.spacing_mm)
    level = np.sort(blurred, axis=None)[-round(factor * np.count_nonzero(mask.array))]
    return mask.with_array(ndimage.grey_dilation(mask.array, 7) * (blurred >= level))


class Trial:
    def __init__(self, data, name, pet):
        self.reference = reference_of(data, name)
        self.mask = self.cut(self.reference)
        stored = open_series(pet)
        self.metadata, self.fwhm_mm = stored.metadata, stored.metadata.fields["RodFWHM_mm"]
        self.study = align_study(stored, read_scan(t1_of(data, name)), labelled_points_mm(self.mask), False)
        self.truth = np.genfromtxt(pet.with_name(f"{name}_truth.tsv"), names=True)
        self.samples = read_samples(pet.with_name(f"{name}_samples.tsv"), self.metadata.units)

    def cut(self, mask):
        mask = scored_part(mask, self.reference)
        return mask.crop(bounding_region(mask.array, margin=5))

    def run(self, mask, fwhm_mm, samples=None, shift_mm=0, metadata=None):
        study = replace(self.study, t1_to_pet=from_matvec(np.eye(3), [shift_mm, 0, 0]) @ self.study.t1_to_pet)
        try:
            found = examine(metadata or self.metadata, study, mask, fwhm_mm and as_fwhm(fwhm_mm), samples)
        except CarotidError:
            return Outcome(np.full(len(COLUMNS), np.nan), True)
        true, blood = self.truth["whole_blood_radioactivity"], found.blood
        errors = 100 * (figures(blood.whole_blood, self.truth) / figures(true, self.truth) - 1)
        covered = np.abs(blood.whole_blood - true) < 2 * blood.uncertainty
        return Outcome(errors, bool(warnings_of(found)), covered[true > 1].mean())

    def without_reconstruction(self):
        fields = self.metadata.fields | {"ReconMethodName": "unknown"}
        return self.run(self.mask, self.fwhm_mm, metadata=replace(self.metadata, fields=fields))

    def spoil(self, number):
        """One kind of fault, made worse in steps until the area is spoilt."""
        kinds = {
            "FWHM too low": lambda step: self.run(self.mask, self.fwhm_mm * 0.87**step),
            "FWHM too high": lambda step: self.run(
                self.mask, min(self.fwhm_mm * 1.15**step, FWHM_RANGE_MM[1])
            ),
            "mask too wide": lambda step: self.run(resized(self.mask, 1.3**step), self.fwhm_mm),
            "mask too thin": lambda step: self.run(resized(self.mask, 0.77**step), self.fwhm_mm),
            "misaligned": lambda step: self.run(self.mask, self.fwhm_mm, shift_mm=4 + 4 * step),
        }
        kind, run = list(kinds.items())[number % len(kinds)]
        for step in range(1, MOST_STEPS + 1):
            yield kind, (outcome := run(step))
            if outcome.is_spoilt:
                return


def show_share(title, outcomes):
    print(f"{title}: {sum(outcome.warned for outcome in outcomes)} of {len(outcomes)} warned or refused")


def summarise(rows, spoilt):
    print(
        f"\n| mean absolute error, and mean (%) | {' | '.join(COLUMNS)} | frames within 2 SD (%) | refused |"
    )
    for title, outcomes in rows.items():
        errors = np.array([outcome.errors for outcome in outcomes])
        cells = [f"{np.nanmean(np.abs(column)):.1f} ({np.nanmean(column):+.1f})" for column in errors.T]
        covered = 100 * np.nanmean([outcome.covered for outcome in outcomes])
        print(f"| {title} | {' | '.join(cells)} | {covered:.0f} | {np.isnan(errors[:, 0]).sum()} |")
    for kind, outcomes in {**spoilt, "spoilt on purpose": list(chain(*spoilt.values()))}.items():
        show_share(f"{kind}, over {SPOILT_PERCENT}% off", [one for one in outcomes if one.is_spoilt])
    show_share(
        f"own masks, over {SPOILT_PERCENT}% off", [one for one in rows.get("own mask", []) if one.is_spoilt]
    )
    every = chain(*rows.values(), *spoilt.values())
    show_share(f"under {RIGHT_PERCENT}% off", [one for one in every if abs(one.errors[0]) < RIGHT_PERCENT])


def main(data, cache, own_masks=None, own_only=False):
    rows, spoilt = defaultdict(list), defaultdict(list)
    for number, (name, pet) in enumerate(studies(data, cache)):
        trial, outcomes = Trial(data, name, pet), []
        if not own_only:
            outcomes += [
                ("true mask", trial.run(trial.mask, trial.fwhm_mm)),
                ("true mask, no FWHM", trial.run(trial.mask, None)),
                ("true mask, OSEM not stated", trial.without_reconstruction()),
            ]
        if own_masks:
            own = trial.cut(read_labels(own_masks / f"{name}_dseg.nii.gz"))
            volume = np.count_nonzero(own.array) / np.count_nonzero(trial.mask.array)
            print(f"{name}: the own mask has {volume:.2f} times the true volume")
            outcomes += [
                ("own mask", trial.run(own, trial.fwhm_mm)),
                ("own mask, no FWHM, three samples", trial.run(own, None, trial.samples)),
            ]
        for table, found in ((rows, outcomes), (spoilt, [] if own_only else trial.spoil(number))):
            for title, outcome in found:
                table[title].append(outcome)
                print(f"{name}, {title}:", outcome.errors.round(1), "warned" * outcome.warned, flush=True)
    summarise(rows, spoilt)


if __name__ == "__main__":
    main(*(Path(word) for word in sys.argv[1:] if word != "--own-only"), own_only="--own-only" in sys.argv)
