"""Bringing any scanner's intensities to 8 bits.

`xp` is NumPy or `keras.ops`, so that the exported graph runs this same code.
"""

from typing import Any

import numpy as np


def grey_range(volume: Any, xp: Any = np, headroom: float = 1.0) -> tuple[Any, Any]:
    """The values that become black and white: percentiles 0.5 and 99.9, which outliers cannot move.

    Fresh blood can be brighter than all tissue. A `headroom` above 1 widens the range by that factor.
    """
    values = xp.sort(xp.reshape(volume[::4, ::4, ::4], (-1,)))
    count = xp.shape(values)[0]
    black, brightest = values[count // 200], values[count - 1 - count // 1000]
    return black, brightest + (headroom - 1) * (brightest - black)


def eight_bits(values: Any, black: Any, white: Any, xp: Any = np) -> Any:
    """Whole numbers from 0 to 255, as floats. A volume that is already so stays as it is."""
    return xp.round((xp.clip(values, black, white) - black) / xp.maximum(white - black, 1e-30) * 255)


def to_bytes(volume: np.ndarray, headroom: float = 1.0) -> np.ndarray:
    return eight_bits(volume, *grey_range(volume, np, headroom)).astype(np.uint8)


def without_headroom(image: Any, headroom: float, xp: Any = np) -> Any:
    """An image from 0 to 1 as it would be with no headroom: the brightest tissue, and all above, is 1."""
    return xp.minimum(image * headroom, 1.0)


def compress_highlights(image: Any, slope: float, xp: Any = np) -> Any:
    """Values up to 1 as they are, and brighter ones on a logarithm. A slope of 0 clips them."""
    return xp.minimum(image, 1.0) + slope * xp.log(xp.maximum(image, 1.0))
