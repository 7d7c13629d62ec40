"""Segmenting many scans, for any workflow. A bad scan stops no other, and finished ones are skipped."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from carotid_tf import __version__
from carotid_tf.api.inputs import Inputs, find_inputs
from carotid_tf.engine.runtime import usable_cores
from carotid_tf.engine.workers import workers_at
from carotid_tf.errors import NO_MEMORY, CarotidError, naming
from carotid_tf.files import drafts_in
from carotid_tf.imaging import bids
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.outputs.derivative import (
    LABEL_TABLE,
    describe_derivative,
    names_other_labels,
    write_label_table,
)
from carotid_tf.outputs.failures import forget_failures, note_failures
from carotid_tf.outputs.names import MASK, with_ending
from carotid_tf.outputs.result import Result, TakenError
from carotid_tf.outputs.sources import Source, image_fingerprint
from carotid_tf.progress import Meter, say

SCANS_AT_ONCE = 2  # One is read or written while the network has the other.
OWN_LABEL_TABLE = f"_{LABEL_TABLE}"

OtherImages = Callable[
    [str], Mapping[str, Path]
]  # From a scan's name, those that its mask depends on, by role.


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


def _no_other_images(name: str) -> Mapping[str, Path]:
    return {}


def segment_batch(
    scans: str | Path | Sequence[str | Path],
    out: Path,
    segmenter: Segmenter,
    participant_labels: Sequence[str] = (),
    report: bool = False,
    scheduler: str | None = None,
    threads: int | None = None,
    other_images: OtherImages = _no_other_images,
) -> Batch:
    """Segment the scans whose results in `out` are missing or stale."""
    given = [Path(scans)] if isinstance(scans, str | Path) else [Path(scan) for scan in scans]
    inputs = find_inputs(given, out, participant_labels)
    if report:
        from carotid_tf.report.cohort import require_own_report, write_cohort_report

        require_own_report(out)
    if any(map(bids.is_dataset, given)):
        describe_derivative(out, segmenter.labels)
    workflow = segmenter.provenance["Workflow"]
    if shared := any(_belongs_to_another(workflow, stem) for stem in inputs.stems.values()):
        say(f"{out}: holds another workflow's masks of these names, so new ones end in desc-{workflow}{MASK}")
    task = _Task(segmenter, other_images, shared, names_other_labels(out, segmenter.labels))
    batch = _run(task, inputs, scheduler, threads)
    forget_failures(out, workflow, batch.masks)
    if report:
        note_failures(out, workflow, batch.failures)
        say(f"Report: {write_cohort_report(batch.masks, batch.failures, out)}")
    return batch


@dataclass(frozen=True)
class _Task:
    """What a worker does with a scan and the stem of its outputs."""

    segmenter: Segmenter
    other_images: OtherImages
    shared: bool  # With another workflow, which has the plain names.
    with_label_table: bool

    def __call__(self, job: tuple[Path, Path]) -> Result | str:
        """The result, or the reason why the scan failed."""
        try:
            with suppress(TakenError):  # The second try finds what the other process wrote.
                return self._segment_unless_done(*job)
            return self._segment_unless_done(*job)
        except CarotidError as error:
            return str(error)
        except MemoryError:
            return f"{job[0]}: {NO_MEMORY}"

    def _segment_unless_done(self, path: Path, stem: Path) -> Result:
        source, origin = Source.of(path, stem.parent), self._origin(stem.name)
        extras = {**self.segmenter.extras, OWN_LABEL_TABLE: self.with_label_table}
        wanted = [MASK, *(ending for ending, asked in extras.items() if asked)]
        result = Result.of(origin["Workflow"], stem, self.shared).renew(source, origin, wanted)
        if result.has(wanted):
            return result
        scan = read_scan(path)
        with drafts_in(stem.parent, stem) as folder:
            draft = folder / stem.name
            with naming(path):
                mask, findings = self.segmenter(scan, draft)
            write_volume(mask, with_ending(draft, MASK))
            if self.with_label_table:
                write_label_table(with_ending(draft, OWN_LABEL_TABLE), self.segmenter.labels)
            return result.complete(draft, findings)

    def _origin(self, name: str) -> dict[str, Any]:
        """All that decides a result, besides its scan."""
        images = {f"{role}Fingerprint": image_fingerprint(at) for role, at in self.other_images(name).items()}
        return self.segmenter.provenance | {"Version": __version__} | images


def _run(task: _Task, inputs: Inputs, scheduler: str | None, threads: int | None) -> Batch:
    stems = inputs.stems
    jobs = ((scan.absolute(), stem.absolute()) for scan, stem in stems.items())
    at_once = min(SCANS_AT_ONCE, threads or usable_cores(), len(stems) or 1)
    batch = Batch(failures=inputs.failures)
    with (
        threadpool_limits(1, "blas"),  # Its idle threads would spin on the network's cores.
        workers_at(scheduler, at_once) as workers,
        Meter("Segmenting", len(stems)) as meter,
    ):
        for scan, outcome in zip(stems, workers.map(task, jobs, if_fatal=_killed_its_workers), strict=True):
            if isinstance(outcome, str):
                batch.failures[scan] = outcome
            else:
                batch.masks[scan] = stems[scan].with_name(outcome.mask.name)
                if flags := outcome.record.get("Flags"):
                    say(f"{scan}: flagged: {', '.join(flags)}")
            meter.advance(1)
    return batch


def _belongs_to_another(workflow: str, stem: Path) -> bool:
    with suppress(CarotidError):  # A damaged sidecar fails its own scan, and no other.
        return Result.at(stem).workflow not in (None, workflow)
    return False


def _killed_its_workers(job: tuple[Path, Path]) -> Result | str:
    return f"{job[0]}: its worker died on every try, perhaps for lack of memory"
