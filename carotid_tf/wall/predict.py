"""From raw intensities to the probabilities of lumen and wall, wherever the networks run.

`xp` is NumPy or `keras.ops`, so that the exported graph runs this same code.
"""

from collections.abc import Callable
from typing import Any, Literal, Protocol, Self

import numpy as np
from pydantic import PositiveInt

from carotid_tf.engine.model import Facts, Model
from carotid_tf.engine.run import Run
from carotid_tf.engine.tiling import Tiler, tiled
from carotid_tf.imaging.intensity import eight_bits, grey_range
from carotid_tf.recipes.constants import WallConstants
from carotid_tf.recipes.wall import WallRecipe

ENSEMBLE = "ensemble"  # The model's one network.


class WallFacts(Facts):
    architecture: Literal["light", "nnunet"]
    patch: tuple[PositiveInt, PositiveInt, PositiveInt]  # What it was trained on, in voxels.

    @classmethod
    def of(cls, run: Run) -> Self:
        learner = run.recipe(WallRecipe).volume
        return cls(spacing_mm=learner.spacing_mm, architecture=learner.network, patch=learner.patch)


class WallHandle(Model, Protocol):
    @property
    def constants(self) -> WallConstants: ...

    @property
    def facts(self) -> WallFacts: ...


def class_probabilities(
    volume: Any, ensemble: Callable[[Any], Any], model: WallHandle, xp: Any = np, tile: Tiler = tiled
) -> Any:
    """Raw intensities [x, y, z] at the model's spacing to [x, y, z, 3]: background, lumen and wall."""
    constants = model.constants
    image = eight_bits(volume, *grey_range(volume, xp), xp)[..., None] / 255
    if model.facts.architecture == "nnunet":
        standardised = (image - xp.mean(image)) / (xp.std(image) + 1e-8)
        logits = tile(ensemble, standardised, model.facts.patch, constants.nnunet_overlap)
        odds = xp.exp(logits - xp.max(logits, axis=-1, keepdims=True))
        return odds / xp.sum(odds, axis=-1, keepdims=True)
    fields = tile(ensemble, image, constants.light_window, constants.light_overlap)
    inner, outer = fields[..., 0], xp.maximum(fields[..., 0], fields[..., 1])
    return xp.stack([1 - outer, inner, outer - inner], axis=-1)
