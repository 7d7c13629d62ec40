"""Finding the head in a PET, and following it through the frames."""

from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine

from carotid_tf.errors import CarotidError, naming
from carotid_tf.imaging.volume import Scan
from carotid_tf.measure.regions import bounding_region
from carotid_tf.pet.head_motion import held_still, track_head
from carotid_tf.pet.series import Part, Series, StoredSeries
from carotid_tf.pet.timing import check_start

SURROUNDINGS_MM = 24  # What is read round the arteries, so that there is a margin left once they have moved.
SKULL_BASE_VOXEL_MM = 2.5  # Smaller voxels are merged up to this size, which no scanner resolves.
HEAD_VOXEL_MM = 5.0
REGISTRATION_VOXEL_MM = 3.0
PITCHES_DEGREES = (0, -30, 30)  # A chin may be up in one scanner and down in the other.
ARRIVED_SHARE = 0.05
OUTSIDE = "the arteries lie outside the PET's field of view, or the PET and the T1 are not aligned"


@dataclass(frozen=True, eq=False)
class AlignedStudy:
    """A PET's frames, but for the empty ones, seen from where the head lay when the tracer arrived."""

    skull_base: Series
    head: Series  # Coarse, and not held still.
    t1_to_pet: np.ndarray
    poses: np.ndarray  # [frame, 4, 4]: from that place to the head's place in each frame.
    kept: np.ndarray  # For each frame of the file, whether it is here.

    def shifts_mm(self, point_mm: np.ndarray) -> np.ndarray:
        """[frame, xyz]: how far a point of the head has moved."""
        return self.poses[:, :3] @ np.append(point_mm, 1) - point_mm


def align_study(stored: StoredSeries, t1: Scan, arteries_mm: np.ndarray, registered: bool) -> AlignedStudy:
    """Read what lies round `arteries_mm`, which are points of the T1. `registered` trusts the headers."""
    mean, sums = stored.survey()
    with naming(stored.path):
        check_start(sums, stored.metadata.start_s - stored.metadata.injection_s)
        in_view = bounding_region(mean.array != 0)
        t1_to_mean = np.eye(4) if registered else _register(mean.crop(in_view), t1)
        near = stored.grid.around(apply_affine(t1_to_mean, arteries_mm), SURROUNDINGS_MM)
        covered = stored.grid.around(apply_affine(t1_to_mean, t1.grid.corners_mm))
        both = (
            slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(covered, in_view, strict=True)
        )
        parts = [Part(stored.grid, near, SKULL_BASE_VOXEL_MM), Part(stored.grid, tuple(both), HEAD_VOXEL_MM)]
        if min(min(part.grid.shape) for part in parts) < 3:
            raise CarotidError(OUTSIDE)
    # Before the tracer arrives, 0 is the right reading.
    kept = (sums != 0) | (np.arange(len(sums)) < np.flatnonzero(sums)[0])
    skull_base, head = stored.read(parts, kept)
    poses = track_head(head)
    poses = poses @ np.linalg.inv(poses[np.argmax(sums[kept] > ARRIVED_SHARE * sums.max())])
    if not registered:
        t1_to_mean = np.linalg.solve(_mean_pose(poses, sums[kept] * head.duration_s), t1_to_mean)
    return AlignedStudy(held_still(skull_base, poses), head, t1_to_mean, poses, kept)


def _register(mean: Scan, t1: Scan) -> np.ndarray:
    from carotid_tf.imaging.register import register_rigid  # SimpleITK is slow to import.

    return register_rigid(mean, t1, REGISTRATION_VOXEL_MM, PITCHES_DEGREES)


def _mean_pose(poses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Where the head lies in the mean of the frames."""
    pose = np.average(poses, axis=0, weights=np.abs(weights))
    left, _, right = np.linalg.svd(pose[:3, :3])
    pose[:3, :3] = left @ right  # The nearest rotation.
    return pose
