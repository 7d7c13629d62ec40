"""The reasons to doubt an input function."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from carotid_tf.pet.calibration import LATE_S
from carotid_tf.pet.findings import Findings

# Simulated studies that came out right stayed within each of these.
SURE_LIKENESS = 0.65
FWHM_RATIOS = (0.87, 1.14)  # Fitted over given.
FWHM_SHARPER_MM = 0.75  # A fine image's first pass may look sharper by this much, whatever the ratio.
USUAL_FWHMS_MM = (2, 9)
SIDES_GAP_PERCENT = 30
JUMP_MM = 8
AREA_NOISE_PERCENT = 5
SCALES = (0.7, 1.4)
SCALE_SD_PERCENT = 8


@dataclass(frozen=True)
class Check:
    """A figure, and the warning that it earns outside its limits."""

    name: str
    value: float
    limits: tuple[float | None, float | None]
    warning: str

    @property
    def poor(self) -> str:
        bounds = zip(("below", "above"), self.limits, strict=True)
        return " or ".join(f"{word} {limit:.3g}" for word, limit in bounds if limit is not None)

    @property
    def fails(self) -> bool:
        least, most = self.limits
        return not ((least is None or self.value >= least) and (most is None or self.value <= most))


def warnings_of(findings: Findings) -> list[str]:
    return [*_gaps(findings), *(check.warning for check in checks_of(findings) if check.fails)]


def checks_of(findings: Findings) -> list[Check]:
    return [*_of_arteries(findings), _of_resolution(findings), *_of_frames(findings), *_of_samples(findings)]


def _gaps(findings: Findings) -> Iterator[str]:
    for side, cause in findings.image_derived.left_out.items():
        yield f"The {side} artery is left out: {cause}."
    if findings.empty_frames:
        yield f"Left out for holding only zeros: frame {', '.join(map(str, findings.empty_frames))}."
    if findings.blood.whole_blood.argmax() == 0:
        yield "The curve is highest in its first frame, so the peak is blunted or partly missed."
    if findings.samples and not findings.blood.samples_used:
        yield (
            f"{findings.samples.path.name} has no whole-blood sample between {LATE_S} s after the injection "
            "and the end of the scan, so none sets the whole blood's scale. Its times must be in seconds."
        )


def _of_arteries(findings: Findings) -> Iterator[Check]:
    found = findings.image_derived
    for side in found.sides:
        warning = f"The {side} artery fits the early frames poorly: check the mask and the alignment."
        yield Check(f"likeness, {side}", found.likeness[side], (SURE_LIKENESS, None), warning)
    if len(areas := [findings.area(curve.corrected) for curve in found.sides.values()]) > 1:
        gap = float(100 * np.ptp(areas) / abs(np.mean(areas)))
        warning = (
            f"The two arteries' areas differ by {gap:.0f}%, though they carry the same blood: check the mask."
        )
        yield Check("gap between the sides (%)", gap, (None, SIDES_GAP_PERCENT), warning)


def _of_resolution(findings: Findings) -> Check:
    found = findings.image_derived
    name, fitted_mm = "FWHM in the first pass (mm)", float(found.fitted_fwhm_mm.mean())
    if found.given_fwhm_mm is None:
        warning = f"The first pass shows an unusual FWHM of {fitted_mm:.1f} mm: check the mask's calibre."
        return Check(name, fitted_mm, USUAL_FWHMS_MM, warning)
    given_mm = float(found.given_fwhm_mm.mean())
    warning = (
        f"The first pass shows a FWHM of {fitted_mm:.1f} mm, not the {given_mm:.1f} mm given. "
        f"Either that is wrong, or the mask is too {'wide' if fitted_mm < given_mm else 'thin'}."
    )
    least_mm = min(FWHM_RATIOS[0] * given_mm, given_mm - FWHM_SHARPER_MM)
    return Check(name, fitted_mm, (least_mm, FWHM_RATIOS[1] * given_mm), warning)


def _of_frames(findings: Findings) -> Iterator[Check]:
    jump_mm = float(np.linalg.norm(np.diff(findings.shifts_mm, axis=0), axis=1).max())
    warning = (
        f"The head jumps {jump_mm:.0f} mm between two frames, so one of them may be blurred and read low."
    )
    yield Check("largest move between frames (mm)", jump_mm, (None, JUMP_MM), warning)
    blood, duration_s = findings.blood, findings.study.skull_base.duration_s
    noise = float(100 * np.linalg.norm(blood.noise_sd * duration_s) / abs(blood.whole_blood @ duration_s))
    warning = f"Noise alone makes the area uncertain by {noise:.0f}%."
    yield Check("noise in the area (%)", noise, (None, AREA_NOISE_PERCENT), warning)


def _of_samples(findings: Findings) -> Iterator[Check]:
    if (blood := findings.blood).samples_used:
        warning = f"The samples scale the curve by {blood.scale:.2f}, so its peak is unsure: check the mask."
        yield Check("scale from the samples", blood.scale, SCALES, warning)
        warning = f"The samples disagree on the scale, which is uncertain by {blood.scale_sd:.0%}."
        yield Check("its uncertainty (%)", float(100 * blood.scale_sd), (None, SCALE_SD_PERCENT), warning)
