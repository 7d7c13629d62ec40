"""A finished run's network, ready to predict."""

from functools import partial
from typing import Any

import numpy as np

from carotid_tf.engine.predictor import Adapter, Predictor, unchanged
from carotid_tf.engine.run import Run
from carotid_tf.engine.tiling import Tiler, tiled
from carotid_tf.engine.weights import load_weights
from carotid_tf.measure.regions import bounding_region
from carotid_tf.networks.fine_unet import fine_unet
from carotid_tf.networks.sc_gan import generator
from carotid_tf.pvs.bias import bias_corrected
from carotid_tf.recipes.constants import PvsConstants
from carotid_tf.recipes.pvs import PvsRecipe


class PvsModel:
    """It takes raw intensities, in RAS order at `spacing_mm`."""

    def __init__(self, run: Run, adapt: Adapter = unchanged) -> None:
        recipe, weights = run.recipe(PvsRecipe), run.model / "network.npz"
        self.spacing_mm, self.constants = recipe.spacing_mm, run.constants(PvsConstants)
        if recipe.sc_gan:
            network, multiple = generator(recipe.widths, recipe.patch), recipe.patch
            self.window, self.overlap = recipe.patch, self.constants.sc_gan_overlap
        else:
            network, multiple = fine_unet(recipe.widths, self.constants), recipe.multiple
            self.window, self.overlap = self.constants.fine_window, self.constants.fine_overlap
        self.predictor = adapt(Predictor(load_weights(network, weights), multiple))

    def of_volume(self, volume: Any, xp: Any = np, tile: Tiler = tiled) -> Any:
        """The probabilities [x, y, z, 1] of every voxel. An export passes `keras.ops` and its tiler."""
        image = bias_corrected(volume, self.constants, xp)[..., None]
        return tile(partial(self.predictor, xp=xp), image, (self.window,) * 3, self.overlap)

    def __call__(self, head: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The probabilities in and around the `wanted` voxels, in bounded memory."""
        region = bounding_region(wanted, self.constants.context_voxels)
        image, found = (
            bias_corrected(head, self.constants)[region][..., None],
            np.zeros(head.shape, np.float32),
        )
        found[region] = tiled(self.predictor, image, (self.window,) * 3, self.overlap, wanted[region])[..., 0]
        return found
