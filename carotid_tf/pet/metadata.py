"""What a PET's sidecars say: its frame times, its decay and its reconstruction."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.errors import CarotidError, Problems
from carotid_tf.outputs.sidecars import sidecar_path
from carotid_tf.pet.inheritance import applicable_sidecars, inherited_fields
from carotid_tf.pet.timing import check_timing, times_s

HALF_LIVES_S = {
    "C11": 1221.8,
    "N13": 597.9,
    "O15": 122.24,
    "F18": 6586.2,
    "CU64": 45724.0,
    "GA68": 4063.0,
    "RB82": 75.45,
    "ZR89": 282276.0,
}
# These make OSEM converge at another pace than its count of updates says.
OTHER_PACE = re.compile("TOF|PSF|TRUEX|SHARP|VPFX|TIME.OF.FLIGHT", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Metadata:
    fields: dict[str, Any]
    start_s: np.ndarray
    duration_s: np.ndarray
    to_time_zero: np.ndarray  # What each frame is multiplied by to correct it for decay since TimeZero.

    @property
    def units(self) -> str:
        return self.fields["Units"]

    @property
    def injection_s(self) -> float:
        return _number(self.fields.get("InjectionStart"))

    @property
    def exposure_s(self) -> np.ndarray:
        """The time in which the tracer, as it was at TimeZero, would give each frame's counts."""
        half_life_s = _half_life_s(self.fields)
        return self.duration_s * (_left(self.start_s, self.duration_s, half_life_s) if half_life_s else 1)

    @property
    def osem_updates(self) -> int | None:
        """Iterations times subsets, if the image is from plain OSEM and the sidecar gives both."""
        method = str(self.fields.get("ReconMethodName"))
        labels, values = (self.fields.get(f"ReconMethodParameter{key}") for key in ("Labels", "Values"))
        if "OSEM" not in method.upper() or OTHER_PACE.search(method):
            return None
        if not (isinstance(labels, list) and isinstance(values, list)):
            return None
        given = {str(label).lower(): _number(value) for label, value in zip(labels, values, strict=False)}
        counts = given.get("subsets", 0), given.get("iterations", 0)
        return round(counts[0] * counts[1]) if all(1 <= count <= 1000 for count in counts) else None

    @property
    def decay_fields(self) -> dict[str, Any]:
        """What holds for the curve."""
        if _half_life_s(self.fields):
            return {"ImageDecayCorrected": True, "ImageDecayCorrectionTime": 0}
        keys = ("ImageDecayCorrected", "ImageDecayCorrectionTime")
        return {key: self.fields[key] for key in keys if key in self.fields}


def read_metadata(pet: Path, frames: int) -> Metadata:
    if not (sidecars := applicable_sidecars(pet)):
        raise CarotidError(
            f"{pet}: its frame times are missing: there is no {sidecar_path(pet).name} beside it"
        )
    fields, name = inherited_fields(pet), str(sidecars[-1])
    problems, times = Problems(), []
    for key in ("FrameTimesStart", "FrameDuration"):
        with problems.gather(name):
            times.append(times_s(fields, key, frames))
    with problems.gather(name):
        if len(times) == 2:
            check_timing(*times)
            to_time_zero = _to_time_zero(fields, *times)
    with problems.gather(name):
        if not isinstance(fields.get("Units"), str):
            raise CarotidError('has no Units, such as "Bq/mL"')
    problems.raise_any()
    return Metadata(fields, times[0], times[1], to_time_zero)


def _to_time_zero(fields: dict[str, Any], start_s: np.ndarray, duration_s: np.ndarray) -> np.ndarray:
    half_life_s = _half_life_s(fields)
    if str(fields.get("ImageDecayCorrected")).lower() in ("false", "0"):
        if not half_life_s:
            raise CarotidError(
                "says that the image is not corrected for decay, so TracerRadionuclide must be one of "
                f"{', '.join(map(str.capitalize, HALF_LIVES_S))}, not {fields.get('TracerRadionuclide')!r}"
            )
        return 1 / _left(start_s, duration_s, half_life_s)
    half_lives = _number(fields.get("ImageDecayCorrectionTime")) / half_life_s if half_life_s else 0
    if abs(half_lives) > 20:
        raise CarotidError("ImageDecayCorrectionTime must be in seconds from TimeZero")
    return np.full(len(start_s), 2.0**half_lives)


def _left(start_s: np.ndarray, duration_s: np.ndarray, half_life_s: float) -> np.ndarray:
    """The share of the tracer that has not yet decayed, as a mean over each frame."""
    rate = np.log(2) / half_life_s
    return np.exp(-rate * start_s) * -np.expm1(-rate * duration_s) / (rate * duration_s)


def _half_life_s(fields: dict[str, Any]) -> float | None:
    """`F18`, `18F`, `[18F]` and `18Fluorine` are all the same."""
    name = str(fields.get("TracerRadionuclide")).upper()
    letters, digits = re.sub("[^A-Z]", "", name), re.sub("[^0-9]", "", name)
    return HALF_LIVES_S.get(letters[:2] + digits) or HALF_LIVES_S.get(letters[:1] + digits)


def _number(value: Any) -> float:
    """0 for anything else, such as "n/a"."""
    return float(value) if isinstance(value, int | float) and abs(value) < 1e12 else 0.0
