"""The paper's experiment in small: pre-trained against from scratch, by size of training set and seed.

python benchmarks/pvs_experiment.py DATA WORK, after pvs_accuracy.py has filled WORK. A second run resumes.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
from pvs_accuracy import make_phantoms

from carotid_tf.annotations.cohort import read_cohort
from carotid_tf.engine.fit import fit
from carotid_tf.engine.predictor import Predictor
from carotid_tf.engine.weights import load_weights
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.measure.overlap import dice
from carotid_tf.measure.regions import bounding_region
from carotid_tf.networks.fine_unet import fine_unet
from carotid_tf.pvs.bias import bias_corrected
from carotid_tf.pvs.cohort import FINETUNED_ON
from carotid_tf.pvs.fits import spaces_fit
from carotid_tf.pvs.prepare import prepare
from carotid_tf.recipes.constants import PvsConstants
from carotid_tf.recipes.pvs import PvsRecipe

SIZES, SEEDS = (1, 3, 8), (0, 1, 2)
CONSTANTS = PvsConstants.current()
SHORTENED = ("training.epochs=1", "training.steps_per_epoch=300")


def unseen_head(folder: Path, row: dict[str, str]) -> list[np.ndarray]:
    """The network's input, the mask and the truth. The phantoms are on the network's grid already."""
    mask, truth = (read_labels(folder / row[column]).array > 0 for column in ("mask", "labels"))
    region = bounding_region(mask | truth, 4)
    return [
        array[region]
        for array in (bias_corrected(read_scan(folder / row["image"]).array, CONSTANTS), mask, truth)
    ]


def mean_f1(predictor: Predictor, weights: Path, heads: list[list[np.ndarray]]) -> float:
    load_weights(predictor.network, weights)
    scores = [
        dice((predictor(image[None, ..., None])[0, ..., 0] > CONSTANTS.mask_level) & mask, truth)
        for image, mask, truth in heads
    ]
    return float(np.mean(scores))


def main(data: Path, work: Path) -> None:
    heads = [unseen_head(work / "phantoms", row) for row in make_phantoms(data, work)]
    folder, fast = work / "experiment", PvsRecipe.load("fast")
    cases = read_cohort(work / "phantoms" / "train.csv", FINETUNED_ON)
    for case in cases:
        prepare(fast, CONSTANTS, folder / "examples", None, case)
    predictor = Predictor(fine_unet(fast.widths, CONSTANTS), fast.multiple)
    starts = {"scratch": None, "pretrained": work / "pretrained" / "model" / "network.npz"}
    print(f"not fine-tuned: voxel F1 {mean_f1(predictor, starts['pretrained'], heads):.3f}", flush=True)
    for size, start in product(SIZES, starts):
        scores = []
        for seed in SEEDS:
            chosen = np.random.default_rng(seed).permutation(len(cases))[:size]
            examples = [folder / "examples" / cases[index].name for index in chosen]
            recipe = PvsRecipe.load("fast", [*SHORTENED, f"seed={seed}"])
            job = spaces_fit(folder / f"{start}_{size}_{seed}", examples, recipe, CONSTANTS, starts[start])
            if not job.weights.exists():
                fit(job)
            scores.append(mean_f1(predictor, job.weights, heads))
        spread = f"{np.mean(scores):.3f} +- {np.std(scores, ddof=1):.3f}"
        print(f"{size} heads, {start}: voxel F1 {spread}, by seed {np.round(scores, 3)}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
