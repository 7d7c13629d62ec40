"""From a dynamic PET that is held still and a carotid mask to the curve of the arterial blood."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.measure.regions import bounding_region
from carotid_tf.pet.alignment import OUTSIDE
from carotid_tf.pet.convergence import Osem
from carotid_tf.pet.correct import ArteryCurve, combined, correct
from carotid_tf.pet.lumen import Lumen
from carotid_tf.pet.refine import first_pass, likeness, refine
from carotid_tf.pet.resolution import fit_fwhm
from carotid_tf.pet.series import Series
from carotid_tf.vessel.sides import SIDES

MARGIN_MM = 12
SMALLEST_LUMEN_MM3 = 200  # About 12 mm of artery.
USUAL_FWHM_MM = 5.5  # For finding the arteries, before the resolution is known.
# In simulations, a true mask scores about 0.8, and another person's up to 0.6.
LEAST_LIKENESS = 0.4  # For an artery to be used beside a better one.
LEAST_BEST_LIKENESS = 0.55


@dataclass(frozen=True, eq=False)
class InputFunction:
    """The curves, and how they were found. `sides` lacks an artery that was left out."""

    curve: ArteryCurve
    sides: dict[str, ArteryCurve]
    likeness: dict[str, float]
    left_out: dict[str, str]
    t1_to_pet: np.ndarray
    centre_mm: np.ndarray  # Of the arteries, in the PET.
    refinement_mm: float
    early_frames: slice
    given_fwhm_mm: np.ndarray | None
    fitted_fwhm_mm: np.ndarray

    @property
    def fwhm_mm(self) -> np.ndarray:
        return self.fitted_fwhm_mm if self.given_fwhm_mm is None else self.given_fwhm_mm


def derive_input_function(
    series: Series,
    mask: LabelMap,
    t1_to_pet: np.ndarray,
    fwhm_mm: np.ndarray | None = None,
    osem: Osem | None = None,
) -> InputFunction:
    """Refine `t1_to_pet` on the arteries, check that they are there, and correct their curves."""
    lumens, mean = _lumens(mask), series.mean()
    in_view = {
        side: lumen
        for side, lumen in lumens.items()
        if _seen_mm3(lumen.moved(t1_to_pet), mean) >= SMALLEST_LUMEN_MM3
    }
    if not in_view:
        raise CarotidError(OUTSIDE)
    points_mm = np.vstack([lumen.points_mm for lumen in in_view.values()])
    both = Lumen(points_mm, mask.grid.voxel_mm3).moved(t1_to_pet)
    skull_base = series.around(both.points_mm, MARGIN_MM)
    early_frames = first_pass(skull_base, both, USUAL_FWHM_MM)
    motion = refine(skull_base.mean(early_frames), both, USUAL_FWHM_MM)
    placed = {side: lumen.moved(motion @ t1_to_pet) for side, lumen in in_view.items()}
    parts = {side: (series.around(lumen.points_mm, MARGIN_MM), lumen) for side, lumen in placed.items()}
    scores = {
        side: likeness(part.mean(early_frames), lumen, np.full(3, USUAL_FWHM_MM), USUAL_FWHM_MM)
        for side, (part, lumen) in parts.items()
    }
    _require_arteries(max(scores.values()))
    parts = {side: part for side, part in parts.items() if scores[side] >= LEAST_LIKENESS}
    fitted_mm = fit_fwhm(list(parts.values()), early_frames, np.ones(3) if fwhm_mm is None else fwhm_mm)
    used_mm = np.hypot(fitted_mm if fwhm_mm is None else fwhm_mm, series.merging_mm)
    sides = {side: correct(part, lumen, used_mm, osem) for side, (part, lumen) in parts.items()}
    return InputFunction(
        curve=combined(list(sides.values())),
        sides=sides,
        likeness=scores,
        left_out={
            side: _why_left_out(side in lumens, side in in_view) for side in SIDES if side not in sides
        },
        t1_to_pet=motion @ t1_to_pet,
        centre_mm=both.points_mm.mean(axis=0),
        refinement_mm=float(np.linalg.norm(both.moved(motion).points_mm - both.points_mm, axis=1).mean()),
        early_frames=early_frames,
        given_fwhm_mm=fwhm_mm,
        fitted_fwhm_mm=fitted_mm,
    )


def _require_arteries(best_likeness: float) -> None:
    if best_likeness < LEAST_BEST_LIKENESS:
        raise CarotidError(
            "the first pass shows no arteries of the mask's shape where it lies "
            f"(likeness {best_likeness:.2f}; {LEAST_BEST_LIKENESS} is needed). "
            "The T1 or the mask may be another person's, or else the registration failed"
        )


def _lumens(mask: LabelMap) -> dict[str, Lumen]:
    part = mask.crop(bounding_region(mask.array))
    lumens = {}
    for side, label in SIDES.items():
        points_mm = part.grid.to_world(np.argwhere(part.array == label))
        if len(points_mm) * part.grid.voxel_mm3 >= SMALLEST_LUMEN_MM3:
            lumens[side] = Lumen(points_mm, part.grid.voxel_mm3)
    if not lumens:
        raise CarotidError(f"the mask holds no artery of {SMALLEST_LUMEN_MM3} mm3 or more")
    return lumens


def _seen_mm3(lumen: Lumen, mean: Scan) -> float:
    if not mean.array.size:
        return 0
    values = ndimage.map_coordinates(mean.array, mean.grid.to_voxel(lumen.points_mm).T, order=0)
    return int(np.count_nonzero(values)) * lumen.voxel_mm3


def _why_left_out(in_mask: bool, in_view: bool) -> str:
    if not in_mask:
        return "too little of it is in the mask"
    return "it does not show in the early frames" if in_view else "it is outside the field of view"
