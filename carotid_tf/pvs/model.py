"""A finished run's network, ready to predict."""

from functools import partial
from typing import Any

import numpy as np

from carotid_tf.engine.examples import tubes
from carotid_tf.engine.model import Network, RunModel, Tiled
from carotid_tf.engine.predictor import Adapter, Predictor, unchanged
from carotid_tf.engine.run import Run
from carotid_tf.engine.tiling import Tiler, tiled
from carotid_tf.engine.weights import load_weights
from carotid_tf.networks.fine_unet import fine_unet
from carotid_tf.networks.sc_gan import generator
from carotid_tf.pvs.bias import bias_corrected
from carotid_tf.pvs.spaces import UNET, PvsFacts
from carotid_tf.recipes.constants import PvsConstants
from carotid_tf.recipes.pvs import PvsRecipe


class PvsModel(RunModel):
    def __init__(self, run: Run, adapt: Adapter = unchanged) -> None:
        super().__init__(run)
        recipe, weights = run.recipe(PvsRecipe), run.model / "network.npz"
        self.constants, self.facts = run.constants(PvsConstants), PvsFacts.of(run)
        if recipe.sc_gan:
            network, multiple = generator(recipe.widths, recipe.patch), recipe.patch
        else:
            network, multiple = fine_unet(recipe.widths, self.constants), recipe.multiple
        self.predictor = adapt(Predictor(load_weights(network, weights), multiple))
        self.networks = {UNET: Network(lambda: self.predictor, self._example_window)}

    def of_volume(self, volume: Any, xp: Any = np, tile: Tiler = tiled) -> Any:
        """Raw intensities [x, y, z] to probabilities [x, y, z, 1]. An export passes its `xp` and tiler."""
        image = bias_corrected(volume, self.constants, xp)[..., None]
        return tile(partial(self.predictor, xp=xp), image, (self.facts.window,) * 3, self.facts.overlap)

    def signatures(self) -> Tiled:
        return Tiled(self.of_volume, tubes())

    def _example_window(self) -> np.ndarray:
        side = self.facts.window
        return bias_corrected(tubes(), self.constants)[None, :side, :side, :side, None]
