"""Step 3: the 3D networks of a run, ready to predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.engine.examples import tubes
from carotid_tf.engine.model import Network, RunModel, Tiled
from carotid_tf.engine.predictor import Adapter, Predictor, light_predictor, unchanged
from carotid_tf.engine.run import Run
from carotid_tf.engine.tiling import Tiler, tiled
from carotid_tf.engine.weights import load_weights
from carotid_tf.imaging.intensity import to_bytes
from carotid_tf.networks.nn_unet import finest_output, nn_unet
from carotid_tf.recipes.constants import WallConstants
from carotid_tf.recipes.training import pooling_factor
from carotid_tf.recipes.wall import VolumeLearner, WallRecipe
from carotid_tf.wall.predict import ENSEMBLE, WallFacts, class_probabilities

CLASSES = ("background", "lumen", "wall")
MIRRORINGS = [axes for count in range(4) for axes in combinations((1, 2, 3), count)]


class WallModel(RunModel):
    """The ensemble of a run's folds or, given `weights`, of those."""

    def __init__(self, run: Run, weights: Sequence[Path] = (), adapt: Adapter = unchanged) -> None:
        super().__init__(run)
        recipe = run.recipe(WallRecipe)
        self.constants, self.facts = run.constants(WallConstants), WallFacts.of(run)
        files = weights or [run.model / f"fold_{index}.npz" for index in range(recipe.folds)]
        members = [adapt(_member(recipe.volume, file)) for file in files]
        self.ensemble = _Ensemble(members, MIRRORINGS if recipe.volume.network == "nnunet" else [()])
        self.networks = {ENSEMBLE: Network(lambda: self.ensemble, _example_window, output_name="outputs")}

    def of_volume(self, volume: Any, xp: Any = np, tile: Tiler = tiled) -> Any:
        """Raw intensities [x, y, z] to probabilities [x, y, z, CLASSES]. An export passes `xp` and `tile`."""
        return class_probabilities(volume, partial(self.ensemble, xp=xp), self, xp, tile)

    def signatures(self) -> Tiled:
        return Tiled(self.of_volume, tubes())


@dataclass(frozen=True)
class _Ensemble:
    """The mean output of the members, over each mirroring of a batch of windows."""

    members: Sequence[Predictor]
    mirrorings: Sequence[tuple[int, ...]]

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        return self.members[0].input_shape

    def __call__(self, batch: Any, xp: Any = np) -> Any:
        views = (_flip(self._mean(_flip(batch, axes), xp), axes) for axes in self.mirrorings)
        return sum(views) / len(self.mirrorings)

    def _mean(self, batch: Any, xp: Any) -> Any:
        return sum(member(batch, xp) for member in self.members) / len(self.members)


def _example_window() -> np.ndarray:
    return to_bytes(tubes())[None, ..., None] / np.float32(255)


def _flip(batch: Any, axes: tuple[int, ...]) -> Any:
    return batch[tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(4))]


def _member(learner: VolumeLearner, weights: Path) -> Predictor:
    if learner.network == "light":
        return light_predictor(learner.widths, weights, classes=2)
    network = load_weights(nn_unet(learner.widths, len(CLASSES)), weights)
    return Predictor(finest_output(network), pooling_factor(learner.widths))
