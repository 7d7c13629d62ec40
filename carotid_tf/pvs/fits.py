"""The one network that a run trains, whether on the filter's labels or on curated ones."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import keras

from carotid_tf.engine.fit import Fit
from carotid_tf.engine.patches import random_batch
from carotid_tf.networks.adversarial import Adversarial
from carotid_tf.networks.fine_unet import fine_unet
from carotid_tf.networks.focal import focal_loss
from carotid_tf.networks.losses import dice_loss
from carotid_tf.networks.sc_gan import discriminator, generator
from carotid_tf.pvs.examples import PvsPatches
from carotid_tf.recipes.constants import PvsConstants
from carotid_tf.recipes.pvs import Loss, PvsRecipe


def spaces_fit(
    folder: Path,
    examples: Sequence[Path],
    recipe: PvsRecipe,
    constants: PvsConstants,
    start_from: Path | None,
) -> Fit:
    count = recipe.training.batch_size
    return Fit(
        folder,
        partial(_network, recipe, constants),
        partial(random_batch, PvsPatches(examples, recipe.patch, recipe.restyling), count, recipe.seed),
        None if recipe.sc_gan else partial(_mask_loss, recipe.loss),
        recipe.training,
        recipe.seed,
        steps_per_pass=-(-len(examples) // count),
        start_from=start_from,
    )


def _network(recipe: PvsRecipe, constants: PvsConstants) -> keras.Model:
    if not (gan := recipe.sc_gan):
        return fine_unet(recipe.widths, constants)
    return Adversarial(
        generator(recipe.widths, recipe.patch),
        discriminator(gan.discriminator_widths),
        partial(_mask_loss, recipe.loss),
        gan.adversarial_weight,
        gan.feature_weight,
    )


def _mask_loss(loss: Loss, targets: Any, probabilities: Any) -> Any:
    focal = focal_loss(targets, probabilities, loss.focal_gamma)
    return focal + loss.dice_weight * dice_loss(targets, probabilities)
