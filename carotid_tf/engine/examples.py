"""The images on which an export is compared with its run. On noise, both would only answer with zeros."""

from functools import cached_property

import numpy as np

from carotid_tf.imaging.intensity import to_bytes
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.vessel.sides import LEFT

# Unequal, odd sizes, so that the check sees padding and the order of the axes.
PIECE_SHAPE = (37, 41, 29)
TISSUE, WALL, LUMEN, NOISE = 600, 900, 100, 15
# Each tube's place in the slice, and its inner and outer radius, in voxels.
ARTERY, SPACE = ((13, 15), 5, 7), ((29, 31), 1.1, 0)


class ExampleHead:
    """A phantom at 1 mm, which is simulated on first use."""

    @cached_property
    def whole(self) -> np.ndarray:
        """Raw intensities."""
        return self._phantom[0].array.astype(np.float32)

    @cached_property
    def grey(self) -> np.ndarray:
        """From 0 to 1."""
        return to_bytes(self.whole) / np.float32(255)

    @cached_property
    def piece(self) -> np.ndarray:
        """From 0 to 1, round the left carotid."""
        middle = np.argwhere(self._phantom[1].array == LEFT).mean(axis=0).astype(int)
        first = middle - np.array(PIECE_SHAPE) // 2
        return self.grey[tuple(map(slice, first, first + PIECE_SHAPE))]

    def coarse(self, spacing_mm: int) -> np.ndarray:
        return self.grey[::spacing_mm, ::spacing_mm, ::spacing_mm]

    @cached_property
    def _phantom(self) -> tuple[Scan, LabelMap]:
        from carotid_tf.phantoms.head import simulate_head  # Only an export waits for this.

        phantom = simulate_head(0)
        return phantom.scan, phantom.truth


def tubes() -> np.ndarray:
    """Tissue with a black-blood artery and a thin dark space, in raw intensities."""
    volume = np.full(PIECE_SHAPE, TISSUE, np.float32)
    x, y = np.indices(PIECE_SHAPE[:2])
    for centre, inner, outer in (ARTERY, SPACE):
        distance = np.hypot(x - centre[0], y - centre[1])
        volume[distance < outer], volume[distance < inner] = WALL, LUMEN
    return volume + np.random.default_rng(0).standard_normal(PIECE_SHAPE, np.float32) * NOISE
