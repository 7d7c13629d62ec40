"""The smooth centerline that best explains one artery's boxes.

A box is taken to be the rectangle round a tube's cut through a slice, plus a margin. The margin is
fitted for each artery, so tight and loose boxes give the same centerline.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, optimize
from scipy.interpolate import BSpline

from carotid_tf.imaging.volume import LabelMap
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.paths import cheapest_path
from carotid_tf.vessel.polyline import evenly_spaced

KNOT_MM = 2.5  # Close enough to follow the siphon.
EDGE_SD_MM = 0.6  # How well a box's edge is drawn.
BEND_SD_MM = 1.0  # The second difference between knots.
TWIST_SD_MM = 0.6  # The third difference.
STRAY_SD_MM = 3.0  # How far the fit may stray from the first guess.
POINTS_PER_KNOT = 5
FIRST_MARGIN_MM = 1.0  # Between a box and its artery, until that is fitted.
# A ball's cut ends vertically, which would stall the fit. So its slope is capped: loosely, then tightly.
SLOPE_CAPS = (2.0, 8.0)
OUTLIER_SDS = 2  # A box that is further off than this was a slip of the hand, and counts for less.
MOST_STEPS = 30  # The line has settled by then.
OUT_OF_REACH_MM = 100
# The first guess: boxes are blurred by about a radius, so that their middles are the most inside.
BOX_BLUR_MM = 2.0
LEAST_INSIDE, INSIDE_POWER = 0.05, 3  # A path may leave the boxes, at a steep price.
PATH_SMOOTHING_VOXELS = 1.5  # Takes out the staircase.
OUTWARD = np.array([[-1, 0, 0], [0, -1, 0], [1, 0, 0], [0, 1, 0]])


@dataclass(frozen=True)
class Rectangles:
    """A row a rectangle, in mm along the grid's own axes."""

    height_mm: np.ndarray
    edges_mm: np.ndarray  # How far each edge lies in its OUTWARD direction.


def centerline_through_boxes(boxes: LabelMap, radius_mm: float) -> np.ndarray:
    """World points along the tube of `radius_mm` that fits boxes drawn in slices of the last axis."""
    spacing_mm = boxes.grid.spacing_mm
    knots = evenly_spaced(_first_guess(boxes.array > 0, spacing_mm), KNOT_MM)
    fit = _Fit(_rectangles(boxes.array > 0, spacing_mm), knots, radius_mm)
    values = np.append(knots, FIRST_MARGIN_MM)
    for steepness in SLOPE_CAPS:
        values = optimize.least_squares(
            fit.errors,
            values,
            fit.slopes,
            args=(steepness,),
            loss="soft_l1",
            f_scale=OUTLIER_SDS,
            max_nfev=MOST_STEPS,
        ).x
    return boxes.grid.to_world(fit.points_mm(values) / spacing_mm)


def _rectangles(boxed: np.ndarray, spacing_mm: np.ndarray) -> Rectangles:
    """The bounds of each connected box in each slice."""
    in_plane = ndimage.generate_binary_structure(3, 1) & [False, True, False]
    found = ndimage.find_objects(ndimage.label(boxed, in_plane)[0])
    edges = np.array([[0.5 - x.start, 0.5 - y.start, x.stop - 0.5, y.stop - 0.5] for x, y, _ in found])
    return Rectangles(
        np.array([z.start for *_, z in found]) * spacing_mm[2], edges * spacing_mm[[0, 1, 0, 1]]
    )


