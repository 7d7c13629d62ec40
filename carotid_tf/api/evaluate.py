"""Scoring masks against references."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from carotid_tf.engine.workflow import Workflow
from carotid_tf.errors import CarotidError, Problems
from carotid_tf.measure.overlap import Scores
from carotid_tf.outputs.names import find_masks, mask_name, masks_at, repeated_names
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.workflows import all_workflows, name_in, workflow_named

Row = dict[str, float]
Found = TypeVar("Found")


@dataclass(frozen=True)
class Evaluation:
    """Scores by name and their mean, with the names that found no partner."""

    cases: dict[str, Scores]
    mean: Scores
    without_prediction: list[str]
    without_reference: list[str]
    mean_of_found: Scores  # For each side, over only the cases that have distances.


def evaluate(prediction: str | Path, reference: str | Path, kind: str | None = None) -> Evaluation:
    """Score a mask, or a folder of `*_dseg.nii.gz`, against the reference of the same name.

    `kind` is "ica" or "pvs". By default it is what the predictions' sidecars say, or else "ica".
    A missed artery, or a mask that the folder lacks, scores 0 and is infinitely far. The mean counts both.
    """
    prediction, reference = Path(prediction), Path(reference)
    workflow = _workflow(kind, _paired_masks(prediction, reference))
    kind = workflow.name
    repeated = repeated_names([prediction, reference], kind)
    predictions, references = (find_masks([path], kind, repeated) for path in (prediction, reference))
    if prediction.is_file() and reference.is_file():
        references = {mask_name(prediction): reference}
    if not (paired := predictions.keys() & references.keys()):
        raise CarotidError(f"{prediction}: no {kind} mask has the name and subfolder of one in {reference}")
    cases = {}
    problems = Problems()
    for name in references if prediction.is_dir() else paired:
        with problems.gather():
            cases[name] = _score(workflow, predictions.get(name), references[name])
    problems.raise_any()
    return Evaluation(
        cases,
        _by_part(cases, _mean),
        without_prediction=sorted(references.keys() - predictions.keys()),
        without_reference=sorted(predictions.keys() - references.keys()),
        mean_of_found=_by_part(cases, _mean_of_found),
    )


def _paired_masks(prediction: Path, reference: Path) -> list[Path]:
    """The predictions, of any workflow, that have a reference."""
    if prediction.is_file() and reference.is_file():
        return [prediction]
    predictions, references = _all(masks_at, [prediction, reference])
    names = set(map(mask_name, references))
    if not (paired := [path for path in predictions if mask_name(path) in names]):
        raise CarotidError(f"{prediction}: no mask has the name of a mask in {reference}")
    return paired


def _score(workflow: Workflow, prediction: Path | None, reference: Path) -> Scores:
    read, score = workflow.read_mask, workflow.scores
    if prediction:
        return score(*_all(read, [prediction, reference]))
    truth = read(reference)
    return {part: _worst(metrics) for part, metrics in score(truth, truth).items()}


def _all(function: Callable[[Path], Found], paths: list[Path]) -> list[Found]:
    """What `function` gives for each path, or else all its failures at once."""
    found, problems = [], Problems()
    for path in paths:
        with problems.gather():
            found.append(function(path))
    problems.raise_any()
    return found


def _workflow(asked: str | None, predictions: list[Path]) -> Workflow:
    names = {asked} if asked else {name_in(read_sidecar(path)) for path in predictions}
    if len(names) == 1 and (workflow := workflow_named(*names)) and workflow.score:
        return workflow
    scored = [workflow.name for workflow in all_workflows() if workflow.score]
    raise CarotidError(
        f"{predictions[0]}: cannot score {' and '.join(sorted(names))} masks here; "
        f"they must all be {' or all '.join(scored)}, or else choose with --kind"
    )


def _worst(metrics: Iterable[str]) -> Row:
    return {metric: math.inf if metric.endswith("_mm") else 0.0 for metric in metrics}


def _by_part(cases: dict[str, Scores], average: Callable[[list[Row]], Row]) -> Scores:
    return {part: average([case[part] for case in cases.values()]) for part in next(iter(cases.values()))}


def _mean(rows: list[Row]) -> Row:
    return {metric: fmean(row[metric] for row in rows) for metric in rows[0]}


def _mean_of_found(rows: list[Row]) -> Row:
    return _mean([row for row in rows if all(map(math.isfinite, row.values()))] or rows)
