"""From a dynamic PET and a carotid mask to the curve of the arterial blood."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.measure.regions import bounding_region
from carotid_tf.pet.correct import ArteryCurve, correct
from carotid_tf.pet.lumen import Lumen
from carotid_tf.pet.refine import first_pass, likeness, refine
from carotid_tf.pet.series import Series
from carotid_tf.vessel.sides import SIDES

MARGIN_MM = 14
SURROUNDINGS_MM = MARGIN_MM + 8  # What must be read round the mask, which may still move.
SMALLEST_LUMEN_MM3 = 200  # About 12 mm of artery.
# In simulations, a true mask scores about 0.6 or more, and another person's up to 0.5.
LEAST_LIKENESS, SURE_LIKENESS = 0.4, 0.55


@dataclass(frozen=True, eq=False)
class InputFunction:
    """The curves, a value a frame, and how they were found. `sides` lacks an artery that was left out."""

    corrected: np.ndarray
    uncorrected: np.ndarray
    sides: dict[str, ArteryCurve]
    likeness: dict[str, float]
    left_out: dict[str, str]
    t1_to_pet: np.ndarray
    refinement_mm: float
    early_frames: slice

    @property
    def warnings(self) -> list[str]:
        return [f"The {side} artery is left out: {cause}." for side, cause in self.left_out.items()] + [
            f"The {side} artery fits the early frames poorly: check the mask and the alignment."
            for side in self.sides
            if self.likeness[side] < SURE_LIKENESS
        ]


def derive_input_function(
    series: Series, mask: LabelMap, t1_to_pet: np.ndarray, fwhm_mm: float
) -> InputFunction:
    """Refine `t1_to_pet` on the arteries, check that they are there, and correct their curves."""
    lumens = _lumens(mask)
    mean = series.mean()
    in_view = {
        side: lumen
        for side, lumen in lumens.items()
        if _seen_mm3(lumen.moved(t1_to_pet), mean) >= SMALLEST_LUMEN_MM3
    }
    if not in_view:
        raise CarotidError(
            "the arteries lie outside the PET's field of view, or the PET and the T1 are not aligned"
        )
    both = Lumen(np.vstack([lumen.points_mm for lumen in in_view.values()]), mask.grid.voxel_mm3).moved(
        t1_to_pet
    )
    skull_base = series.around(both.points_mm, MARGIN_MM)
    early_frames = first_pass(skull_base, both, fwhm_mm)
    early = skull_base.mean(early_frames)
    motion = refine(early, both, fwhm_mm)
    placed = {side: lumen.moved(motion @ t1_to_pet) for side, lumen in in_view.items()}
    scores = {side: likeness(early, lumen, fwhm_mm) for side, lumen in placed.items()}
    sides = {
        side: correct(series.around(lumen.points_mm, MARGIN_MM), lumen, fwhm_mm)
        for side, lumen in placed.items()
        if scores[side] >= LEAST_LIKENESS
    }
    if not sides:
        raise CarotidError(
            f"no frame shows arteries where the mask lies (likeness {max(scores.values()):.3f}; "
            f"{LEAST_LIKENESS} is needed). The registration failed, "
            "or the series misses the first minute after the injection"
        )
    weights = [curve.precision for curve in sides.values()]
    return InputFunction(
        corrected=np.average([curve.corrected for curve in sides.values()], 0, weights),
        uncorrected=np.average([curve.uncorrected for curve in sides.values()], 0, weights),
        sides=sides,
        likeness=scores,
        left_out={
            side: _why_left_out(side in lumens, side in in_view) for side in SIDES if side not in sides
        },
        t1_to_pet=motion @ t1_to_pet,
        refinement_mm=float(np.linalg.norm(both.moved(motion).points_mm - both.points_mm, axis=1).mean()),
        early_frames=early_frames,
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
