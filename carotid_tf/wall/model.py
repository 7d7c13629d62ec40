"""Step 3: the 3D networks of a run, ready to predict."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.engine.predictor import Adapter, Predictor, light_predictor, unchanged
from carotid_tf.engine.run import Run
from carotid_tf.engine.tiling import Tiler, tiled
from carotid_tf.engine.weights import load_weights
from carotid_tf.imaging.intensity import eight_bits, grey_range
from carotid_tf.networks.nn_unet import finest_output, nn_unet
from carotid_tf.recipes.constants import WallConstants
from carotid_tf.recipes.training import pooling_factor
from carotid_tf.recipes.wall import VolumeLearner, WallRecipe

CLASSES = ("background", "lumen", "wall")
MIRRORINGS = [axes for count in range(4) for axes in combinations((1, 2, 3), count)]


class WallModel:
    """The ensemble of a run's folds or, given `weights`, of those."""

    def __init__(self, run: Run, weights: Sequence[Path] = (), adapt: Adapter = unchanged) -> None:
        recipe = run.recipe(WallRecipe)
        self.learner, self.spacing_mm = recipe.volume, recipe.volume.spacing_mm
        self.constants = run.constants(WallConstants)
        files = weights or [run.model / f"fold_{index}.npz" for index in range(recipe.folds)]
        self.members = [adapt(_member(self.learner, file)) for file in files]

    def probabilities(self, volumes: np.ndarray) -> np.ndarray:
        """`of_volume` for a batch."""
        return np.stack([self.of_volume(volume) for volume in volumes])

    def of_volume(self, volume: Any, xp: Any = np, tile: Tiler = tiled) -> Any:
        """Raw intensities [x, y, z] at `spacing_mm` to probabilities [x, y, z, CLASSES].

        An exported graph passes `keras.ops` and its own way to tile.
        """
        image, constants = self._scaled(volume, xp), self.constants
        if self.learner.network == "nnunet":
            logits = tile(partial(self._mirrored, xp=xp), image, self.learner.patch, constants.nnunet_overlap)
            odds = xp.exp(logits - xp.max(logits, axis=-1, keepdims=True))
            return odds / xp.sum(odds, axis=-1, keepdims=True)
        fields = tile(partial(self._mean, xp=xp), image, constants.light_window, constants.light_overlap)
        inner, outer = fields[..., 0], xp.maximum(fields[..., 0], fields[..., 1])
        return xp.stack([1 - outer, inner, outer - inner], axis=-1)

    def _scaled(self, volume: Any, xp: Any) -> Any:
        image = eight_bits(volume, *grey_range(volume, xp), xp)[..., None] / 255
        return (
            (image - xp.mean(image)) / (xp.std(image) + 1e-8) if self.learner.network == "nnunet" else image
        )

    def _mirrored(self, images: Any, xp: Any) -> Any:
        views = (_flip(self._mean(_flip(images, axes), xp), axes) for axes in MIRRORINGS)
        return sum(views) / len(MIRRORINGS)

    def _mean(self, images: Any, xp: Any) -> Any:
        return sum(member(images, xp) for member in self.members) / len(self.members)


def _flip(batch: Any, axes: tuple[int, ...]) -> Any:
    return batch[tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(4))]


def _member(learner: VolumeLearner, weights: Path) -> Predictor:
    if learner.network == "light":
        return light_predictor(learner.widths, weights, classes=2)
    network = load_weights(nn_unet(learner.widths, len(CLASSES)), weights)
    return Predictor(finest_output(network), pooling_factor(learner.widths))
