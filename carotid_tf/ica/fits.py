"""The kinds of network that a run trains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import keras
import numpy as np

from carotid_tf.engine.fit import Fit
from carotid_tf.engine.patch_fit import patch_fit
from carotid_tf.engine.patches import Patch
from carotid_tf.engine.predictor import Predictor
from carotid_tf.ica.heads import Head
from carotid_tf.ica.locator_patches import LocatorPatches
from carotid_tf.ica.pose_patches import PosePatches
from carotid_tf.ica.refiner_patches import RefinerPatches
from carotid_tf.ica.search import axial_slices
from carotid_tf.ica.slices import SliceBatches
from carotid_tf.ica.student_patches import StudentPatches
from carotid_tf.measure.overlap import iou
from carotid_tf.networks.losses import dice_loss
from carotid_tf.networks.pose_network import pose_network
from carotid_tf.networks.res_unet import res_unet, work_per_pixel
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import IcaRecipe

PATCHES: dict[str, Callable[..., Callable[[np.random.Generator], Patch]]] = {
    "locator": LocatorPatches,
    "pose": PosePatches,
    "student": StudentPatches,
    "refiner": RefinerPatches,
}
POSE_OUTLIER = 0.1  # In radians. Heads as they were scanned differ from each other by about this much.


def fold_fit(
    folder: Path,
    labels: Mapping[Head, np.ndarray],
    held_out: Sequence[str],
    recipe: IcaRecipe,
    seed: int,
    start_from: Path | None,
) -> Fit:
    """A 2.5D Res-UNet that learns from all heads but those held out, and stops early on these."""
    network, count = recipe.network, recipe.training.batch_size
    taught = {head: label for head, label in labels.items() if head.name not in held_out}
    batches = SliceBatches(
        list(taught), list(taught.values()), network.slice_size, count, recipe.pseudo_rgb, seed
    )
    checked = [
        (boxed_slices(head, recipe.pseudo_rgb), _boxed_targets(head, label))
        for head, label in labels.items()
        if head.name in held_out
    ]
    return Fit(
        folder,
        partial(res_unet, network.widths, network.dropout),
        batches,
        dice_loss,
        recipe.training,
        seed,
        steps_per_pass=batches.steps_per_pass,
        validate=partial(_validation_iou, *map(np.concatenate, zip(*checked, strict=True))),
        start_from=start_from,
        work_per_step=count * network.slice_size**2 * work_per_pixel(network.widths),
    )


def whole_head_fit(
    folder: Path,
    network: str,
    labels: Mapping[Head, np.ndarray],
    recipe: IcaRecipe,
    constants: IcaConstants,
    seed: int,
    start_from: Path | None,
) -> Fit:
    """One of the recipe's `whole_head_networks`, which learn from random patches."""
    learner = recipe.whole_head_networks[network]
    job = patch_fit(folder, PATCHES[network](labels, learner, constants), learner, seed, start_from)
    if network == "pose":
        return replace(
            job, build=partial(pose_network, learner.widths), loss=keras.losses.Huber(POSE_OUTLIER)
        )
    return job


def boxed_slices(head: Head, pseudo_rgb: bool) -> np.ndarray:
    """The window's part of each slice that has a box, in 8 bits."""
    return axial_slices(head.for_slices, pseudo_rgb)[head.boxes.any(axis=(0, 1))]


def predict_head(network: keras.Model, head: Head, pseudo_rgb: bool) -> np.ndarray:
    """Probabilities on the head's grid: 0 outside the window's boxed slices."""
    probabilities = np.zeros(head.grid.shape, np.float32)
    predicted = Predictor(network)(boxed_slices(head, pseudo_rgb) / np.float32(255))
    probabilities[head.window[:2]][..., head.boxes.any(axis=(0, 1))] = predicted[..., 0].transpose(1, 2, 0)
    return probabilities


def _boxed_targets(head: Head, labels: np.ndarray) -> np.ndarray:
    targets = np.where(head.known, labels > 0.5, -1).astype(np.int8)[head.window[:2]]
    return targets.transpose(2, 0, 1)[head.boxes.any(axis=(0, 1))]


def _validation_iou(slices: np.ndarray, targets: np.ndarray, network: keras.Model) -> float:
    predicted = Predictor(network)(slices / np.float32(255))[..., 0] > 0.5
    return float(iou(predicted & (targets >= 0), targets > 0))
