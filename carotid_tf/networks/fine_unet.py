"""A shallow 3D U-Net for things a voxel or two wide, which spends its sums at full size.

It has no batch norm: the statistics of small patches swing more than such faint things stand out.
"""

from collections.abc import Sequence

import keras
from keras import KerasTensor, layers, ops

from carotid_tf.networks.conv3d import Conv3D
from carotid_tf.networks.light_unet import RARE_LOGIT
from carotid_tf.recipes.constants import PvsConstants

RESIDUAL_CONVOLUTIONS = 2


def fine_unet(widths: Sequence[int], constants: PvsConstants) -> keras.Model:
    """Volumes of any poolable size, with intensities from 0 to 1, to probabilities."""
    volumes = keras.Input((None, None, None, 1), name="volumes")
    features = _with_context(_convolve(_tissue_and_detail(volumes, constants), widths[0], "stem"), widths)
    for index in range(RESIDUAL_CONVOLUTIONS):
        features = layers.Add()([features, _convolve(features, widths[0], f"residual_{index}")])
    rare = keras.initializers.Constant(RARE_LOGIT)
    head = layers.Dense(
        1, "sigmoid", kernel_initializer="zeros", bias_initializer=rare, dtype="float32", name="head"
    )
    return keras.Model(volumes, head(features), name="fine_unet")


def _tissue_and_detail(volumes: KerasTensor, constants: PvsConstants) -> KerasTensor:
    """Fluid, air and fat saturate. Left as they are, they drown the faint things, and training may stall."""
    tissue = ops.tanh((volumes - constants.tissue_level) * constants.tissue_gain)
    detail = tissue - layers.AveragePooling3D(3, strides=1, padding="same", dtype="float32")(tissue)
    return layers.Concatenate()([tissue, detail * constants.detail_gain])


def _with_context(features: KerasTensor, widths: Sequence[int], level: int = 1) -> KerasTensor:
    """Adds what this level and the coarser ones see."""
    if level == len(widths):
        return features
    coarse = _convolve(layers.AveragePooling3D(2)(features), widths[level], f"down_{level}")
    coarse = _convolve(_with_context(coarse, widths, level + 1), widths[level], f"up_{level}")
    coarse = layers.Dense(features.shape[-1], name=f"up_{level}_project")(coarse)
    return layers.Add()([features, layers.UpSampling3D()(coarse)])


def _convolve(features: KerasTensor, width: int, name: str) -> KerasTensor:
    layer = Conv3D(width, 3, padding="same", activation="relu", kernel_initializer="he_normal", name=name)
    return layer(features)
