"""The residual 2D U-Net of the box paper."""

from collections.abc import Sequence

import keras
from keras import KerasTensor, layers

# Short fits need statistics that follow sooner than Keras's 0.99 lets them.
BATCH_NORM_MOMENTUM = 0.9
TRAFFIC = 1000  # Moving a feature through memory costs about as much as this many multiplications.


def res_unet(widths: Sequence[int], dropout: float, channels: int = 3, classes: int = 1) -> keras.Model:
    """Images of any poolable size to a probability a class. The last width is the bottleneck's."""
    features = images = keras.Input((None, None, channels), name="slices")
    skips = []
    for level, width in enumerate(widths[:-1]):
        skips.append(_residual_block(features, width, f"down_{level}"))
        features = layers.AveragePooling2D(2)(skips[-1])
    features = layers.Dropout(dropout, name="dropout")(_residual_block(features, widths[-1], "bottleneck"))
    for level, skip in reversed(list(enumerate(skips))):
        width = skip.shape[-1]
        features = layers.Conv2DTranspose(width, 2, strides=2, name=f"up_{level}_transpose")(features)
        features = _residual_block(layers.Concatenate()([features, skip]), width, f"up_{level}")
    probabilities = layers.Conv2D(classes, 1, activation="sigmoid", dtype="float32", name="head")(features)
    return keras.Model(images, probabilities, name="res_unet")


def work_per_pixel(widths: Sequence[int]) -> float:
    """A training step's rough cost, in multiplications, for estimates of time."""
    return sum(5 * (9 * width + TRAFFIC) * width / 4**level for level, width in enumerate(widths))


def _residual_block(features: KerasTensor, width: int, name: str) -> KerasTensor:
    residual = _prelu(_normalised_convolution(features, width, f"{name}_conv_0"), f"{name}_prelu_0")
    residual = _normalised_convolution(residual, width, f"{name}_conv_1")
    shortcut = layers.Conv2D(width, 1, name=f"{name}_shortcut")(features)
    return _prelu(layers.Add()([shortcut, residual]), f"{name}_prelu_1")


def _normalised_convolution(features: KerasTensor, width: int, name: str) -> KerasTensor:
    features = layers.Conv2D(width, 3, padding="same", use_bias=False, name=name)(features)
    return layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name=f"{name}_norm")(features)


def _prelu(features: KerasTensor, name: str) -> KerasTensor:
    """A slope a channel, which leaves the image's size free."""
    return layers.PReLU(shared_axes=(1, 2), name=name)(features)