def _first_guess(boxed: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The cheapest path from the lowest box to the highest, where the boxes' middles are cheap."""
    slices = np.flatnonzero(boxed.any(axis=(0, 1)))
    filled = np.zeros(boxed.shape)
    for k in range(slices[0], slices[-1] + 1):
        below, above = slices[slices <= k][-1], slices[slices >= k][0]
        filled[..., k] = (boxed[..., below] * 1.0 + boxed[..., above]) / 2
    inside = ndimage.gaussian_filter(filled, BOX_BLUR_MM / spacing_mm, mode="constant")
    start, end = ((*np.rint(ndimage.center_of_mass(boxed[..., k])).astype(int), k) for k in slices[[0, -1]])
    path = cheapest_path(1 / (inside + LEAST_INSIDE) ** INSIDE_POWER, [start], [end])
    return Centerline(path * spacing_mm).smoothed(PATH_SMOOTHING_VOXELS).points_mm


class _Fit:
    """Least squares whose values are a B-spline's knots and, last, the margin."""

    def __init__(self, rectangles: Rectangles, knots: np.ndarray, radius_mm: float) -> None:
        self.rectangles, self.radius_mm = rectangles, radius_mm
        each_knot = np.eye(count := len(knots))
        spline = BSpline.design_matrix(
            np.linspace(0, count - 1, POINTS_PER_KNOT * count), np.arange(-3.0, count + 3), 3
        )
        # Straight ends: the knot past each end mirrors its inner neighbour.
        self.basis = spline @ np.pad(each_knot, ((1, 1), (0, 0)), "reflect", reflect_type="odd")
        bend, twist = np.diff(each_knot, 2, axis=0) / BEND_SD_MM, np.diff(each_knot, 3, axis=0) / TWIST_SD_MM
        prior = np.kron(np.vstack([bend, twist, each_knot / STRAY_SD_MM]), np.eye(3))
        self.prior = np.pad(prior, ((0, 0), (0, 1)))
        self.expected = np.pad(knots.ravel() / STRAY_SD_MM, (len(prior) - knots.size, 0))

    def points_mm(self, values: np.ndarray) -> np.ndarray:
        return self.basis @ values[:-1].reshape(-1, 3)

    def errors(self, values: np.ndarray, steepness: float) -> np.ndarray:
        """The residuals, in standard deviations: each edge's misfit, and then the line's roughness."""
        misfit_mm = self._reach(values, steepness)[0] + values[-1] - self.rectangles.edges_mm
        return np.append(misfit_mm / EDGE_SD_MM, self.prior @ values - self.expected)

    def slopes(self, values: np.ndarray, steepness: float) -> np.ndarray:
        """The Jacobian of `errors`."""
        _, point, by_height = self._reach(values, steepness)
        by_point = OUTWARD + by_height[..., None] * [0, 0, 1]
        by_knots = (self.basis[point][..., None] * by_point[..., None, :]).reshape(point.size, -1)
        return np.vstack([np.column_stack([by_knots, np.ones(point.size)]) / EDGE_SD_MM, self.prior])

    def _reach(self, values: np.ndarray, steepness: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How far the tube reaches towards each edge, which point does so, and the gain as that rises."""
        points_mm = self.points_mm(values)
        rise_mm = points_mm[:, 2] - self.rectangles.height_mm[:, None]
        # A ball's cut has radius sqrt(r^2 - rise^2). Go on along a tangent, to draw in balls that miss.
        steepest = steepness / np.hypot(1, steepness)
        sine = np.clip(rise_mm / self.radius_mm, -steepest, steepest)
        cosine = np.sqrt(1 - sine**2)
        cut_mm = (self.radius_mm - rise_mm * sine) / cosine
        outward_mm = OUTWARD @ points_mm.T
        reach_mm = outward_mm + (cut_mm - OUT_OF_REACH_MM * self._belongs_elsewhere(outward_mm))[:, None]
        point = reach_mm.argmax(axis=2)
        return reach_mm.max(axis=2), point, np.take_along_axis(-sine / cosine, point, axis=1)

    def _belongs_elsewhere(self, outward_mm: np.ndarray) -> np.ndarray:
        """[rectangle, point]: whether another one in its slice is nearer, as where a bend crosses twice."""
        outside_mm = (outward_mm - self.rectangles.edges_mm[..., None]).max(axis=1)
        same_slice = self.rectangles.height_mm == self.rectangles.height_mm[:, None]
        return outside_mm > np.where(same_slice[..., None], outside_mm, np.inf).min(axis=1)
