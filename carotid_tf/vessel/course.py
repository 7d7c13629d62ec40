"""Telling the side of a lone carotid from its own course, wherever it lies in the picture."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.tree import Branch

# A right internal carotid in RAS mm: the mean of 54 model-labelled traces, carried on at both ends.
CERVICAL_MM = [(17, -17, -110), (17, -17, -51), (19, -20, -40)]
PETROUS_MM = [(22, -21, -29), (18, -17, -25), (11, -13, -25), (5, -9, -21)]
CAVERNOUS_MM = [(3, -8, -14), (3, -4, -9), (2, 1, -6), (1, 1, -2), (0, -2, 8)]
TYPICAL_COURSE = Centerline(np.array(CERVICAL_MM + PETROUS_MM + CAVERNOUS_MM, float))
HEAD_SIZES = (0.8, 1.0, 1.2)  # From a small child's to a large adult's.
STEP_MM = 2.0
TURN_PENALTY_MM2 = 20.0  # A turn of 20 degrees costs as much as a misfit of 2 mm.
VARIATION_MM2 = 3.0  # People differ by this much, so a closer fit proves nothing more.
CLEARLY_BETTER = 1.3  # The ratio of the two sides' misfits that decides.
SHORTEST_MM = 60  # In less, the siphon can pass for the other side's petrous bend.
BEYOND_PETROUS_MM = 6  # How much must show of the segments on both sides of it.

SPLAY_AT_MM = (8, 12, 16)  # Past the bulb, and before the branches begin to wind.
WIDEST_SPLAY_DEG = 65  # From straight back. An internal beside or before the external is a variant.
CLEARLY_LATERAL_DEG = 30  # More than a head that is turned by 20 degrees adds to splay and lean together.


def side_at_skull_base(line: Centerline) -> str | None:
    """The side of an internal carotid, or None if its course does not show it.

    In the petrous bone the artery turns forwards and towards the midline. So the typical course and its
    mirror image are laid on the line, and one must fit clearly better, across that whole segment.
    """
    if line.length_mm < SHORTEST_MM:
        return None
    points_mm = line.resampled(STEP_MM).points_mm
    fits = {"left": _best_fit(points_mm * [-1, 1, 1]), "right": _best_fit(points_mm)}
    side, other = sorted(fits, key=lambda name: fits[name].misfit_mm)
    is_clear = fits[other].misfit_mm > CLEARLY_BETTER * fits[side].misfit_mm
    return side if is_clear and fits[side].spans_petrous else None


def side_at_bifurcation(common: Branch) -> str | None:
    """The side of a bifurcation whose first child is the internal, or None if its course does not show it.

    The common carotid leans outwards as it rises, and the internal leaves the external backwards and
    outwards. Each has its exceptions, so the two must agree.
    """
    if len(common.children) != 2:
        return None
    internal, external = common.children
    splay_mm = np.mean([internal.at(mm)[0] - external.at(mm)[0] for mm in SPLAY_AT_MM], axis=0)
    rise_mm = common.points_mm[-1] - common.points_mm[0]
    splay_deg, lean_deg = np.degrees(np.arctan2([splay_mm[0], rise_mm[0]], [-splay_mm[1], rise_mm[2]]))
    agree = splay_deg * lean_deg > 0 and abs(splay_deg) < WIDEST_SPLAY_DEG
    if not agree or abs(splay_deg + lean_deg) < CLEARLY_LATERAL_DEG:
        return None
    return "right" if splay_deg > 0 else "left"


@dataclass(frozen=True)
class _Fit:
    misfit_mm: float
    spans_petrous: bool


def _best_fit(points_mm: np.ndarray) -> _Fit:
    """Of every stretch of the typical course, in a head of any size, the one most like the points."""
    petrous_mm = TYPICAL_COURSE.along_mm[len(CERVICAL_MM) : -len(CAVERNOUS_MM)]
    fits = [_Fit(np.inf, False)]
    for size in HEAD_SIZES:
        course = TYPICAL_COURSE.resampled(STEP_MM / size)
        if len(course.points_mm) >= len(points_mm):
            stretches_mm = size * sliding_window_view(course.points_mm, len(points_mm), 0).swapaxes(1, 2)
            misfits_mm = rigid_misfits_mm(points_mm, stretches_mm)
            first_mm, last_mm = course.along_mm[misfits_mm.argmin() + np.array([0, len(points_mm) - 1])]
            beyond_mm = min(petrous_mm[0] - first_mm, last_mm - petrous_mm[-1])
            fits.append(_Fit(misfits_mm.min(), beyond_mm >= BEYOND_PETROUS_MM))
    return min(fits, key=lambda fit: fit.misfit_mm)


def rigid_misfits_mm(points_mm: np.ndarray, stretches_mm: np.ndarray) -> np.ndarray:
    """The RMS distance to each of [stretch, point, xyz] after the best rigid motion (Kabsch's method).

    A turn R adds `TURN_PENALTY_MM2` |R - I|^2, as if both had three more points, one on each axis.
    """
    points_mm, stretches_mm = (part - part.mean(axis=-2, keepdims=True) for part in (points_mm, stretches_mm))
    covariance = points_mm.T @ stretches_mm / len(points_mm) + TURN_PENALTY_MM2 * np.eye(3)
    matched_mm2 = np.linalg.svd(covariance, compute_uv=False)
    matched_mm2[:, -1] *= np.sign(np.linalg.det(covariance))  # A turn cannot mirror.
    spread_mm2 = points_mm.var(axis=0).sum() + stretches_mm.var(axis=1).sum(axis=1) + 6 * TURN_PENALTY_MM2
    return np.sqrt(spread_mm2 - 2 * matched_mm2.sum(axis=1) + VARIATION_MM2)
