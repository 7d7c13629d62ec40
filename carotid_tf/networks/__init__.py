"""Functional Keras models, losses and metrics.

A run stores each weight as `LAYER/WEIGHT`, so every layer that has weights is given a name, which it keeps.
"""

DISCRIMINATOR = "discriminator"  # Starts the name of each layer that only training needs.
