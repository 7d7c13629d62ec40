"""Running a trained network on images of any size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from carotid_tf.engine.weights import load_weights
from carotid_tf.networks.light_unet import folded_weights, light_unet, unfolded_names
from carotid_tf.recipes.training import pooling_factor

VOXELS_AT_ONCE = 250_000  # Bounds the memory that a batch takes.


@dataclass(frozen=True)
class Predictor:
    """A network. For a U-Net it pads the input to a `multiple`, and cuts the output back.

    With no `multiple`, the input and the output may have any shapes.
    """

    network: keras.Model
    multiple: int = 1
    graph: Callable[[Any], Any] | None = None  # The network as an export has traced it.

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        return self.network.input_shape

    def __call__(self, batch: Any, xp: Any = np) -> Any:
        """`xp` is NumPy or, inside an exported graph, `keras.ops`."""
        predict = self._in_pieces if xp is np else self.graph or self.network
        if self.multiple == 1:
            return predict(batch)
        sizes = xp.shape(batch)[1:-1]
        padded = xp.pad(batch, [(0, 0), *((0, -size % self.multiple) for size in sizes), (0, 0)])
        return predict(padded)[(slice(None), *map(slice, sizes))]

    def _in_pieces(self, batch: np.ndarray) -> np.ndarray:
        count = max(VOXELS_AT_ONCE // math.prod(batch.shape[1:-1]), 1)
        pieces = (batch[first : first + count] for first in range(0, len(batch), count))
        return np.concatenate([self.network.predict_on_batch(piece) for piece in pieces])


# What a model does to each of its predictors as it makes them. An export gives them their graphs.
Adapter = Callable[[Predictor], Predictor]


def unchanged(predictor: Predictor) -> Predictor:
    return predictor


def light_predictor(widths: Sequence[int], weights: Path, classes: int = 1) -> Predictor:
    return Predictor(trained_light_unet(widths, weights, classes), pooling_factor(widths))


def trained_light_unet(widths: Sequence[int], weights: Path, classes: int = 1) -> keras.Model:
    """A light U-Net with its batch norms folded into its convolutions."""
    network = light_unet(widths, classes, batch_norm=False)
    return load_weights(network, weights, unfolded_names(network), folded_weights)


def averaged(members: Sequence[keras.Model]) -> keras.Model:
    """One network that gives the mean of several, which take and give the same shapes."""
    if len(members) == 1:
        return members[0]
    for index, member in enumerate(members):
        member.name = f"member_{index}"
    batch = keras.Input(members[0].input_shape[1:])
    return keras.Model(batch, keras.layers.Average()([member(batch) for member in members]))
