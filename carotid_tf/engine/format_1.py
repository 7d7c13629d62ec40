"""The migration from format 1, in which carotid-tf 0.1.0 wrote runs and exports. It changes no file.

Format 1 stored no constants, and its arrays have no names.
"""

from collections.abc import Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from carotid_tf.networks import DISCRIMINATOR


def with_constants(description: dict[str, Any]) -> dict[str, Any]:
    """A run's manifest or an export's description. A constant that is left out has its value of format 1."""
    return {"constants": {}} | description if description["format"] == 1 else description


def with_names(arrays: dict[str, np.ndarray], names: Sequence[str]) -> dict[str, np.ndarray]:
    """Give unnamed arrays these names, in order. Any that follow a network's own are its discriminator's."""
    if "arr_0" not in arrays:  # What NumPy calls the first unnamed one.
        return arrays
    spare = (f"{DISCRIMINATOR}_{index}" for index in count())
    return dict(zip(chain(names, spare), arrays.values(), strict=False))
