"""How the head moves from frame to frame.

The tracer changes the picture as much as a move does. So the frames are aligned one after another, outwards
from one in mid-study, and each is compared with a blend of those that are aligned already.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from carotid_tf.imaging.motion import rigid_motion
from carotid_tf.imaging.volume import Grid, Scan
from carotid_tf.pet.series import Series

SHORTEST_S = 30  # Shorter frames are too noisy to align, and are pooled.
NOISE_MM, SHADE_MM, SHADE_SHARE = 2.5, 5, 0.9
# Landmarks keep to bright detail. Where brain meets muscle, an edge seems to move as the two take up tracer.
BRIGHT_SHARE = 0.5
LANDMARKS = 6000
LEVER_MM = 60  # Turns count as mm of travel at this distance from the middle.
MOST_STEPS, SETTLED_MM = 15, 0.03
LEAST_CORRELATION = (
    0.4  # With the blend. Below it, as before the tracer arrives, the head is taken for still.
)
DOUBT_MM = 5  # Times 1 less the correlation: how far a frame of another look seems to move when it does not.
CHECKER_MM = 40
NEGLIGIBLE_MM = 0.2  # A frame that lies nearer than this to where it should is not interpolated.


def track_head(head: Series) -> np.ndarray:
    """[frame, 4, 4]: matrices that take a point of the head in one frame to its place in each frame."""
    pools = _pools(head.duration_s)
    poses = np.tile(np.eye(4), (len(head.duration_s), 1, 1))
    middle = int(np.argmin([abs(head.middle_s[pool].mean() - head.middle_s[-1] / 3) for pool in pools]))
    landmarks = _Landmarks.of(_detail(head.mean(pools[middle])))
    if len(landmarks.points_mm) < LANDMARKS / 20:
        return poses
    for onward in (pools[middle + 1 :], pools[:middle][::-1]):
        pose, latest, blend = np.eye(4), landmarks.values, landmarks.values
        for pool in onward:
            if found := landmarks.align(_detail(head.mean(pool)), pose, [blend, latest]):
                pose, latest = found
                blend = (2 * blend + latest) / 3
            poses[pool] = pose
    return poses


def held_still(series: Series, poses: np.ndarray) -> Series:
    """Each frame, read where `poses` put the grid's points. A voxel that ever leaves the view is 0."""
    grid, frames = series.grid, series.frames.copy(order="F")
    seen = series.mean().array != 0  # Reconstruction and reslicing leave zeros outside the field of view.
    always_seen = seen.copy()
    for number, pose in enumerate(poses):
        if np.abs(apply_affine(pose, grid.corners_mm) - grid.corners_mm).max() > NEGLIGIBLE_MM:
            to_frame = np.linalg.solve(grid.affine, pose @ grid.affine)
            frames[..., number] = ndimage.affine_transform(frames[..., number], to_frame, mode="mirror")
            always_seen &= ndimage.affine_transform(seen, to_frame, order=0, mode="grid-constant")
    frames[~always_seen] = 0
    return replace(series, frames=frames)


def _pools(duration_s: np.ndarray) -> list[slice]:
    firsts = [0]
    for frame in range(1, len(duration_s)):
        if duration_s[firsts[-1] : frame].sum() >= SHORTEST_S:
            firsts.append(frame)
    return [slice(*ends) for ends in pairwise([*firsts, len(duration_s)])]


def _smoothed(frame: Scan, sigma_mm: float) -> Scan:
    return frame.with_array(
        ndimage.gaussian_filter(frame.array, sigma_mm / frame.grid.spacing_mm, mode="nearest")
    )


def _detail(frame: Scan) -> Scan:
    """What is a few mm across. Coarser shades change with the tracer's course, and finer ones are noise."""
    smooth = _smoothed(frame, NOISE_MM)
    return frame.with_array(smooth.array - SHADE_SHARE * _smoothed(smooth, SHADE_MM).array)


