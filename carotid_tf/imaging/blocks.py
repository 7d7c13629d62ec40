"""Cutting a block out of an array, even where it reaches past the edge."""

import numpy as np
from numpy.typing import ArrayLike


def padded_block(array: np.ndarray, first_ijk: ArrayLike, shape: ArrayLike, outside: float = 0) -> np.ndarray:
    """The block of the last three axes from `first_ijk` on, as floats, with `outside` past the edge."""
    first, size = np.asarray(first_ijk), np.asarray(shape)
    block = np.full((*array.shape[:-3], *size), outside, np.float32)
    start, stop = np.clip([first, first + size], 0, array.shape[-3:])
    if (stop > start).all():
        layers = [slice(None)] * (array.ndim - 3)
        block[*layers, *map(slice, start - first, stop - first)] = array[*layers, *map(slice, start, stop)]
    return block
