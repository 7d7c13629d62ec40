"""The plain 3D U-Net of nnU-Net v2, with its deeply supervised loss."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import KerasTensor, layers, ops

from carotid_tf.networks.conv3d import Conv3D
from carotid_tf.networks.losses import dice_loss

SLOPE = 0.01


class DeeplySupervised(keras.Model):
    """Its outputs are logits at full size, half size and so on. Targets are classes, or -1 for unknown."""

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        levels = keras.tree.flatten(y_pred)
        levels = levels[:-1] or levels  # The coarsest has no weight.
        steps = [2**level for level in range(len(levels))]
        losses = (_loss(y[:, ::n, ::n, ::n], logits) / n for n, logits in zip(steps, levels, strict=True))
        return sum(losses) / sum(1 / n for n in steps)


def nn_unet(widths: Sequence[int], classes: int) -> DeeplySupervised:
    """Z-scored volumes of any poolable size to logits, of which class 0 is the background."""
    features = volumes = keras.Input((None, None, None, 1), name="volumes")
    skips = []
    for level, width in enumerate(widths):
        features = _stage(features, width, f"down_{level}", stride=2 if level else 1)
        skips.append(features)
    heads = []
    for level, skip in reversed(list(enumerate(skips[:-1]))):
        width, name = skip.shape[-1], f"up_{level}"
        double = layers.Conv3DTranspose(
            width, 2, strides=2, kernel_initializer="he_normal", name=f"{name}_transpose"
        )
        features = _stage(layers.Concatenate()([double(features), skip]), width, name)
        heads.append(layers.Dense(classes, dtype="float32", name=f"head_{level}")(features))
    return DeeplySupervised(volumes, heads[::-1], name="nn_unet")


def finest_output(network: keras.Model) -> keras.Model:
    return keras.Model(network.input, network.outputs[0])


def _stage(features: KerasTensor, width: int, name: str, stride: int = 1) -> KerasTensor:
    return _block(_block(features, width, f"{name}_conv_0", stride), width, f"{name}_conv_1")


def _block(features: KerasTensor, width: int, name: str, stride: int = 1) -> KerasTensor:
    convolve = Conv3D(width, 3, strides=stride, padding="same", kernel_initializer="he_normal", name=name)
    return layers.LeakyReLU(SLOPE)(InstanceNorm(name=f"{name}_norm")(convolve(features)))


class InstanceNorm(layers.Layer):
    """Keras's GroupNormalization would reshape to six axes, which costs time and memory here."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.scale = self.add_weight((shape[-1],), "ones", name="scale")
        self.shift = self.add_weight((shape[-1],), "zeros", name="shift")

    def call(self, features: Any) -> Any:
        mean, variance = ops.moments(ops.cast(features, "float32"), axes=(1, 2, 3), keepdims=True)
        mean, gain = (ops.cast(part, features.dtype) for part in (mean, ops.rsqrt(variance + 1e-5)))
        return (features - mean) * (gain * self.scale) + self.shift


def _loss(classes: Any, logits: Any) -> Any:
    """Cross-entropy plus the soft Dice loss of the classes other than the background."""
    known = ops.cast(classes >= 0, "float32")
    targets = ops.cast(classes == ops.arange(logits.shape[-1], dtype="float32"), "float32")
    entropy = -ops.sum(targets * ops.log_softmax(logits)) / ops.maximum(ops.sum(known), 1)
    return entropy + dice_loss((targets + known - 1)[..., 1:], ops.softmax(logits)[..., 1:])
