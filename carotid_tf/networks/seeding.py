"""First weights and dropout that depend on one seed, and on no generator that the process shares.

Keras seeds a layer from Python's `random`, which belongs to the host, and which a Dask worker's heartbeat
draws on at any moment.
"""

import zlib
from collections.abc import Iterator

import keras
import numpy as np


def seed_network(network: keras.Model, seed: int) -> None:
    """Draw each random weight anew, and restart each dropout, from `seed` and its own name."""
    for layer in _layers_in(network):
        for weight in layer.weights:
            initializer = getattr(layer, f"{weight.name}_initializer", None)  # As Keras's layers call it.
            if initializer and "seed" in (config := initializer.get_config()):
                seeded = initializer.from_config(config | {"seed": _seed_of(weight.path, seed)})
                weight.assign(seeded(weight.shape, weight.dtype))
        if generator := getattr(layer, "seed_generator", None):
            generator.state.assign([_seed_of(layer.name, seed), 0])


def _layers_in(layer: keras.Layer) -> Iterator[keras.Layer]:
    yield layer
    for inner in getattr(layer, "layers", ()):
        yield from _layers_in(inner)


def _seed_of(name: str, seed: int) -> int:
    """Below 2 ** 31, which every backend takes."""
    return int(np.random.default_rng([seed, zlib.crc32(name.encode())]).integers(2**31))
