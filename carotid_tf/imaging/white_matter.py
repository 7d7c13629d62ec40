"""Roughly where the white matter of a T1w head lies, with no atlas and no network.

It is the largest bright and even thing in the head. From there it is followed outwards, along with the
scanner's slow drift in brightness.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import Scan

SPACING_MM = 2.0
DRIFT_MM = 14.0  # The scale over which brightness is taken to be even.
DARKEST, BRIGHTEST = 0.88, 1.2  # Of the local level. Grey matter is about 0.65, and fat 1.5 or more.
ROUNDS = 4
SMALLEST_ML = 2.0
CLOSING_MM = 16.0


@dataclass(frozen=True)
class WhiteMatter:
    """Both on a coarse grid."""

    share: Scan  # 1 in the white matter, 0 elsewhere.
    level: Scan  # Its brightness, carried on through the whole head.

    def hull(self, margin_mm: float) -> Scan:
        """1 in the white matter, in all that it encloses, such as the basal ganglia, and in a margin."""
        pad = round(CLOSING_MM / SPACING_MM) + 1
        region = ndimage.find_objects(self.share.array.astype(np.uint8))[0]
        white = _padded(self.share.crop(region), pad, "constant")
        near = ndimage.distance_transform_edt(white.array == 0, SPACING_MM) <= CLOSING_MM
        depth_mm = ndimage.distance_transform_edt(ndimage.binary_fill_holes(near), SPACING_MM)
        return white.with_array((depth_mm > CLOSING_MM - margin_mm).astype(np.float32))


def find_white_matter(scan: Scan) -> WhiteMatter:
    coarse = resample(scan, canonical_grid(scan.grid, SPACING_MM))
    image = np.ascontiguousarray(np.maximum(coarse.array, 0))
    white = _even_and_bright(image)
    for _ in range(ROUNDS):
        if white.sum() * SPACING_MM**3 < SMALLEST_ML * 1000:
            raise CarotidError("no white matter was found in it: is it a T1-weighted scan of a head?")
        level = _local_level(coarse.with_array(image), white)
        alike = (image > DARKEST * level) & (image < BRIGHTEST * level)
        white = ndimage.binary_dilation(_heaviest(ndimage.binary_erosion(alike), white), mask=alike)
    return WhiteMatter(coarse.with_array(white.astype(np.float32)), coarse.with_array(level))


def _even_and_bright(image: np.ndarray) -> np.ndarray:
    lowest, highest = ndimage.minimum_filter(image, 3), ndimage.maximum_filter(image, 3)
    bright = lowest > image.mean()
    if not bright.any():
        return bright
    evenness = lowest / np.maximum(highest, 1e-30)
    even = bright & (evenness >= np.percentile(evenness[bright], 80))
    return _heaviest(even, np.square(lowest / lowest.max()))


def _heaviest(mask: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The connected piece with the most weight, and any with a third as much: the other hemisphere."""
    pieces = ndimage.label(mask)[0]
    totals = np.bincount(pieces[mask], weights[mask], minlength=1)
    return (totals > totals.max() / 3)[pieces] & mask


def _local_level(scan: Scan, white: np.ndarray) -> np.ndarray:
    """The mean of the white matter nearby. Far from any, it fades to the overall median."""
    grid = canonical_grid(scan.grid, DRIFT_MM / 2)
    total, weight = (
        ndimage.gaussian_filter(resample(scan.with_array(part), grid).array, 2, mode="constant")
        for part in (scan.array * white, white.astype(np.float32))
    )
    level = (total + 1e-3 * np.median(scan.array[white])) / (weight + 1e-3)
    return resample(_padded(Scan(level, grid.affine), 1, "edge"), scan.grid).array


def _padded(scan: Scan, voxels: int, mode: Literal["constant", "edge"]) -> Scan:
    array = np.pad(scan.array, voxels, mode)
    return Scan(array, scan.grid.block([-voxels] * 3, array.shape).affine)
