"""Segmenting many scans, for any workflow. A bad scan stops no other, and finished ones are skipped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from carotid_tf import __version__
from carotid_tf.api.inputs import find_inputs
from carotid_tf.engine.runtime import usable_cores
from carotid_tf.engine.workers import workers_at
from carotid_tf.errors import CarotidError, naming
from carotid_tf.files import drafts_in, fingerprint, write_json, writing
from carotid_tf.imaging import bids
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.outputs.sidecars import read_sidecar, sidecar_path
from carotid_tf.progress import Meter, say

MASK = "_dseg.nii.gz"
SCANS_AT_ONCE = 2  # One is read or written while the network has the other.


class Segmenter(Protocol):
    """What a workflow does with a scan. It is sent to workers, so it loads its model on first use."""

    @property
    def labels(self) -> Mapping[str, int]: ...

    @property
    def provenance(self) -> dict[str, Any]:
        """The sidecar's `Workflow`, `Model`, and whatever else a mask depends on besides its scan."""

    @property
    def extras(self) -> Mapping[str, bool]:
        """The endings of the other files that it can write, and whether they are asked for."""

    def __call__(self, scan: Scan, stem: Path) -> tuple[LabelMap, dict[str, Any]]:
        """Write the extras, and return the mask and its findings for the sidecar, such as `Flags`."""


@dataclass(frozen=True)
class Batch:
    masks: dict[Path, Path] = field(default_factory=dict)  # By scan.
    failures: dict[Path, str] = field(default_factory=dict)


def segment_batch(
    scans: str | Path | Sequence[str | Path],
    out: Path,
    segmenter: Segmenter,
    participant_labels: Sequence[str] = (),
    report: bool = False,
    scheduler: str | None = None,
    threads: int | None = None,
) -> Batch:
    given = [Path(scans)] if isinstance(scans, str | Path) else [Path(scan) for scan in scans]
    inputs = find_inputs(given, out, participant_labels)
    stems = inputs.stems
    if any(map(bids.is_dataset, given)):
        bids.describe_derivative(out, segmenter.labels)
    jobs = ((scan.absolute(), stem.absolute()) for scan, stem in stems.items())
    at_once = min(SCANS_AT_ONCE, threads or usable_cores(), len(stems) or 1)
    batch = Batch(failures=inputs.failures)
    with (
        threadpool_limits(1, "blas"),  # Its idle threads would spin on the network's cores.
        workers_at(scheduler, at_once) as workers,
        Meter("Segmenting", len(stems)) as meter,
    ):
        outcomes = workers.map(partial(_attempt, segmenter), jobs, if_fatal=_killed_its_workers)
        for scan, failure in zip(stems, outcomes, strict=True):
            if failure:
                batch.failures[scan] = failure
            else:
                batch.masks[scan] = with_ending(stems[scan], MASK)
                if flags := read_sidecar(batch.masks[scan]).get("Flags"):
                    say(f"{scan}: flagged: {', '.join(flags)}")
            meter.advance(1)
    if report:
        from carotid_tf.report.cohort import write_cohort_report

        say(f"Report: {write_cohort_report(list(batch.masks.items()), batch.failures, out)}")
    return batch


def with_ending(stem: Path, ending: str) -> Path:
    return stem.with_name(stem.name + ending)


def _attempt(segmenter: Segmenter, job: tuple[Path, Path]) -> str | None:
    """The reason why the scan failed, if it did."""
    scan, stem = job
    try:
        _segment_unless_done(segmenter, scan, stem)
    except CarotidError as error:
        return str(error)
    except MemoryError:
        return f"{scan}: there is not enough memory to segment it"
    return None


def _killed_its_workers(job: tuple[Path, Path]) -> str:
    return f"{job[0]}: its worker died on every try, perhaps for lack of memory"


def _segment_unless_done(segmenter: Segmenter, path: Path, stem: Path) -> None:
    mask_path = with_ending(stem, MASK)
    origin = segmenter.provenance | {"Version": __version__, "ScanFingerprint": fingerprint(path)}
    wanted = [*(ending for ending, asked in segmenter.extras.items() if asked), MASK]
    previous = read_sidecar(mask_path)
    written = previous.get("Outputs", {})
    if not origin.items() <= previous.items():
        # If the scan now fails, nothing stale may pass for its result.
        _remove_stale(stem, written, wanted)
        written = {}
    if all(with_ending(stem, ending).exists() for ending in wanted):
        return
    scan = read_scan(path)
    with drafts_in(stem.parent, stem) as folder:
        with naming(path):
            mask, findings = segmenter(scan, folder / stem.name)
        write_volume(mask, folder / mask_path.name)
        new = [draft for draft in folder.iterdir() if not (stem.parent / draft.name).exists()]
        written |= {draft.name.removeprefix(stem.name): fingerprint(draft) for draft in new}
        write_json(sidecar_path(mask_path), origin | findings | {"Outputs": written})
        for draft in new:
            draft.replace(stem.parent / draft.name)


def _remove_stale(stem: Path, written: Mapping[str, str], wanted: Sequence[str]) -> None:
    """Delete an earlier result, but no file that somebody else has made or corrected."""
    files = {ending: with_ending(stem, ending) for ending in (*written, *wanted)}
    ours = [file for end, file in files.items() if file.exists() and fingerprint(file) == written.get(end)]
    for file in map(files.__getitem__, wanted):
        if file.exists() and file not in ours:
            raise CarotidError(
                f"{file}: would be replaced, but was edited or comes from elsewhere: "
                "move it, or choose another output folder"
            )
    for file in (*ours, sidecar_path(files[MASK])):
        with writing(file):
            file.unlink(missing_ok=True)
