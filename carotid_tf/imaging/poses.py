"""The ways in which a head may lie in a scan whose header is tilted."""

import numpy as np
from scipy.spatial.transform import Rotation

from carotid_tf.imaging.resample import canonical_grid
from carotid_tf.imaging.volume import Grid

STEEPEST_TILT_DEG = 65  # Nobody lies more askew than this in a scanner.


def head_grids(grid: Grid) -> list[Grid]:
    """The grids at 1 mm in which the head may be upright, the canonical one first.

    Near 45 degrees a header does not tell which voxel axis runs up the head, nor whether any does. So the
    others are the voxels' axes in another order, and the scanner's own. A small tilt has no others.
    """
    canonical = canonical_grid(grid)
    turns = Rotation.from_matrix(canonical.affine[:3, :3]) * Rotation.create_group("O")
    tilts_deg = np.degrees(turns.magnitude())
    others = [turns[i].as_matrix() for i in np.argsort(tilts_deg) if tilts_deg[i] < STEEPEST_TILT_DEG]
    others = [axes for axes in others if not np.allclose(axes, canonical.affine[:3, :3], atol=1e-6)]
    return [canonical, *(grid.covered_by(axes) for axes in ([*others, np.eye(3)] if others else []))]
