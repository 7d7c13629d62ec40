import numpy as np
import pytest
from nibabel.affines import apply_affine

from carotid_tf.imaging.blocks import padded_block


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


@pytest.mark.parametrize("first", [(1, 2, 0), (-2, 3, 4), (-9, 0, 0), (0, 9, 0)])
def test_a_block_past_the_edge_is_a_crop_of_the_padded_array(first):
    array = np.arange(2 * 4 * 5 * 6).reshape(2, 4, 5, 6)
    padded = np.pad(array, [(0, 0), *[(10, 10)] * 3], constant_values=-1)
    expected = padded[:, *(slice(10 + start, 13 + start) for start in first)]
    np.testing.assert_array_equal(padded_block(array, first, (3, 3, 3), outside=-1), expected)


def test_a_grid_contains_points_up_to_its_voxels_outer_faces(scan):
    last = np.array(scan.grid.shape) - 1
    points_mm = scan.grid.to_world([[-0.4, 0, 0], last + 0.4, [0, -0.6, 0], last + np.array([0, 0, 0.6])])
    assert scan.grid.contains(points_mm).tolist() == [True, True, False, False]
