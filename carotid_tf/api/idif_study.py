"""The input functions of a whole BIDS study. A bad PET stops no other, and finished ones are skipped."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path

from carotid_tf import __version__
from carotid_tf.api.batch import Segmenter, outcomes, segment_inputs
from carotid_tf.api.idif import Settings, derive, withdraw
from carotid_tf.api.inputs import Inputs
from carotid_tf.api.models import open_model
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.errors import CarotidError
from carotid_tf.files import digest, fingerprint
from carotid_tf.ica.workflow import WORKFLOW
from carotid_tf.imaging.formats import scan_name
from carotid_tf.outputs.derivative import describe_derivative
from carotid_tf.outputs.names import MASK
from carotid_tf.outputs.result import Result
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.outputs.sources import image_fingerprint
from carotid_tf.pet.blood import name_files, plan_files
from carotid_tf.pet.dataset import pets_with_t1s
from carotid_tf.pet.inheritance import applicable_sidecars
from carotid_tf.pet.lumen import as_fwhm
from carotid_tf.pet.samples import manual_recording
from carotid_tf.pet.study_table import note_failure
from carotid_tf.progress import say

# BIDS has no names for files with these endings yet.
NOT_BIDS = ("_curves.tsv", "_curves.png", "_report.html", "_Ki.nii.gz", "_Ki.json", "input_functions.*")


@dataclass(frozen=True)
class Study:
    blood_files: dict[Path, Path] = field(default_factory=dict)  # By PET.
    failures: dict[Path, str] = field(default_factory=dict)


@scoped_settings
def idif_study(
    dataset: str | Path,
    out: str | Path,
    participant_labels: Sequence[str] = (),
    fwhm_mm: float | Sequence[float] | None = None,
    aligned: bool = False,
    recording: str = "idif",
    patlak_min: float | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
) -> Study:
    """Do as `idif` does for each PET of a BIDS dataset, and return the blood files and the failures.

    `out` becomes a derivative that holds the masks too. A mask that is there already is used, edited or not.
    `input_functions.csv` and `input_functions.html` list the whole study, worst first.
    """
    root, out = Path(dataset), Path(out)
    patlak_min = patlak_min and float(patlak_min)  # So that 20 and 20.0 have one fingerprint.
    settings = Settings(
        None if fwhm_mm is None else as_fwhm(fwhm_mm).tolist(), aligned, recording, patlak_min
    )
    t1s = pets_with_t1s(root, participant_labels)

    def place(file: Path) -> Path:
        return out / file.parent.relative_to(root)

    files = {pet: name_files(pet, place(pet), recording) for pet in pets_with_t1s(root)}
    links = describe_derivative(out, WORKFLOW.labels, [root], NOT_BIDS)
    masks, unsegmented = _masks(
        {t1: place(t1) / scan_name(t1) for t1 in t1s.values() if t1}, links, scheduler, threads
    )
    study, jobs = Study(), {}
    for pet, t1 in t1s.items():
        if t1 in masks and t1:
            jobs[pet] = _Job(
                pet.absolute(), t1.absolute(), masks[t1].absolute(), place(pet).absolute(), settings
            )
        else:
            study.failures[pet] = (
                unsegmented[t1] if t1 else f"{pet}: its participant has no T1w or UNIT1 scan"
            )
    for pet, outcome in outcomes("Input functions", _derive_unless_done, jobs, scheduler, threads):
        if isinstance(outcome, str):
            study.failures[pet] = outcome
        else:
            study.blood_files[pet] = files[pet].blood
            for warning in read_sidecar(outcome).get("Warnings", []):
                say(f"{pet}: {warning}")
    for pet in t1s:
        note_failure(files[pet].blood, study.failures.get(pet))

    from carotid_tf.report.idif_study import write_study_report

    say(f"Report: {write_study_report(files, out)}")
    return study


def _masks(
    stems: dict[Path, Path], links: dict[Path, str], scheduler: str | None, threads: int | None
) -> tuple[dict[Path, Path], dict[Path, str]]:
    """By T1: the masks, of which only the missing and outdated ones are made, and the failures."""
    kept = {t1: mask for t1, stem in stems.items() if (mask := _mask_to_reuse(t1, stem))}
    if not (missing := {t1: stem for t1, stem in stems.items() if t1 not in kept}):
        return kept, {}
    batch = segment_inputs(
        Inputs(missing), Segmenter(WORKFLOW, open_model(WORKFLOW, None)), links, scheduler, threads
    )
    return kept | batch.masks, batch.failures


def _mask_to_reuse(t1: Path, stem: Path) -> Path | None:
    """Whatever made it, unless its sidecar says that the T1 has changed since."""
    with suppress(CarotidError):  # Segmenting will name what is wrong.
        result = Result.of(WORKFLOW.name, stem)
        if result.mask.exists() and result.record.get("ScanFingerprint") in (None, image_fingerprint(t1)):
            return result.mask
    return None


@dataclass(frozen=True)
class _Job:
    pet: Path
    t1: Path
    mask: Path
    out: Path
    settings: Settings


def _derive_unless_done(job: _Job) -> Path:
    files, samples = plan_files(job.pet, job.out, job.settings.recording), manual_recording(job.pet)
    tables = [samples, *applicable_sidecars(samples)] if samples else []
    contents = [
        image_fingerprint(job.pet),
        fingerprint(job.t1, job.mask, *applicable_sidecars(job.pet), *tables),
    ]
    inputs = digest([contents, astuple(job.settings), __version__])
    wanted = [
        files.blood,
        files.curves,
        files.plot,
        files.report,
        *([files.ki] if job.settings.patlak_min else []),
    ]
    earlier = read_sidecar(files.blood)
    if earlier.get("InputsFingerprint") == inputs and all(file.exists() for file in wanted):
        return files.blood
    result = Result.of_mask(job.mask)
    made = "edited" if result.is_edited(MASK) else "segmented"
    notes = {"InputsFingerprint": inputs, "Mask": made if result.workflow else "given"}
    try:
        return derive(job.pet, job.t1, job.mask, samples, job.out, job.settings, notes)
    except CarotidError:
        if job.pet.name in earlier.get("SourceFiles", []):
            withdraw(files)
        raise
