"""Predicting a volume of any size in overlapping windows, whose middles count for most."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

SIGMA_PER_WINDOW = 1 / 8

# `tiled`, or its twin inside an exported graph.
Tiler = Callable[[Callable[[Any], Any], Any, Sequence[int], float], Any]


def tiled(
    predict: Callable[[np.ndarray], np.ndarray],
    image: np.ndarray,
    window: Sequence[int],
    overlap: float = 0.5,
    wanted: np.ndarray | None = None,
) -> np.ndarray:
    """The Gaussian-weighted mean of `predict` over windows of `image`, which is [x, y, z, channels].

    `predict` takes and returns a batch of one window. Where the image is smaller than `window`, so is
    what `predict` gets. Windows that hold no `wanted` voxel are skipped, and what none covers is 0.
    """
    shape = image.shape[:-1]
    window = tuple(map(min, shape, window))
    regions = windows(shape, window, overlap)
    if wanted is not None:  # One window always runs, to tell the number of classes.
        regions = [region for region in regions if wanted[region].any()] or regions[:1]
    weight = gaussian_weight(window)[..., None]
    total, weights = np.empty(0, np.float32), np.zeros((*shape, 1), np.float32)
    for region in regions:
        predicted = np.asarray(predict(image[region][None]))[0]
        if not total.size:
            total = np.zeros((*shape, predicted.shape[-1]), np.float32)
        total[region] += predicted * weight
        weights[region] += weight
    return np.divide(total, weights, out=total, where=weights > 0)


def windows(shape: Sequence[int], window: Sequence[int], overlap: float = 0.5) -> list[tuple[slice, ...]]:
    """The fewest evenly spread windows that cover `shape` and share at least `overlap` of each side."""

    def along(size: int, side: int) -> list[slice]:
        count = math.ceil((size - side) / (side * (1 - overlap))) + 1
        return [slice(start, start + side) for start in map(round, np.linspace(0, size - side, count))]

    return list(product(*map(along, shape, window)))


def gaussian_weight(window: Sequence[Any], xp: Any = np) -> Any:
    """1 in the middle of the window, and never 0. `xp` is NumPy or `keras.ops`."""
    sides = (xp.array(side, dtype="float32") for side in window)
    x, y, z = (
        xp.exp(-0.5 * ((xp.arange(n, dtype="float32") - (n - 1) / 2) / (n * SIGMA_PER_WINDOW)) ** 2)
        for n in sides
    )
    return x[:, None, None] * y[:, None] * z
