"""The images on which an export is compared with its run. On noise, both would only answer with zeros."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from carotid_tf.ica.search import COARSE_MM
from carotid_tf.imaging.intensity import to_bytes
from carotid_tf.phantoms.head import simulate_head
from carotid_tf.vessel.sides import LEFT

# Unequal, odd sizes, so that the check sees padding and the order of the axes.
PIECE_SHAPE = (37, 41, 29)
TISSUE, WALL, LUMEN, NOISE = 600, 900, 100, 15
# Each tube's place in the slice, and its inner and outer radius, in voxels.
ARTERY, SPACE = ((13, 15), 5, 7), ((29, 31), 1.1, 0)


@dataclass(frozen=True, eq=False)
class ExampleHead:
    whole: np.ndarray  # Raw intensities at 1 mm.
    coarse: np.ndarray  # From 0 to 1, at the locator's spacing.
    piece: np.ndarray  # From 0 to 1, round the left carotid.

    @classmethod
    def simulate(cls) -> Self:
        phantom = simulate_head(0)
        whole = phantom.scan.array.astype(np.float32)
        grey = to_bytes(whole) / np.float32(255)
        middle = np.argwhere(phantom.truth.array == LEFT).mean(axis=0).astype(int)
        first = middle - np.array(PIECE_SHAPE) // 2
        piece = grey[tuple(map(slice, first, first + PIECE_SHAPE))]
        return cls(whole, grey[::COARSE_MM, ::COARSE_MM, ::COARSE_MM], piece)


def tubes() -> np.ndarray:
    """Tissue with a black-blood artery and a thin dark space, in raw intensities."""
    volume = np.full(PIECE_SHAPE, TISSUE, np.float32)
    x, y = np.indices(PIECE_SHAPE[:2])
    for centre, inner, outer in (ARTERY, SPACE):
        distance = np.hypot(x - centre[0], y - centre[1])
        volume[distance < outer], volume[distance < inner] = WALL, LUMEN
    return volume + np.random.default_rng(0).standard_normal(PIECE_SHAPE, np.float32) * NOISE
