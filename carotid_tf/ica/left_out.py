"""Scoring each member on the heads that it never saw, and learning from that what Dice to expect."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, special

from carotid_tf.annotations.cohort import Case
from carotid_tf.engine.weights import Weights
from carotid_tf.errors import CarotidError
from carotid_tf.ica.arteries import find_carotids
from carotid_tf.ica.doubt import SIGNS
from carotid_tf.ica.masks import MASKS
from carotid_tf.ica.sighting import Finder
from carotid_tf.imaging.artefacts import ARTEFACTS
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.volume import Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.overlap import score_carotids
from carotid_tf.vessel.sides import SIDES

CLEAN = "none"
SEVERITIES = ((0.2, 0.6), (0.6, 1.0))  # Each artefact spoils each head twice: mildly, and badly.
FEWEST_HEADS = 8  # With fewer, a fit would describe those heads and not the model.
RIDGE = 0.01  # On standardised signs, which are correlated and come from few people.
OUTLIER_DICE = 0.05  # A larger error counts by its size, and not by its square.

Row = dict[str, Any]


def spoilt_versions(scan: Scan, rng: np.random.Generator) -> Iterator[tuple[str, Scan]]:
    """The scan as it is, and with each artefact."""
    yield CLEAN, scan
    for artefact, spoil in ARTEFACTS.items():
        for severities in SEVERITIES:
            yield artefact, spoil(scan, rng.uniform(*severities), rng)


def score_left_out(case: Case, member: Finder, rng: np.random.Generator, masks: Path) -> list[Row]:
    """A row for each artery found in each version of a head. The clean head's mask goes into `masks`."""
    truth, rows = MASKS.read(case.files["mask"]), []
    for artefact, scan in spoilt_versions(read_scan(case.files["image"]), rng):
        try:
            found = find_carotids(scan, member)
        except CarotidError:
            continue  # A refusal gives a user no figure that could be wrong.
        if artefact == CLEAN:
            write_volume(found.mask, masks / f"{case.name}_dseg.nii.gz")
        scores = score_carotids(found.mask, truth)
        for side, artery in found.arteries.items():
            if artery.signs is not None and SIDES[side] in truth.array:
                figures = zip(
                    ("dice", *SIGNS), (scores[side]["dice"], *artery.signs.mean(axis=0)), strict=True
                )
                heading = {"head": case.name, "artefact": artefact, "side": side}
                rows.append(heading | {name: round(float(value), 4) for name, value in figures})
    return rows


def fit_assessor(rows: Sequence[Mapping[str, Any]]) -> Weights | None:
    """The weights of a robust logistic regression of Dice on the signs, if there are enough heads."""
    if len({row["head"] for row in rows}) < FEWEST_HEADS:
        return None
    signs = np.array([[row[name] for name in SIGNS] for row in rows], float)
    dice = np.array([row["dice"] for row in rows], float)
    mean, spread = signs.mean(axis=0), signs.std(axis=0) + 1e-6

    def cost(values: np.ndarray) -> float:
        errors = special.expit((signs - mean) / spread @ values[1:] + values[0]) - dice
        return np.hypot(errors, OUTLIER_DICE).mean() + RIDGE * np.square(values[1:]).sum()

    bias, *slopes = optimize.minimize(cost, np.zeros(len(SIGNS) + 1)).x
    kernel = slopes / spread
    return {"head/kernel": kernel[:, None], "head/bias": np.array([bias - mean @ kernel])}
