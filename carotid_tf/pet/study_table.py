"""A row for each PET of a study, from what any run has left in the output folder."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from carotid_tf.errors import CarotidError
from carotid_tf.files import write_json, writing
from carotid_tf.outputs.ledger import LEDGERS
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.pet.blood import BloodFiles
from carotid_tf.pet.inheritance import entities

STATUSES = ("failed", "doubtful", "ok")
FIGURES = ("peak", "peak_time_s", "tail", "area", "motion_mm", "fwhm_mm", "likeness", "scale")


def note_failure(blood: Path, cause: str | None) -> None:
    """Keep a PET's failure for the tables of later runs, or strike it off."""
    if cause:
        write_json(_note(blood), {"Cause": cause})
    else:
        with writing(_note(blood)):
            _note(blood).unlink(missing_ok=True)


def study_rows(files: Mapping[Path, BloodFiles], out: Path) -> list[dict[str, Any]]:
    """Worst first: failures, then by the number of warnings, then by likeness. `warnings` is a list."""
    rows = [row for pet, own in files.items() if (row := _row(pet, own, out))]
    return sorted(
        rows, key=lambda row: (STATUSES.index(row["status"]), -len(row["warnings"]), row["likeness"] or 0)
    )


def _row(pet: Path, files: BloodFiles, out: Path) -> dict[str, Any] | None:
    cause, sidecar = read_sidecar(_note(files.blood)).get("Cause"), {}
    with suppress(CarotidError):  # A damaged sidecar fails its own PET.
        sidecar = {} if cause else read_sidecar(files.blood)
    if not cause and "Summary" not in sidecar:
        return None
    named, warnings = entities(pet), [cause] if cause else sidecar["Warnings"]
    return {
        "participant_id": f"sub-{named['sub']}",
        "session_id": f"ses-{named['ses']}" if "ses" in named else None,
        "pet": pet.name,
        "status": "failed" if cause else "doubtful" if warnings else "ok",
        **{name: sidecar.get("Summary", {}).get(name) for name in FIGURES},
        "units": sidecar.get("whole_blood_radioactivity", {}).get("Units"),
        "samples": sidecar.get("SamplesUsed"),
        "mask": sidecar.get("Mask"),
        "flags": " ".join(sidecar.get("MaskFlags", [])),
        "warnings": warnings,
        "report": None if cause else files.report.relative_to(out).as_posix(),
    }


def _note(blood: Path) -> Path:
    return blood.parent / LEDGERS / f"{blood.stem}_failure.json"
