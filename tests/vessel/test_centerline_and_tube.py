import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from carotid_tf.imaging.volume import Grid
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.polyline import arc_length_mm, evenly_spaced
from carotid_tf.vessel.sections import polar_offsets_mm
from carotid_tf.vessel.tube import Tube

OBLIQUE = Rotation.from_euler("xyz", [21, -33, 14], degrees=True).as_matrix()
ANGLES = np.linspace(0, 4 * np.pi, 800)
HELIX = Centerline(np.column_stack([4 * np.cos(ANGLES), 4 * np.sin(ANGLES), 3 * ANGLES]))


def test_frames_fall_behind_the_frenet_frame_of_a_helix_by_its_torsion():
    frames = HELIX.frames(across=[-1, 0, 0])
    np.testing.assert_allclose(frames @ frames.swapaxes(1, 2), np.tile(np.eye(3), (800, 1, 1)), atol=1e-9)
    np.testing.assert_allclose(np.linalg.det(frames), 1)
    inwards = -HELIX.points_mm * [1, 1, 0]
    turned = np.unwrap(np.arctan2(*(np.sum(inwards * frames[:, axis], axis=1) for axis in (1, 0))))
    np.testing.assert_allclose(turned, 3 / 25 * HELIX.along_mm, atol=0.01)


def test_cross_sections_lie_at_their_radius_and_at_right_angles():
    offsets_mm = (
        HELIX.cross_sections_mm(polar_offsets_mm(np.array([1.0, 2.5]), 8))[400] - HELIX.points_mm[400]
    )
    np.testing.assert_allclose(np.linalg.norm(offsets_mm, axis=-1), [[1, 2.5]] * 8)
    np.testing.assert_allclose(
        offsets_mm @ [-4 * np.sin(ANGLES[400]), 4 * np.cos(ANGLES[400]), 3], 0, atol=1e-3
    )


def test_even_spacing_carries_other_columns():
    bent = np.array([[0, 0, 0, 1], [3, 0, 0, 4], [3, 4, 0, 8]])
    assert arc_length_mm(bent).tolist() == [0, 3, 7]
    np.testing.assert_allclose(evenly_spaced(bent, 1)[:, 3], np.arange(1, 9))


@pytest.mark.parametrize("length_mm", [0, 12])
def test_a_straight_tube_is_a_capsule(length_mm):
    grid = Grid.centred((60, 50, 40), OBLIQUE * [0.4, 0.5, 0.75])
    ends_mm = np.outer([-0.5, 0.5], [0.6, 0, 0.8]) * length_mm
    filled = Tube.about(ends_mm, 3).fill(grid, edge_mm=0.5)
    assert filled.sum() * grid.voxel_mm3 == pytest.approx(np.pi * 9 * (length_mm + 4), rel=0.02)


def test_a_curved_tube_is_cut_by_one_slice():
    angles = np.linspace(0, 2 * np.pi, 200)
    ring = Tube.about(10 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]), np.full(200, 2))
    filled = ring.fill(Grid.centred((60, 60, 1), np.eye(3) / 2))
    assert filled.sum() / 4 == pytest.approx(np.pi * (12**2 - 8**2), rel=0.01)
    assert not ring.fill(Grid.centred((4, 4, 4), np.eye(3), (99, 0, 0))).any()
