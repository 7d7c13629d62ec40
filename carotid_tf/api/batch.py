"""Segmenting many scans, for any workflow. A bad scan stops no other, and finished ones are skipped."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from carotid_tf import __version__
from carotid_tf.api.inputs import Inputs, as_paths, find_inputs
from carotid_tf.engine.model import Model
from carotid_tf.engine.runtime import usable_cores
from carotid_tf.engine.workers import workers_at
from carotid_tf.engine.workflow import Workflow
from carotid_tf.errors import NO_MEMORY, CarotidError, naming
from carotid_tf.files import drafts_in
from carotid_tf.imaging import bids
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.outputs.derivative import (
    LABEL_TABLE,
    describe_derivative,
    names_other_labels,
    source_fields,
    write_label_table,
)
from carotid_tf.outputs.failures import forget_failures, note_failures
from carotid_tf.outputs.names import MASK, with_ending
from carotid_tf.outputs.result import Result, TakenError
from carotid_tf.outputs.sources import Source, image_fingerprint
from carotid_tf.progress import Meter, say

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

SCANS_AT_ONCE = 2  # One is read or written while the network has the other.
OWN_LABEL_TABLE = f"_{LABEL_TABLE}"


@dataclass(frozen=True)
class Segmenter:
    """A workflow with a model and the user's choices. It is sent to workers."""

    workflow: Workflow
    model: Model
    extras: Sequence[str] = ()  # The endings of the optional outputs that are asked for.
    companions: Mapping[str, Path] = field(default_factory=dict)  # What the user gave, by role.

    @property
    def endings(self) -> list[str]:
        """Those of the files that go beside each mask."""
        return [*self.workflow.outputs, *self.extras]

    def companions_of(self, name: str) -> dict[str, Path]:
        return {role: self.workflow.companions[role](name, given) for role, given in self.companions.items()}

    def origin(self, name: str) -> dict[str, Any]:
        """All that decides the result of the scan of this name, besides the scan."""
        given = {role: image_fingerprint(path) for role, path in self.companions_of(name).items()}
        images = {f"{role}Fingerprint": given.get(role) for role in self.workflow.companions}
        return {"Workflow": self.workflow.name, "Model": self.model.identity, "Version": __version__} | images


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
    """Segment the scans whose results in `out` are missing or stale."""
    given = as_paths(scans)
    inputs = find_inputs(given, out, participant_labels)
    if report:
        from carotid_tf.report.cohort import require_own_report, write_cohort_report

        require_own_report(out)
    raw = list(filter(bids.is_dataset, given))
    datasets = describe_derivative(out, segmenter.workflow.labels, raw, segmenter.endings) if raw else {}
    workflow = segmenter.workflow.name
    if shared := any(_belongs_to_another(workflow, stem) for stem in inputs.stems.values()):
        say(f"{out}: holds another workflow's masks of these names, so new ones end in desc-{workflow}{MASK}")
    task = _Task(segmenter, shared, names_other_labels(out, segmenter.workflow.labels), datasets)
    batch = _run(task, inputs, scheduler, threads)
    forget_failures(out, workflow, batch.masks)
    note_failures(out, workflow, batch.failures, inputs.stems)
    if report:
        say(f"Report: {write_cohort_report(batch.masks, batch.failures, out)}")
    return batch


