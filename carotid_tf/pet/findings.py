"""All that was found for one PET."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from carotid_tf.imaging.volume import LabelMap
from carotid_tf.pet.alignment import AlignedStudy
from carotid_tf.pet.calibration import Blood, calibrate
from carotid_tf.pet.convergence import Osem
from carotid_tf.pet.curves import area
from carotid_tf.pet.input_function import InputFunction, derive_input_function
from carotid_tf.pet.metadata import Metadata
from carotid_tf.pet.samples import Samples

TAIL_SHARE = 0.5  # The tail is this last part of the study.


@dataclass(frozen=True, eq=False)
class Findings:
    metadata: Metadata
    study: AlignedStudy
    image_derived: InputFunction
    samples: Samples | None
    blood: Blood

    @property
    def shifts_mm(self) -> np.ndarray:
        """[frame, xyz]: how far the arteries have moved."""
        return self.study.shifts_mm(self.image_derived.centre_mm)

    @property
    def empty_frames(self) -> list[int]:
        """Counted from 1."""
        return (np.flatnonzero(~self.study.kept) + 1).tolist()

    def area(self, curve: np.ndarray) -> float:
        """In the PET's units times minutes."""
        return area(self.study.skull_base.start_s, self.study.skull_base.duration_s, curve) / 60

    @property
    def tail_frames(self) -> np.ndarray:
        middle_s = self.study.skull_base.middle_s
        return middle_s >= min(middle_s[-1], middle_s[0] + (1 - TAIL_SHARE) * np.ptp(middle_s))

    @property
    def summary(self) -> dict[str, Any]:
        series, curve, tail = self.study.skull_base, self.blood.whole_blood, self.tail_frames
        figures = {
            "peak": curve.max(),
            "peak_time_s": series.middle_s[curve.argmax()],
            "tail": np.average(curve[tail], weights=series.duration_s[tail]),
            "area": self.area(curve),
            "motion_mm": np.linalg.norm(self.shifts_mm, axis=1).max(),
            "fwhm_mm": self.image_derived.fwhm_mm.mean(),
            "likeness": min(self.image_derived.likeness[side] for side in self.image_derived.sides),
            "scale": self.blood.scale,
        }
        return {name: float(f"{value:.4g}") for name, value in figures.items()}


def examine(
    metadata: Metadata,
    study: AlignedStudy,
    mask: LabelMap,
    fwhm_mm: np.ndarray | None,
    samples: Samples | None,
) -> Findings:
    osem = Osem(updates, study.head) if (updates := metadata.osem_updates) else None
    found = derive_input_function(study.skull_base, mask, study.t1_to_pet, fwhm_mm, osem)
    blood = calibrate(found.curve, study.skull_base, metadata.injection_s, samples)
    return Findings(metadata, study, found, samples, blood)
