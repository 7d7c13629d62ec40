"""An image-derived input function for a dynamic PET."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carotid_tf.api.idif_inputs import arteries_of
from carotid_tf.api.segmentation import file_of, sidecar_of
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.errors import CarotidError, Problems, naming
from carotid_tf.files import drafts_in, writing
from carotid_tf.ica.masks import MASKS
from carotid_tf.ica.workflow import WORKFLOW
from carotid_tf.imaging.read import ImageSource, as_scan, source_name
from carotid_tf.measure.regions import labelled_points_mm
from carotid_tf.outputs.ledger import Ledger, open_ledger
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.pet.alignment import align_study
from carotid_tf.pet.blood import BloodFiles, is_derived, plan_files, write_blood, write_ki
from carotid_tf.pet.checks import warnings_of
from carotid_tf.pet.findings import examine
from carotid_tf.pet.lumen import as_fwhm
from carotid_tf.pet.patlak import ki_map, patlak_frames
from carotid_tf.pet.samples import manual_recording, read_samples
from carotid_tf.pet.series import open_series
from carotid_tf.progress import say

COMMAND = "idif"


@dataclass(frozen=True)
class Settings:
    """The choices that a whole study shares."""

    fwhm_mm: float | Sequence[float] | None
    aligned: bool
    recording: str
    patlak_min: float | None


@scoped_settings
def idif(
    pet: str | Path,
    t1: ImageSource,
    fwhm_mm: float | Sequence[float] | None = None,
    out: str | Path | None = None,
    mask: ImageSource | None = None,
    aligned: bool = False,
    recording: str = "idif",
    threads: int | None = None,
    samples: str | Path | None = None,
    patlak_min: float | None = None,
) -> Path:
    """Write the whole-blood curve of the carotids into the folder `out`, and return its PET-BIDS file.

    `pet` is a 4D NIfTI with its BIDS sidecar. `t1` and `mask` are paths, nibabel images or our own volumes;
    without `mask`, the bundled model segments `t1`. `fwhm_mm` is one number or three, or is estimated.
    `aligned` skips the registration of the head, but not the refinement on the arteries. `samples` is a table
    of blood samples, by default the PET's own manual recording. With `patlak_min`, a Ki map is fitted from
    that minute on. A table of the other curves, a plot and a report go beside the blood file.
    """
    if out is None:
        raise CarotidError("give `out`, the folder for the results")
    pet, settings = Path(pet), Settings(fwhm_mm, aligned, recording, patlak_min)
    blood = derive(
        pet, t1, mask, Path(samples) if samples else manual_recording(pet), Path(out), settings, {}
    )
    for warning in read_sidecar(blood)["Warnings"]:
        say(f"{pet}: {warning}")
    return blood


def derive(
    pet: Path,
    t1: ImageSource,
    mask: ImageSource | None,
    samples: Path | None,
    out: Path,
    settings: Settings,
    notes: Mapping[str, Any],
) -> Path:
    """Do one PET, and add `notes` to its sidecar."""
    problems = Problems()
    with problems.gather():
        fwhm_mm = None if settings.fwhm_mm is None else as_fwhm(settings.fwhm_mm)
    with problems.gather():
        files = plan_files(pet, out, settings.recording)
    with problems.gather():
        stored = open_series(pet)
        sampled = read_samples(samples, stored.metadata.units) if samples else None
        if settings.patlak_min is not None:
            with naming(pet):
                patlak_frames(stored.metadata.start_s - stored.metadata.injection_s, settings.patlak_min)
    with problems.gather():
        head = as_scan(t1)
    with problems.gather():
        given = None if mask is None else MASKS.read(mask)
    problems.raise_any()

    with naming(source_name(t1 if mask is None else mask)):
        arteries = arteries_of(head, given)
    study = align_study(stored, head, labelled_points_mm(arteries), settings.aligned)
    with naming(pet):
        findings = examine(stored.metadata, study, arteries, fwhm_mm, sampled)
        ki = (
            ki_map(stored, study, findings.blood.available, settings.patlak_min)
            if settings.patlak_min
            else None
        )
    flags = list(sidecar_of(arteries if mask is None else mask).get("Flags") or [])
    sentences = WORKFLOW.explain(flags)
    files_read = [file_of(source) for source in (pet, t1, mask, samples) if source is not None]
    origin = {
        "Warnings": warnings_of(findings)
        + [f"The mask is flagged: {sentences.get(flag, flag)}" for flag in flags],
        "MaskFlags": flags,
        "SourceFiles": [path.name for path in files_read if path],
        "Mask": "segmented by the bundled model" if mask is None else "given",
        "Registration": "taken from the headers" if settings.aligned else "rigid, by mutual information",
        **notes,
    }

    from carotid_tf.report.idif import write_idif_report

    with drafts_in(out, files.blood) as drafts:
        write_blood(files.within(drafts), findings, origin)
        write_idif_report(files.within(drafts), findings, head, arteries, origin)
        if ki and settings.patlak_min:
            write_ki(files.within(drafts), ki, findings, settings.patlak_min)
        # Release 0.1.0 kept no ledger, so its blood file vouches for the files beside it.
        with open_ledger(out, COMMAND, lambda file: file != files.ki and is_derived(files.blood)) as ledger:
            outdated = [file for file in files.all() if not (drafts / file.name).exists()]
            ledger.publish_result(drafts, files.blood, pet)
            _remove_own(ledger, outdated)
    return files.blood


def withdraw(files: BloodFiles) -> None:
    """Delete a PET's outdated results, unless one was edited, so that none can pass for current."""
    if files.blood.exists() and is_derived(files.blood):
        with open_ledger(files.blood.parent, COMMAND) as ledger:
            _remove_own(ledger, files.all())


def _remove_own(ledger: Ledger, files: list[Path]) -> None:
    for file in filter(ledger.is_own, files):
        with writing(file):
            file.unlink()
