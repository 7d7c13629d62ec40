"""The named parts of an internal carotid, from the bends of its centerline.

The typical course is laid on the line, to tell roughly where each bend lies and how the head is turned.
A bend is then the place where the line reaches farthest outwards, and each border lies near a bend.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import softmax

from carotid_tf.vessel.centerline import Centerline, unit
from carotid_tf.vessel.course import HEAD_SIZES, STEP_MM, TYPICAL_COURSE, rigid_misfits_mm

PARTS = ("cervical", "petrous", "cavernous")
CERVICAL_LENGTH_MM = 10.0
# The means of model-labelled landmarks in eight heads.
CANAL_BELOW_GENU_MM = 8.0
LIGAMENT_ABOVE_LACERUM_MM = 4.5
FOREMOST_ABOVE_GENU_MM = 1.0

# Along the typical course: the skull base, where people differ least, and its two bends.
SKULL_BASE_MM = (70, 126)
PETROUS_GENU_MM, LACERUM_MM = 84, 103
BOTH_BENDS_MM = (78, 114)  # A line that shows less than this could fit anywhere.
UNSEEN_PENALTY_MM = 1.5  # Added to the misfit of a line that shows none of the skull base, and in proportion.
MOST_ABOVE_LACERUM_MM = 60  # The artery divides by then, so bends with more above them are kinks in the neck.
SURPLUS_PENALTY = 0.1  # The misfit that each further mm adds.
WORST_MISFIT_MM = 4.2  # Of 82 arteries the worst had 3.8. None of 34 fitted the other side's course.
BEND_REACH_MM = 10.0  # How far a bend may lie from where the typical course has it.
SIPHON_MM = (12.0, 55.0)  # The anterior genu lies between these distances from the lacerum.
APEX_DEPTH_MM = 0.3  # A bend is the middle of all that lies about this near to its apex, which is steadier.
CLEARANCE_MM = 2.0  # An apex nearer to the end of the search may be no bend, but where the line stops.

# The outward direction of each bend of a right artery, in the head's own RAS.
PETROUS_GENU_OUTWARDS = (0.55, -0.5, 0.67)
LACERUM_OUTWARDS = (-0.55, 0.4, -0.73)
ANTERIOR_GENU_OUTWARDS = (0, 0.9, -0.45)


@dataclass(frozen=True)
class Borders:
    """Distances along a centerline in mm. A border that is not in view is None."""

    carotid_canal: float | None = None  # Its outer opening.
    petrolingual_ligament: float | None = None  # Where the lacerum segment ends.
    anterior_genu: float | None = None  # Where the clinoid segment begins.

    @property
    def parts_mm(self) -> dict[str, tuple[float, float]]:
        """Where each part begins and ends, of those that are wholly in view."""
        canal_mm = self.carotid_canal
        neck_mm = None if canal_mm is None else canal_mm - CERVICAL_LENGTH_MM
        borders_mm = (neck_mm, canal_mm, self.petrolingual_ligament, self.anterior_genu)
        return {
            part: (start_mm, end_mm)
            for part, start_mm, end_mm in zip(PARTS, borders_mm, borders_mm[1:], strict=False)
            if start_mm is not None and end_mm is not None and start_mm >= 0
        }


def find_borders(line: Centerline, side: str) -> Borders:
    """The borders along a finely spaced centerline. One that does not run like a carotid has none."""
    as_right = Centerline(line.points_mm * [-1 if side == "left" else 1, 1, 1])
    fit = _fit_skull_base(as_right)
    if fit is None:
        return Borders()
    upright = Centerline(fit.turn.apply(as_right.points_mm))
    reach_mm = np.array([-BEND_REACH_MM, BEND_REACH_MM])
    genu_mm = _bend_mm(upright, PETROUS_GENU_OUTWARDS, fit.genu_mm + reach_mm)
    lacerum_mm = _bend_mm(upright, LACERUM_OUTWARDS, fit.lacerum_mm + reach_mm)
    siphon_mm = np.add(lacerum_mm or fit.lacerum_mm, SIPHON_MM)
    anterior_mm = _bend_mm(upright, ANTERIOR_GENU_OUTWARDS, siphon_mm)

    def border_mm(bend_mm: float | None, offset_mm: float) -> float | None:
        if bend_mm is None or not 0 <= bend_mm + offset_mm <= line.length_mm:
            return None
        return bend_mm + offset_mm

    return Borders(
        border_mm(genu_mm, -CANAL_BELOW_GENU_MM),
        border_mm(lacerum_mm, LIGAMENT_ABOVE_LACERUM_MM),
        border_mm(anterior_mm, FOREMOST_ABOVE_GENU_MM),
    )


@dataclass(frozen=True)
class _Fit:
    turn: Rotation  # From the world to the head's own axes.
    genu_mm: float  # Where on the line the typical course has its bends.
    lacerum_mm: float


def _fit_skull_base(line: Centerline) -> _Fit | None:
    """Slide the typical skull base along the line, in heads of each size. None if it fits nowhere."""
    typical_mm = np.arange(*SKULL_BASE_MM, STEP_MM)
    course_mm = TYPICAL_COURSE.points_at(typical_mm)
    needed = (typical_mm >= BOTH_BENDS_MM[0]) & (typical_mm <= BOTH_BENDS_MM[1])
    least_mm, best = WORST_MISFIT_MM, None
    for size, genu_mm in product(HEAD_SIZES, np.arange(0, line.length_mm, STEP_MM)):
        along_mm = genu_mm + size * (typical_mm - PETROUS_GENU_MM)
        seen = (along_mm >= 0) & (along_mm <= line.length_mm)
        if seen[needed].all():
            points_mm = line.points_at(along_mm[seen]) / size
            misfit_mm = rigid_misfits_mm(course_mm[seen], points_mm[None])[0]
            lacerum_mm = genu_mm + size * (LACERUM_MM - PETROUS_GENU_MM)
            surplus_mm = max(line.length_mm - lacerum_mm - MOST_ABOVE_LACERUM_MM, 0)
            misfit_mm += UNSEEN_PENALTY_MM * np.mean(~seen) + SURPLUS_PENALTY * surplus_mm
            if misfit_mm < least_mm:
                least_mm, best = misfit_mm, _Fit(_turn(points_mm, course_mm[seen]), genu_mm, lacerum_mm)
    return best


def _turn(points_mm: np.ndarray, onto_mm: np.ndarray) -> Rotation:
    return Rotation.align_vectors(onto_mm - onto_mm.mean(axis=0), points_mm - points_mm.mean(axis=0))[0]


def _bend_mm(line: Centerline, outwards: tuple[float, ...], between_mm: np.ndarray) -> float | None:
    """Where the line reaches farthest `outwards`, or None if it does not turn back within those bounds."""
    searched = (line.along_mm >= between_mm[0]) & (line.along_mm <= between_mm[1])
    if not searched.any():
        return None
    along_mm, reach_mm = line.along_mm[searched], line.points_mm[searched] @ unit(np.array(outwards))
    if not along_mm[0] + CLEARANCE_MM <= along_mm[reach_mm.argmax()] <= along_mm[-1] - CLEARANCE_MM:
        return None
    return float(softmax(reach_mm / APEX_DEPTH_MM) @ along_mm)
