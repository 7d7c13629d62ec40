"""Arrays that know where they lie. World coordinates are RAS, in mm."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Grid:
    """A block of voxels in the world. `affine` takes a voxel's index to its centre."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @classmethod
    def centred(cls, shape: ArrayLike, axes_mm: np.ndarray, centre_mm: ArrayLike = (0, 0, 0)) -> Self:
        """The grid about `centre_mm` whose voxel edges are the columns of `axes_mm`."""
        counts = np.asarray(shape, int)
        affine = np.eye(4)
        affine[:3, :3] = axes_mm
        affine[:3, 3] = np.asarray(centre_mm) - axes_mm @ (counts - 1) / 2
        return cls(tuple(counts.tolist()), affine)

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_mm3(self) -> float:
        return float(abs(np.linalg.det(self.affine[:3, :3])))

    @property
    def centre_mm(self) -> np.ndarray:
        return self.to_world((np.array(self.shape) - 1) / 2)

    @property
    def corners_mm(self) -> np.ndarray:
        """The eight outer corners of the outermost voxels."""
        return self.to_world(np.array(list(np.ndindex(2, 2, 2))) * self.shape - 0.5)

    @property
    def points_mm(self) -> np.ndarray:
        """[i, j, k, xyz]: the centre of every voxel."""
        return self.to_world(np.moveaxis(np.indices(self.shape), 0, -1))

    def to_world(self, points_ijk: ArrayLike) -> np.ndarray:
        return np.asarray(points_ijk) @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_voxel(self, points_mm: ArrayLike) -> np.ndarray:
        return (np.asarray(points_mm) - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T

    def contains(self, points_mm: ArrayLike) -> np.ndarray:
        """Whether each point lies in one of the voxels."""
        points_ijk = self.to_voxel(points_mm)
        return ((points_ijk >= -0.5) & (points_ijk <= np.array(self.shape) - 0.5)).all(axis=-1)

    def around(self, points_mm: ArrayLike, margin_mm: float = 0) -> tuple[slice, ...]:
        """The part of this grid that holds the points and a margin. It is empty if they lie outside."""
        points_ijk = self.to_voxel(points_mm).reshape(-1, 3)
        margin = margin_mm / self.spacing_mm
        first = np.clip(np.rint(points_ijk.min(axis=0) - margin), 0, self.shape).astype(int)
        stop = np.clip(np.rint(points_ijk.max(axis=0) + margin) + 1, 0, self.shape).astype(int)
        return tuple(map(slice, first.tolist(), stop.tolist()))

    def crop(self, region: tuple[slice, ...]) -> "Grid":
        kept = [range(size)[part] for size, part in zip(self.shape, region, strict=True)]
        return self.block([indices.start for indices in kept], [len(indices) for indices in kept])

    def block(self, first_ijk: ArrayLike, shape: ArrayLike) -> "Grid":
        """The same voxels from `first_ijk` on, which may reach beyond this grid on any side."""
        affine = self.affine.copy()
        affine[:3, 3] = self.to_world(first_ijk)
        return Grid(tuple(np.asarray(shape).tolist()), affine)

    def covered_by(self, directions: np.ndarray, spacing_mm: float = 1.0) -> "Grid":
        """The isotropic grid over this field of view whose axes are the columns of a rotation."""
        extent_mm = np.ptp(self.corners_mm @ directions, axis=0)
        shape = np.maximum(np.floor(extent_mm / spacing_mm + 0.501), 1)
        return Grid.centred(shape, directions * spacing_mm, self.centre_mm)


@dataclass(frozen=True, eq=False)
class Forms:
    """A NIfTI file's two affines with their codes, which a mask must repeat to overlay its scan."""

    qform: np.ndarray
    qform_code: int
    sform: np.ndarray
    sform_code: int

    @property
    def disagree(self) -> bool:
        both_set = self.qform_code > 0 and self.sform_code > 0
        return both_set and not np.allclose(self.qform, self.sform, atol=0.01)


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D array on a grid."""

    array: np.ndarray
    affine: np.ndarray
    forms: Forms | None = None

    interpolates: ClassVar[bool]

    @property
    def grid(self) -> Grid:
        return Grid(self.array.shape, self.affine)

    def with_array(self, array: np.ndarray) -> Self:
        return replace(self, array=array)

    def moved(self, motion: np.ndarray) -> Self:
        """The same voxels, carried through the world by a 4 x 4 matrix."""
        return type(self)(self.array, motion @ self.affine)

    def crop(self, region: tuple[slice, ...]) -> Self:
        return type(self)(self.array[region], self.grid.crop(region).affine)


class Scan(Volume):
    """Intensities or probabilities, which are interpolated between voxels."""

    interpolates = True


class LabelMap(Volume):
    """Integer labels, which are never mixed. 0 is the background."""

    interpolates = False
