"""SC-GAN (Lan et al.): a 3D pix2pix with self-attention and spectral normalisation, here giving masks."""

from collections.abc import Sequence

import keras
from keras import KerasTensor, layers

from carotid_tf.networks import DISCRIMINATOR
from carotid_tf.networks.light_unet import RARE_LOGIT
from carotid_tf.networks.res_unet import BATCH_NORM_MOMENTUM
from carotid_tf.networks.spectral import SelfAttention3D, SpectralConv3D

# A level counts halvings of the size.
KERNEL_BY_LEVEL = dict(enumerate((5, 5, 5, 5, 3, 3, 3, 2), 1))
ENCODER_ATTENTION_LEVEL, ATTENTION_LEVEL = 5, 3
DROPOUT_LEVELS = 3  # The deepest of the decoder.
LEAK = 0.2


def generator(widths: Sequence[int], patch: int) -> keras.Model:
    """Volumes whose sides are multiples of `patch`, with intensities from 0 to 1, to probabilities."""
    depth = len(widths)
    skips = [keras.Input((None, None, None, 1), name="volumes")]
    for level, width in enumerate(widths, 1):
        # The deepest level may be a single voxel, of which batch norm would leave nothing.
        name = f"down_{level}"
        features = _down(skips[-1], width, KERNEL_BY_LEVEL[level], name, normalise=1 < level < depth)
        attends = level == min(ENCODER_ATTENTION_LEVEL, depth - 1)
        skips.append(_attend(features, name) if attends else features)
    features = skips[-1]
    for level in reversed(range(depth)):
        name, width = f"up_{level}", skips[level].shape[-1]
        features = SpectralConv3D(width, KERNEL_BY_LEVEL[level + 1], "double", name=name)(features)
        features = layers.ReLU()(_normalised(features, name))
        if level > ATTENTION_LEVEL and level >= depth - DROPOUT_LEVELS:
            features = layers.Dropout(0.5, name=f"{name}_dropout")(features)
        if level == min(ATTENTION_LEVEL, depth - 1):
            features = _attend(features, name)
        features = layers.Concatenate()([features, skips[level]])
    features = SpectralConv3D(1, 3, name="last")(features)
    features = SelfAttention3D(4, 16, pool=patch // 2, name="last_attention")(features)
    rare = keras.initializers.Constant(RARE_LOGIT)
    head = layers.Dense(
        1, "sigmoid", kernel_initializer="ones", bias_initializer=rare, dtype="float32", name="head"
    )
    return keras.Model(skips[0], head(features), name="generator")


def discriminator(widths: Sequence[int]) -> keras.Model:
    """A volume joined with a mask, to each level's features and then a map of logits."""
    features = pairs = keras.Input((None, None, None, 2), name="pairs")
    maps = []
    for level, width in enumerate(widths, 1):
        name = f"{DISCRIMINATOR}_down_{level}"
        features = _down(features, width, 5, name, normalise=level > 1)
        if level == min(ATTENTION_LEVEL, len(widths) - 1):
            features = _attend(features, name)
        maps.append(features)
    head = SpectralConv3D(1, 5, name=f"{DISCRIMINATOR}_head")
    return keras.Model(pairs, [*maps, head(features)], name="discriminator")


def _down(features: KerasTensor, width: int, kernel: int, name: str, normalise: bool) -> KerasTensor:
    features = SpectralConv3D(width, kernel, "halve", name=name)(features)
    return layers.LeakyReLU(LEAK)(_normalised(features, name) if normalise else features)


def _normalised(features: KerasTensor, name: str) -> KerasTensor:
    return layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name=f"{name}_norm")(features)


def _attend(features: KerasTensor, name: str) -> KerasTensor:
    width = features.shape[-1]
    return SelfAttention3D(max(width // 8, 1), max(width // 2, 1), pool=2, name=f"{name}_attention")(features)