@dataclass(frozen=True)
class _Task:
    """What a worker does with a scan and the stem of its outputs."""

    segmenter: Segmenter
    shared: bool  # With another workflow, which has the plain names.
    with_label_table: bool
    datasets: Mapping[Path, str]  # The raw BIDS datasets, with the names that sidecars call them by.

    def __call__(self, job: tuple[Path, Path]) -> Result:
        with suppress(TakenError):  # The second try finds what the other process wrote.
            return self._segment_unless_done(*job)
        return self._segment_unless_done(*job)

    def _segment_unless_done(self, path: Path, stem: Path) -> Result:
        segmenter, workflow = self.segmenter, self.segmenter.workflow
        source, origin = Source.of(path, stem.parent), segmenter.origin(stem.name)
        wanted = [MASK, *segmenter.endings, *([OWN_LABEL_TABLE] if self.with_label_table else [])]
        result = Result.of(workflow.name, stem, self.shared).renew(source, origin, wanted)
        if result.has(wanted):
            return result
        scan = read_scan(path)
        with drafts_in(stem.parent, stem) as folder:
            draft = folder / stem.name
            with naming(path):
                found = workflow.segment(scan, segmenter.model, segmenter.companions_of(stem.name))
                for ending in segmenter.endings:
                    found.writers[ending](with_ending(draft, ending))
            write_volume(found.mask, with_ending(draft, MASK))
            if self.with_label_table:
                write_label_table(with_ending(draft, OWN_LABEL_TABLE), workflow.labels)
            return result.complete(draft, source_fields(path, self.datasets) | found.sidecar)


def segment_inputs(
    inputs: Inputs,
    segmenter: Segmenter,
    datasets: Mapping[Path, str],
    scheduler: str | None,
    threads: int | None,
) -> Batch:
    """Segment scans whose outputs' places are settled, for a command that goes on to use the masks."""
    return _run(
        _Task(segmenter, shared=False, with_label_table=False, datasets=datasets), inputs, scheduler, threads
    )


def outcomes(
    title: str,
    task: Callable[[Job], Outcome],
    jobs: Mapping[Path, Job],
    scheduler: str | None,
    threads: int | None,
) -> Iterator[tuple[Path, Outcome | str]]:
    """Do each scan's job, here or on a cluster, and give its outcome or the reason why it failed."""
    at_once = min(SCANS_AT_ONCE, threads or usable_cores(), len(jobs) or 1)
    with (
        threadpool_limits(1, "blas"),  # Its idle threads would spin on the network's cores.
        workers_at(scheduler, at_once) as workers,
        Meter(title, len(jobs)) as meter,
    ):
        done = workers.map(
            partial(_attempt, task),
            zip(map(Path.absolute, jobs), jobs.values(), strict=True),
            _killed_its_workers,
        )
        for scan, outcome in zip(jobs, done, strict=True):
            yield scan, outcome
            meter.advance(1)


def _attempt(task: Callable[[Job], Outcome], named: tuple[Path, Job]) -> Outcome | str:
    try:
        return task(named[1])
    except CarotidError as error:
        return str(error)
    except MemoryError:
        return f"{named[0]}: {NO_MEMORY}"


def _run(task: _Task, inputs: Inputs, scheduler: str | None, threads: int | None) -> Batch:
    jobs = {scan: (scan.absolute(), stem.absolute()) for scan, stem in inputs.stems.items()}
    batch = Batch(failures=inputs.failures)
    for scan, outcome in outcomes("Segmenting", task, jobs, scheduler, threads):
        if isinstance(outcome, str):
            batch.failures[scan] = outcome
        else:
            batch.masks[scan] = inputs.stems[scan].with_name(outcome.mask.name)
            _say_flags(scan, outcome.record.get("Flags") or [], task.segmenter.workflow)
    return batch


def _say_flags(scan: Path, flags: Sequence[str], workflow: Workflow) -> None:
    sentences = workflow.explain(flags)
    for flag in flags:
        say(f"{scan}: flagged: {flag}" + (f": {sentences[flag]}" if flag in sentences else ""))


def _belongs_to_another(workflow: str, stem: Path) -> bool:
    with suppress(CarotidError):  # A damaged sidecar fails its own scan, and no other.
        return Result.at(stem).workflow not in (None, workflow)
    return False


def _killed_its_workers(named: tuple[Path, Any]) -> Any:
    return f"{named[0]}: its worker died on every try, perhaps for lack of memory"
