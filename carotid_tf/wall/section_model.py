"""Step 1: the 2D U-Net that contours cross-sections."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import keras
import numpy as np

from carotid_tf.engine.fit import Fit
from carotid_tf.engine.predictor import Predictor
from carotid_tf.engine.weights import load_weights
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Scan
from carotid_tf.measure.wall import Wall
from carotid_tf.networks.adversarial import Adversarial
from carotid_tf.networks.losses import dice_and_cross_entropy
from carotid_tf.networks.patch_discriminator import patch_discriminator
from carotid_tf.networks.res_unet import res_unet, work_per_pixel
from carotid_tf.recipes.wall import SectionLearner
from carotid_tf.vessel.sections import plane
from carotid_tf.wall.cohort import Annotated
from carotid_tf.wall.section_batches import SectionBatches, standardised

# Each section is also read upside down, back to front and both, and the answers are averaged.
MIRRORINGS = ((), (1,), (2,), (1, 2))


def section_fit(folder: Path, cohort: Sequence[Annotated], learner: SectionLearner, seed: int) -> Fit:
    """The training of the 2D network on a cohort's contoured sections."""
    batches = SectionBatches(cohort, learner, seed)
    return Fit(
        folder,
        partial(_adversarial if learner.adversarial_weight else _generator, learner),
        batches,
        None if learner.adversarial_weight else dice_and_cross_entropy,
        learner.training,
        seed,
        steps_per_pass=batches.steps_per_pass,
        work_per_step=learner.training.batch_size * learner.pixels**2 * work_per_pixel(learner.widths),
    )


class SectionModel:
    """The trained network, as the `Contourer` of `pseudo_labels`."""

    def __init__(self, learner: SectionLearner, weights: Path) -> None:
        self.learner = learner
        self.predict = Predictor(load_weights(_generator(learner), weights))

    def __call__(self, scan: Scan, cuts: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[Wall]:
        grids = [plane(*cut, self.learner.pixels, self.learner.pixel_mm) for cut in cuts]
        images = standardised(np.stack([resample(scan, grid).array for grid in grids]))
        fields = np.mean([np.flip(self.predict(np.flip(images, axes)), axes) for axes in MIRRORINGS], axis=0)
        return [
            Wall(pair[..., :1], pair[..., 1:], grid.affine) for pair, grid in zip(fields, grids, strict=True)
        ]


def _generator(learner: SectionLearner) -> keras.Model:
    return res_unet(learner.widths, learner.dropout, channels=1, classes=2)


def _adversarial(learner: SectionLearner) -> keras.Model:
    discriminator = patch_discriminator(channels=3)
    return Adversarial(_generator(learner), discriminator, dice_and_cross_entropy, learner.adversarial_weight)
