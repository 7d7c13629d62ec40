"""A network's weights on disk: each under its own name, as float32 or float16."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.engine import format_1
from carotid_tf.engine.arrays import load_arrays, save_arrays
from carotid_tf.errors import CarotidError
from carotid_tf.networks import DISCRIMINATOR

Weights = dict[str, np.ndarray]


def weights_of(network: Any) -> Weights:
    return {weight.path: weight.numpy() for weight in network.weights}


def load_weights(
    network: Any, path: Path, names: Sequence[str] = (), convert: Callable[[Weights], Weights] = dict
) -> Any:
    """Set a Keras model's weights from a file, and return it. A stored discriminator may go unused.

    If the stored weights are not the network's own, give their `names` and the way to `convert` them.
    """
    names = names or [weight.path for weight in network.weights]
    stored = format_1.with_names(load_arrays(path), names)
    needed = {name for name in stored if not name.startswith(DISCRIMINATOR)}
    fault = f"{path}: holds the weights of another network than the recipe's"
    if odd := (needed - set(names)) | (set(names) - set(stored)):
        raise CarotidError(f"{fault}: only one of them has {min(odd)}")
    try:
        weights = convert({name: stored[name].astype(np.float32) for name in names})
        network.set_weights([weights[weight.path] for weight in network.weights])
    except ValueError:
        raise CarotidError(f"{fault}: their sizes differ") from None
    return network


def copy_weights(source: Path, target: Path, dtype: str) -> None:
    """Store a file's weights as `dtype`. An array that would overflow it stays as it is."""
    largest = np.finfo(dtype).max
    arrays = load_arrays(source).items()
    save_arrays(target, {name: a.astype(dtype) if np.abs(a).max() <= largest else a for name, a in arrays})
