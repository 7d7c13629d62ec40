import numpy as np
import pytest
from nibabel.affines import apply_affine


def test_geometry_matches_nibabel(scan):
    grid, points_ijk = scan.grid, np.array([[0, 0, 0], [1.5, 2, -3]])
    np.testing.assert_allclose(grid.to_world(points_ijk), apply_affine(scan.affine, points_ijk))
    np.testing.assert_allclose(grid.to_voxel(grid.to_world(points_ijk)), points_ijk, atol=1e-12)
    np.testing.assert_allclose(grid.spacing_mm, [0.8, 1, 1.5])
    np.testing.assert_allclose([grid.centre_mm, grid.corners_mm.mean(axis=0)], [[5, -20, 30]] * 2)
    assert grid.voxel_mm3 == pytest.approx(1.2)


def test_a_crop_keeps_its_place(scan):
    point_mm = scan.grid.to_world((4, 5, 6))
    crop = scan.crop(scan.grid.around(point_mm, margin_mm=1.6))
    assert crop.array.shape == (5, 5, 3) and crop.array[2, 2, 1] == scan.array[4, 5, 6]
    np.testing.assert_allclose(crop.grid.centre_mm, point_mm)
    assert scan.crop(scan.grid.around(point_mm + 99)).array.size == 0
