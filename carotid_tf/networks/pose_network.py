"""A small 3D encoder that tells how a head is turned and how large it is."""

from collections.abc import Sequence

import keras
from keras import layers

from carotid_tf.networks.cells import CellsToChannels
from carotid_tf.networks.conv3d import Conv3D
from carotid_tf.networks.res_unet import BATCH_NORM_MOMENTUM


def pose_network(widths: Sequence[int]) -> keras.Model:
    """Cubes with intensities from 0 to 1, to one voxel: a rotation vector and the logarithm of a size."""
    volumes = keras.Input((None, None, None, 1), name="volumes")
    features = CellsToChannels()(layers.Rescaling(2, offset=-1)(volumes))
    for level, width in enumerate(widths):
        if level:
            features = layers.AveragePooling3D(2)(features)
        for index in range(2 if level else 1):
            name = f"down_{level}_conv_{index}"
            features = Conv3D(width, 3, padding="same", use_bias=False, name=name)(features)
            features = layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name=f"{name}_norm")(features)
            features = layers.ReLU()(features)
    features = layers.GlobalAveragePooling3D(keepdims=True, dtype="float32")(features)
    pose = layers.Dense(4, kernel_initializer="zeros", dtype="float32", name="head")(features)
    return keras.Model(volumes, pose, name="pose_network")
