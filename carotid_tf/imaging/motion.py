"""Rigid motions of world points."""

import numpy as np
from nibabel.affines import from_matvec
from scipy.spatial.transform import Rotation


def rigid_motion(turn_rad: np.ndarray, shift_mm: np.ndarray, pivot_mm: np.ndarray) -> np.ndarray:
    """The 4 x 4 matrix that turns about `pivot_mm` by a rotation vector, and then shifts."""
    rotation = Rotation.from_rotvec(turn_rad).as_matrix()
    return from_matvec(rotation, pivot_mm - rotation @ pivot_mm + shift_mm)
