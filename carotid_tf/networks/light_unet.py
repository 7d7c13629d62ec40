"""A 3D U-Net cut down for a CPU: one convolution at full size, and skips that add."""

from collections.abc import Mapping, Sequence

import keras
import numpy as np
from keras import KerasTensor, layers

from carotid_tf.networks.cells import CellsToChannels, ChannelsToCells
from carotid_tf.networks.conv3d import Conv3D
from carotid_tf.networks.res_unet import BATCH_NORM_MOMENTUM, TRAFFIC

BATCH_NORM_EPSILON = 1e-3
BATCH_NORM_WEIGHTS = ("gamma", "beta", "moving_mean", "moving_variance")
RARE_LOGIT = -3.0  # Vessels fill few voxels, so start from that.


def light_unet(widths: Sequence[int], classes: int = 1, batch_norm: bool = True) -> keras.Model:
    """Volumes of any poolable size, with intensities from 0 to 1, to a probability a class.

    A first width of 0 leaves out the full-size level, which costs most. Each cell of 2 x 2 x 2 voxels is
    then read and predicted as eight channels, so the output is as fine as before.
    """

    def convolve(features: KerasTensor, level: int, path: str) -> KerasTensor:
        for index in range(2 if level else 1):
            name = f"{path}_{level}_conv_{index}"
            if batch_norm:
                features = Conv3D(widths[level], 3, padding="same", use_bias=False, name=name)(features)
                normalise = layers.BatchNormalization(
                    momentum=BATCH_NORM_MOMENTUM, epsilon=BATCH_NORM_EPSILON, name=f"{name}_norm"
                )
                features = layers.ReLU()(normalise(features))
            else:
                features = Conv3D(widths[level], 3, padding="same", activation="relu", name=name)(features)
        return features

    top = 0 if widths[0] else 1
    volumes = keras.Input((None, None, None, 1), name="volumes")
    features = layers.Rescaling(2, offset=-1)(volumes)
    skips = {top: convolve(CellsToChannels()(features) if top else features, top, "down")}
    for level in range(top + 1, len(widths)):
        skips[level] = convolve(layers.AveragePooling3D(2)(skips[level - 1]), level, "down")
    features = skips.pop(len(widths) - 1)
    for level in reversed(skips):
        features = layers.UpSampling3D()(layers.Dense(widths[level], name=f"up_{level}_project")(features))
        features = convolve(layers.Add()([features, skips[level]]), level, "up")
    rare = keras.initializers.Constant(RARE_LOGIT)
    head = layers.Dense(classes * 8**top, "sigmoid", bias_initializer=rare, dtype="float32", name="head")
    output = head(features)
    return keras.Model(
        volumes, ChannelsToCells(dtype="float32")(output) if top else output, name="light_unet"
    )


def unfolded_names(folded: keras.Model) -> list[str]:
    """The names of the weights that training gave a `light_unet(batch_norm=False)`, in their order."""
    names = []
    for layer in folded.layers:
        if isinstance(layer, Conv3D):
            names += [layer.kernel.path, *_batch_norm_names(layer.name)]
        else:
            names += [weight.path for weight in layer.weights]
    return names


def folded_weights(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The weights with which `light_unet(batch_norm=False)` predicts the same, in less time."""
    folded = dict(weights)
    for layer in (name.removesuffix("_norm/gamma") for name in weights if name.endswith("_norm/gamma")):
        gamma, beta, mean, variance = map(folded.pop, _batch_norm_names(layer))
        scale = gamma / np.sqrt(variance + BATCH_NORM_EPSILON)
        folded[f"{layer}/kernel"] = weights[f"{layer}/kernel"] * scale
        folded[f"{layer}/bias"] = beta - mean * scale
    return folded


def _batch_norm_names(convolution: str) -> list[str]:
    return [f"{convolution}_norm/{weight}" for weight in BATCH_NORM_WEIGHTS]


def work_per_voxel(widths: Sequence[int]) -> float:
    """A training step's rough cost, in multiplications, for estimates of time."""
    return sum((4 if level else 2) * (27 * w + TRAFFIC) * w / 8**level for level, w in enumerate(widths))
