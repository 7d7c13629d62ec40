"""Random 3D patches: warped as another body might be, and shown as another scanner might show it."""

from collections.abc import Callable, Sequence
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial.transform import Rotation

from carotid_tf.imaging.blocks import padded_block
from carotid_tf.imaging.fields import smooth_field
from carotid_tf.imaging.intensity import compress_highlights
from carotid_tf.recipes.training import Augmentation

ELASTIC_CELL_VOXELS = 12
BIAS_CELL_VOXELS = 24
MAX_REMAP_ROWS = 2**15 - 1  # OpenCV's limit.
STRETCH_SHARE = 2 / 3  # Each axis's own zoom, beside the one that they share.
# MP2RAGE turns air into bright noise: the levels that count as air, and the noise's mean and range.
AIR_LEVELS, AIR_MEAN, AIR_SPREAD = (0.02, 0.06), 0.45, 0.9
BLURRED_SHARE, LEAST_BLUR = 0.25, 0.4  # Most patches stay sharp, as most scans are.
SHARPEN_VOXELS, SHARPEN_GAINS = 0.6, (0.5, 2)  # An unsharp mask, like a vendor's edge filter.
# Where a field of view ends, and how often: the neck, the face, the top, and either side.
CUT_DIRECTIONS = [(0, 0, -1), (0, 1, -0.5), (0, 0, 1), (1, 0, 0), (-1, 0, 0)]
CUT_SHARES, CUT_TILT = [0.55, 0.2, 0.1, 0.075, 0.075], 0.15

Patch = tuple[np.ndarray, np.ndarray]


def random_batch(draw: Callable[[Generator], Patch], size: int, seed: int, step: int) -> Patch:
    """The step's stack of images and of targets, each with a last axis of channels."""
    rng = np.random.default_rng([seed, step])
    images, targets = (
        np.stack(part, dtype=np.float32) for part in zip(*map(draw, [rng] * size), strict=True)
    )
    return images.reshape(*images.shape[:4], -1), targets.reshape(*targets.shape[:4], -1)


def warp(
    rng: Generator, centre_ijk: np.ndarray, shape: Sequence[int], limits: Augmentation, flips: Sequence[int]
) -> np.ndarray:
    """Where each voxel of a turned, zoomed and bent patch comes from. A flip of -1 mirrors that axis."""
    offsets = bent_offsets(rng, shape, limits)
    turn = Rotation.from_rotvec(rng.uniform(-1, 1, 3) * limits.rotation_deg, degrees=True).as_matrix()
    zoom = np.exp(limits.zoom * (rng.uniform(-1, 1) + rng.uniform(-STRETCH_SHARE, STRETCH_SHARE, 3)))
    centre_ijk = np.reshape(centre_ijk, (3, 1, 1, 1)).astype(np.float32)
    return np.tensordot((turn * zoom * flips).astype(np.float32), offsets, 1) + centre_ijk


def bent_offsets(rng: Generator, shape: Sequence[int], limits: Augmentation) -> np.ndarray:
    """[xyz, ...]: how far each voxel lies from a patch's middle, after an elastic deformation."""
    offsets = _offsets(tuple(shape))
    if not limits.elastic_voxels:
        return offsets
    bend = smooth_field(rng, shape, ELASTIC_CELL_VOXELS, channels=3)
    return offsets + bend * (limits.elastic_voxels * rng.random())


def sample(array: np.ndarray, positions_ijk: np.ndarray, outside: float = 0.0) -> np.ndarray:
    """Trilinear interpolation from two passes of OpenCV over a strip of slices: thrice SciPy's speed."""
    first = np.floor(positions_ijk.min(axis=(1, 2, 3))).astype(int)
    shape = np.floor(positions_ijk.max(axis=(1, 2, 3))).astype(int) + 2 - first
    if max(shape[0] * shape[1], positions_ijk[0, ..., 0].size) >= MAX_REMAP_ROWS:
        axis = int(np.argmax(positions_ijk.shape[1:]))
        halves = np.array_split(positions_ijk, 2, axis + 1)
        return np.concatenate([sample(array, half, outside) for half in halves], axis)
    block = padded_block(array, first, shape, outside)
    x, y, z = (
        np.float32(axis - int(low)).reshape(-1, axis.shape[-1])
        for axis, low in zip(positions_ijk, first, strict=True)
    )
    below, height = np.floor(x), int(shape[1])
    strip, rows = block.reshape(-1, shape[2]), below * height + y
    lower, upper = (cv2.remap(strip, z, row, cv2.INTER_LINEAR) for row in (rows, rows + height))
    return (lower + (x - below) * (upper - lower)).reshape(positions_ijk.shape[1:])


def augment_intensity(
    rng: Generator, image: np.ndarray, target: np.ndarray, limits: Augmentation, highlight_slope: float = 0.0
) -> Patch:
    """Change contrast, sharpness, noise and field of view. Tissue's intensities run from 0 to 1."""
    image = np.maximum(image, 0)
    if rng.random() < limits.noisy_air:
        air = np.clip(2 - image / rng.uniform(*AIR_LEVELS), 0, 1)
        noise = rng.uniform(0, AIR_SPREAD) * (rng.random(image.shape, np.float32) - 0.5)
        image += air * (AIR_MEAN + noise - image)
    bias = smooth_field(rng, image.shape, BIAS_CELL_VOXELS)[0] * (limits.contrast / 2 * rng.random())
    gamma, gain = np.exp(limits.contrast * rng.uniform(-1, 1, 2)).tolist()
    image = np.exp(gamma * np.log(image + 1e-6) + bias) * gain
    if (chance := rng.random()) < BLURRED_SHARE:
        image = blur(image, limits.blur_voxels * rng.uniform(LEAST_BLUR, 1, 3))
    elif chance < BLURRED_SHARE + limits.sharpen:
        image += rng.uniform(*SHARPEN_GAINS) * (image - blur(image, np.full(3, SHARPEN_VOXELS)))
    image += rng.standard_normal(image.shape, np.float32) * (limits.noise * rng.random() ** 2)
    if rng.random() < limits.cut:
        gone = _beyond_a_plane(rng, image.shape)
        image, target = np.where(gone, 0, image), np.where(gone, 0, target)
    return compress_highlights(np.maximum(image, 0), highlight_slope), target


def blur(patch: np.ndarray, sigma_voxels: np.ndarray) -> np.ndarray:
    """A Gaussian filter as a matrix an axis, which is fastest at a patch's size."""
    for sigma in sigma_voxels:
        identity = np.eye(len(patch), dtype=np.float32)
        patch = np.tensordot(patch, ndimage.gaussian_filter(identity, (0, sigma)), (0, 0))
    return patch


def _beyond_a_plane(rng: Generator, shape: tuple[int, ...]) -> np.ndarray:
    """The voxels of a patch in RAS order that a smaller field of view would lose."""
    normal = rng.normal(rng.choice(CUT_DIRECTIONS, p=CUT_SHARES), CUT_TILT)
    return np.tensordot(normal, _offsets(shape), 1) > rng.uniform(0, 0.5) * min(shape)


@cache
def _offsets(shape: tuple[int, ...]) -> np.ndarray:
    return np.stack(
        np.meshgrid(*(np.arange(n, dtype=np.float32) - (n - 1) / 2 for n in shape), indexing="ij")
    )
