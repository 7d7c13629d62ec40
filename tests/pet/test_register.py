import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from pet.small_head import small_head
from scipy.spatial.transform import Rotation

from carotid_tf.imaging.register import register_rigid
from carotid_tf.imaging.volume import Scan


@pytest.mark.parametrize("shift_mm", [(3, -4, 2), (120, -40, 700)])
def test_another_contrast_is_laid_on_the_head_wherever_its_header_puts_it(shift_mm):
    head, _ = small_head()
    motion = from_matvec(Rotation.from_euler("xyz", [7, -4, 5], degrees=True).as_matrix(), shift_mm)
    other = Scan(np.where(head.array > 0, 200 - head.array, 0), motion @ head.affine).crop(np.s_[:, :, 15:])
    points_mm = head.grid.corners_mm / 2
    # To half a voxel of the grid that it works on.
    found_mm = apply_affine(register_rigid(other, head), points_mm)
    assert found_mm == pytest.approx(apply_affine(motion, points_mm), abs=1)


def test_a_head_that_is_pitched_and_cut_short_is_found():
    head, _ = small_head()
    motion = from_matvec(Rotation.from_euler("x", 35, degrees=True).as_matrix(), (4, 30, -60))
    other = Scan(np.where(head.array > 0, 200 - head.array, 0), motion @ head.affine).crop(np.s_[:, :, 40:])
    points_mm = head.grid.corners_mm / 2
    found_mm = apply_affine(register_rigid(other, head, 3, (0, -30, 30)), points_mm)
    assert found_mm == pytest.approx(apply_affine(motion, points_mm), abs=1.5)
