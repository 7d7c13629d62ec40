"""Bringing a head that is turned, or small, to the pose and size that the networks learnt."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from nibabel.affines import from_matvec
from scipy.spatial.transform import Rotation

from carotid_tf.ica.search import COARSE_TO_HEAD, coarse_view
from carotid_tf.imaging.blocks import padded_block
from carotid_tf.imaging.intensity import grey_range
from carotid_tf.imaging.volume import Grid, Scan
from carotid_tf.recipes.constants import IcaConstants

# Where a posed head is searched: the skull base, which then lies at the origin, and what the locator needs.
POSED_GRID = Grid.centred((152, 176, 176), np.eye(3))


@dataclass(frozen=True)
class HeadPose:
    to_standard: np.ndarray  # The 4 x 4 matrix that takes the head to the usual pose and size.
    is_usual: bool  # Whether the head is near enough to those already.


def read_pose(
    head: Scan, centre_mm: np.ndarray, network: Callable[[np.ndarray], np.ndarray], constants: IcaConstants
) -> HeadPose:
    """`head` is at 1 mm in RAS order, and `centre_mm` is its skull base."""
    view = coarse_view(head.array, *grey_range(head.array, np, constants.headroom), constants.headroom)
    coarse, cube = Scan(view, head.affine @ COARSE_TO_HEAD), np.full(3, constants.pose_voxels)
    first = np.rint(coarse.grid.to_voxel(centre_mm) - (cube - 1) / 2).astype(int)
    *turn_rad, log_size = network(padded_block(view, first, cube, 0)[None, ..., None]).ravel().tolist()
    turn, size = Rotation.from_rotvec(turn_rad), np.exp(log_size)
    is_upright = np.degrees(turn.magnitude()) < constants.usual_turn_deg
    to_standard = turn.as_matrix() @ head.affine[:3, :3].T / size
    return HeadPose(
        from_matvec(to_standard, -to_standard @ centre_mm),
        is_upright and size > constants.smallest_usual_size,
    )