@dataclass(frozen=True, eq=False)
class _Landmarks:
    """The points with the steepest edges in the frame that the others are aligned to."""

    points_mm: np.ndarray
    values: np.ndarray
    slopes: np.ndarray  # [point, three shifts and three turns]

    @classmethod
    def of(cls, image: Scan) -> "_Landmarks":
        bright = image.array > BRIGHT_SHARE * np.percentile(image.array, 95)
        inner = bright & _is_inner(image.grid, image.grid.points_mm)
        if not inner.any() or not image.array[inner].std():
            return cls(np.empty((0, 3)), np.empty(0), np.empty((0, 6)))
        # The slope of the spline. Plain differences fall short in fine folds, and steps overshoot.
        by_axis = [
            np.gradient(ndimage.spline_filter1d(image.array, axis=axis), axis=axis) for axis in range(3)
        ]
        gradient = np.stack(by_axis, axis=-1)[inner] @ np.linalg.inv(image.affine[:3, :3])
        steepness = np.linalg.norm(gradient, axis=1)
        chosen = np.sort(np.argsort(steepness)[-LANDMARKS:])
        points_mm, values = image.grid.points_mm[inner][chosen], image.array[inner][chosen]
        levers = (points_mm - points_mm.mean(axis=0)) / LEVER_MM
        slopes = np.hstack([gradient[chosen], np.cross(levers, gradient[chosen])])
        return cls(points_mm, (values - values.mean()) / values.std(), slopes / values.std())

    def align(
        self, image: Scan, start: np.ndarray, aligned: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The image's pose and its values at the landmarks, or None if it does not show the head.

        Two halves of the landmarks are also fitted apart, and the move shrinks by the share of it that their
        disagreement explains.
        """
        spline, pivot_mm = ndimage.spline_filter(image.array, mode="mirror"), self.points_mm.mean(axis=0)
        design = np.column_stack([-self.slopes, *aligned, np.ones_like(self.values)])
        steps_mm, step_mm, pace = np.zeros(6), np.zeros(6), 1.0
        for _ in range(MOST_STEPS):
            points_mm = apply_affine(start @ _motion(steps_mm, pivot_mm), self.points_mm)
            values = ndimage.map_coordinates(
                spline, image.grid.to_voxel(points_mm).T, prefilter=False, mode="mirror"
            )
            inner = _is_inner(image.grid, points_mm)
            if inner.mean() < 0.5 or not values[inner].std():
                return None
            values = (values - values[inner].mean()) / values[inner].std()
            last_mm, step_mm = step_mm, _least_squares(design[inner], values[inner])[:6]
            if step_mm @ last_mm < 0:
                pace /= 2
            steps_mm += pace * step_mm
            if pace * np.abs(step_mm).max() < SETTLED_MM:
                break
        if (correlation := np.corrcoef(values[inner], aligned[0][inner])[0, 1]) < LEAST_CORRELATION:
            return None
        odd = (self.points_mm // CHECKER_MM).sum(axis=1) % 2 == 1
        one, other = (_least_squares(design[inner & half], values[inner & half])[:6] for half in (odd, ~odd))
        steps_mm *= max(1 - np.sum((one - other) ** 2) / 4 / (np.sum(steps_mm**2) or 1), 0)
        steps_mm *= np.linalg.norm(steps_mm) > DOUBT_MM * (1 - correlation)
        return start @ _motion(steps_mm, pivot_mm), np.where(inner, values, aligned[0])


def _least_squares(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(design.T @ design, design.T @ values)[0]


def _motion(steps_mm: np.ndarray, pivot_mm: np.ndarray) -> np.ndarray:
    return rigid_motion(steps_mm[3:] / LEVER_MM, steps_mm[:3], pivot_mm)


def _is_inner(grid: Grid, points_mm: np.ndarray) -> np.ndarray:
    """The edge of the field of view stays put while the head moves."""
    points_ijk = grid.to_voxel(points_mm)
    return ((points_ijk > 1.4) & (points_ijk < np.array(grid.shape) - 2.4)).all(axis=-1)
