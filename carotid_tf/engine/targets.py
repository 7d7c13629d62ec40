"""How a training target says "unknown": by being negative. No loss learns from such a voxel."""

import numpy as np

# In a soft target: so far below 0 that any interpolation which touches it is unknown too.
UNKNOWN = -1e4
UNKNOWN_CLASS = -1  # Among small integers, which are never interpolated.
UNKNOWN_BYTE, ONE_BYTE = 255, 254


def packed(target: np.ndarray) -> np.ndarray:
    """A soft target in a byte a voxel, for storing."""
    return np.where(target < 0, UNKNOWN_BYTE, np.rint(target * ONE_BYTE)).astype(np.uint8)


def unpacked(stored: np.ndarray) -> np.ndarray:
    return np.where(stored == UNKNOWN_BYTE, np.float32(UNKNOWN), stored / np.float32(ONE_BYTE))
