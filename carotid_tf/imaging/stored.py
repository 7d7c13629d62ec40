"""What every image format offers: a header now, and the voxels once the header has been checked."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import Forms, Grid

MAX_VOXELS = 300_000_000  # A cube of 256 mm at 0.4 mm has 262 million.
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
NOT_ONE_NUMBER = "holds colours or complex numbers, not one number a voxel"
UNKNOWN_SIDES = "so left and right are unknown; convert it again from the scanner's files"


@dataclass(frozen=True, eq=False)
class StoredImage:
    """An image yet to be read. `shape` has three spatial axes, then any others; `load` gives float32."""

    shape: tuple[int, ...]
    affine: np.ndarray
    load: Callable[[], np.ndarray]
    forms: Forms | None = None

    def __post_init__(self) -> None:
        if len(self.shape) < 3 or min(self.shape) < 1:
            raise CarotidError(f"is not a 3D image: its size is {_size(self.shape)}")
        check_voxel_count(self.shape[:3])
        if not np.isfinite(self.affine).all() or self.grid.voxel_mm3 <= 1e-3 * self.grid.spacing_mm.prod():
            raise CarotidError("its header is damaged: the affine gives its voxels no volume")

    @property
    def grid(self) -> Grid:
        return Grid(self.shape[:3], self.affine)

    @property
    def volumes(self) -> int:
        return math.prod(self.shape[3:])


def check_voxel_count(shape: tuple[int, ...]) -> None:
    if math.prod(map(int, shape)) > MAX_VOXELS:
        raise CarotidError(f"its header claims {_size(shape)} voxels; the limit is {MAX_VOXELS:,}")


def _size(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))
