"""The columns of `measures.csv`, explained as BIDS explains those of a table."""

from collections.abc import Iterable, Mapping
from typing import Any

from carotid_tf.measure.arteries import ASYMMETRIES, FIGURES
from carotid_tf.vessel.parts import CERVICAL_LENGTH_MM, PARTS

UNITS = {"mm": "mm", "mm3": "mm^3", "percent": "%"}
EXTENTS = {
    "": "the whole mask of the artery, which depends on the field of view",
    "stretch_": "the stretch from the artery's upper end to stretch_span_mm from it",
    "cervical_": f"the cervical part: the {CERVICAL_LENGTH_MM:.0f} mm below the carotid canal",
    "petrous_": "the petrous part: from the carotid canal to the petrolingual ligament, with the lacerum",
    "cavernous_": "the cavernous part: from the petrolingual ligament to the anterior genu",
}
MEASURES = {
    "volume_mm3": "The volume of",
    "length_mm": "The length along the centerline of",
    "mean_diameter_mm": "The mean diameter, as of a circle with the cross-section's area, of",
    "min_diameter_mm": "The least diameter, as of a circle with the cross-section's area, of",
    "tortuosity": "The length over the straight distance between the ends of",
    "volume_asymmetry_percent": "Left less right, over their mean, for the volume of",
    "diameter_asymmetry_percent": "Left less right, over their mean, for the mean diameter of",
}


def _described(prefix: str, measures: Iterable[str], extent: str | None = None) -> dict[str, str]:
    return {prefix + name: f"{MEASURES[name]} {EXTENTS[extent or prefix]}." for name in measures}


COLUMNS = {
    "name": "The mask's file name, less its ending.",
    "side": "The patient's side: left or right.",
    **_described("", FIGURES),
    "stretch_span_mm": "The straight distance between the ends of the stretch.",
    **_described("stretch_", FIGURES),
    **_described("", ASYMMETRIES, "stretch_"),
    "participant_id": "The name's BIDS entity sub-LABEL, or else the whole name.",
    "session_id": "The name's BIDS entity ses-LABEL, if it has one.",
    "flags": "Why this artery's figures may be wrong: codes, with semicolons between them.",
    "expected_dice": "The Dice that the model expects of this artery's mask. Empty if the mask was edited.",
    "rating": "The reviewer's verdict on this very mask: accepted, rejected or doubtful. Empty if unrated.",
    "note": "The reviewer's note on this very mask.",
    "edited": "Whether the mask has changed since `segment` wrote it: True or False.",
    "failure": "Why the scan has no measures. Empty if it has.",
    **{name: text for part in PARTS for name, text in _described(f"{part}_", MEASURES).items()},
}


def explain_columns(flags: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """The content of `measures.json`, given the sentence of each flag."""
    explained: dict[str, dict[str, Any]] = {name: {"Description": text} for name, text in COLUMNS.items()}
    for name, entry in explained.items():
        if unit := UNITS.get(name.rpartition("_")[2]):
            entry["Units"] = unit
    explained["flags"] |= {"Delimiter": ";", "Levels": dict(flags)}
    return explained
