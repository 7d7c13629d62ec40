"""A small discriminator of 2D masks."""

import keras
from keras import layers

from carotid_tf.networks import DISCRIMINATOR

WIDTHS = (16, 32, 64)


def patch_discriminator(channels: int) -> keras.Model:
    """An image joined with its masks to a coarse map of logits for "drawn, not generated"."""
    features = pairs = keras.Input((None, None, channels))
    for level, width in enumerate(WIDTHS):
        halve = layers.Conv2D(width, 4, strides=2, padding="same", name=f"{DISCRIMINATOR}_down_{level}")
        features = layers.LeakyReLU(0.2)(halve(features))
    head = layers.Conv2D(1, 3, padding="same", name=f"{DISCRIMINATOR}_head")
    return keras.Model(pairs, head(features), name="patch_discriminator")
