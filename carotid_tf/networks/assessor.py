"""A logistic model, from an artery's signs of doubt to the Dice that its mask can be expected to have."""

import keras
from keras import layers


def assessor(signs: int) -> keras.Model:
    rows = keras.Input((signs,), name="signs")
    return keras.Model(rows, layers.Dense(1, "sigmoid", name="head")(rows), name="assessor")
