"""From a whole head to probabilities in a window at its skull base.

Heads are arrays at 1 mm in RAS order, and `window` is the window's shape. `xp` is NumPy or `keras.ops`, so
that training, `segment` and the exported graph all run this code. It has no branch that depends on the image.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from nibabel.affines import from_matvec

from carotid_tf.imaging.intensity import compress_highlights, eight_bits, grey_range, without_headroom
from carotid_tf.recipes.constants import IcaConstants

Network = Callable[[Any], Any]
Shape = tuple[int, ...]

COARSE_MM = 4
COARSE_OFFSET_MM = 1  # Where the first coarse voxel's centre lies.
COARSE_TO_HEAD = from_matvec(COARSE_MM * np.eye(3), np.full(3, COARSE_OFFSET_MM))


def search(
    head: Any, locator: Network, segmenter: Network, window: Shape, constants: IcaConstants, xp: Any = np
) -> tuple[Any, Any]:
    """The window's probabilities, and the index in the head of its first voxel, which may lie outside.

    If the locator finds no skull base, all probabilities are 0.
    """
    black, white = grey_range(head, xp, constants.headroom)
    heat = locator(coarse_view(head, black, white, constants.headroom, xp))
    centre, found = _heat_centre(heat, window, constants, xp)
    corner = [middle - size // 2 for middle, size in zip(centre, window, strict=True)]
    inside, padding = overlap(corner, window, xp.shape(head), xp)
    image = xp.reshape(xp.pad(eight_bits(head[inside], black, white, xp) / 255, padding), window)
    probabilities = segmenter(image) * _taught_extent(heat, corner, window, constants, xp)
    return xp.where(
        found > constants.least_heat * constants.usual_height_mm(window), probabilities, 0.0
    ), xp.stack(corner)


def coarse_view(head: Any, black: Any, white: Any, headroom: float, xp: Any = np) -> Any:
    """The head at 4 mm, from 0 to 1: the mean of eight voxels in each cell."""
    view = without_headroom(eight_bits(head[::2, ::2, ::2], black, white, xp) / 255, headroom, xp)
    view = xp.pad(view, [(0, size % 2) for size in xp.shape(view)])
    view = view[::2] + view[1::2]
    view = view[:, ::2] + view[:, 1::2]
    return (view[:, :, ::2] + view[:, :, 1::2]) / 8


def overlap(corner: Any, window: Shape, shape: Any, xp: Any = np) -> tuple[tuple[slice, ...], list[Any]]:
    """The part of a head that a window covers, and how far the window sticks out on each side of it."""
    inside, padding = [], []
    for axis, size in enumerate(window):
        first, stop = (xp.clip(corner[axis] + reach, 0, shape[axis]) for reach in (0, size))
        before = xp.clip(first - corner[axis], 0, size)
        inside.append(slice(first, stop))
        padding.append((before, size - before - (stop - first)))
    return tuple(inside), padding


def by_halves(network: Network, image: Any, constants: IcaConstants, xp: Any = np) -> Any:
    """Apply a network that knows only left arteries to the left half, and to the mirrored right half."""
    half, gain = image.shape[0] // 2, tissue_gain(image, constants.tissue_level, xp)
    image = compress_highlights(image * gain, constants.highlight_slope, xp)
    halves = xp.stack([side[: half + constants.midline_overlap_mm] for side in (image, xp.flip(image, 0))])
    probabilities = network(halves)[:, :half]
    return xp.concatenate([probabilities[0], xp.flip(probabilities[1], 0)])


def tissue_gain(window: Any, level: float, xp: Any = np) -> Any:
    """The factor that gives every window's tissue one brightness, however much of it is air or cut away."""
    weights = xp.sqrt(window)
    return level * xp.sum(weights) / (xp.sum(weights * window) + 1e-6)


def by_slices(network: Network, image: Any, pseudo_rgb: bool, xp: Any = np) -> Any:
    """Apply a 2.5D network to each axial slice."""
    return xp.transpose(network(axial_slices(image, pseudo_rgb, xp))[..., 0], (1, 2, 0))


def axial_slices(image: Any, pseudo_rgb: bool, xp: Any = np) -> Any:
    """[z, x, y, 3]: red is the slice below and blue the slice above or, for plain 2D, the slice itself."""
    slices = xp.transpose(image, (2, 0, 1))
    if not pseudo_rgb:
        return xp.stack([slices] * 3, axis=-1)
    below, above = xp.concatenate([slices[:1], slices[:-1]]), xp.concatenate([slices[1:], slices[-1:]])
    return xp.stack([below, slices, above], axis=-1)


def _heat_centre(heat: Any, window: Shape, constants: IcaConstants, xp: Any) -> tuple[list[Any], Any]:
    """The middle of the hottest window-sized region, as an index at 1 mm, and the heat there."""
    heat = xp.where(heat > constants.heat_floor, heat, 0.0)
    axes_mm = _axes_mm(heat, xp)
    blurred = heat * heat
    for axis_mm, size in zip(axes_mm, window, strict=True):
        blurred = xp.tensordot(
            blurred, xp.exp(-xp.square((axis_mm[:, None] - axis_mm) * 2 / size)), [[0], [0]]
        )
    for axis, size in enumerate(window):
        hottest_mm = axes_mm[axis][xp.argmax(xp.max(blurred, _others(axis)))]
        near = xp.abs(axes_mm[axis] - hottest_mm) < constants.heat_reach * size
        heat = xp.where(xp.expand_dims(near, _others(axis)), heat, 0.0)
    centre = []
    for axis, axis_mm in enumerate(axes_mm):
        # The middle of the extent, which the sides' unequal heat would not move as it would their mean.
        profile = xp.minimum(xp.max(heat, _others(axis)), constants.heat_cap) + 1e-9
        mean_mm = xp.sum(profile * axis_mm) / xp.sum(profile)
        fine_mm = xp.arange(xp.shape(axis_mm)[0] * COARSE_MM, dtype="float32")
        centre.append(xp.argmin(xp.abs(fine_mm - mean_mm)))
    return centre, xp.sum(heat)


def _taught_extent(heat: Any, corner: Any, window: Shape, constants: IcaConstants, xp: Any) -> Any:
    """1 where the window's probabilities count, and 0 where they do not.

    Past the highest boxes a network was taught nothing, and would follow any nerve. The locator's heatmap
    shows where they end. Down the neck the artery goes on much as before, so that part is left free.
    """
    for axis_mm, first, size in zip(_axes_mm(heat, xp), corner, window, strict=True):
        offsets_mm = axis_mm[:, None] - xp.arange(size, dtype="float32") - xp.array(first, dtype="float32")
        heat = xp.tensordot(heat, xp.maximum(1 - xp.abs(offsets_mm) / COARSE_MM, 0), [[0], [0]])
    is_neck = xp.arange(window[2], dtype="float32") < window[2] * constants.neck_share
    faintest = constants.faintest_heat * xp.max(heat) + 1e-9
    ramp = xp.clip(2 * heat / faintest - 1, 0, 1)  # From 0 at half of `faintest` to 1 at all of it.
    return xp.where(is_neck, 1.0, ramp)


def _axes_mm(heat: Any, xp: Any) -> list[Any]:
    return [xp.arange(size, dtype="float32") * COARSE_MM + COARSE_OFFSET_MM for size in xp.shape(heat)]


def _others(axis: int) -> tuple[int, ...]:
    return tuple(other for other in range(3) if other != axis)
