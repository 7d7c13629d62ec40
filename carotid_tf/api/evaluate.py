"""Scoring masks against references."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from carotid_tf.api.segmentation import name_of, sidecar_of
from carotid_tf.errors import CarotidError, Problems
from carotid_tf.imaging.read import ImageSource, source_name
from carotid_tf.measure.mask_files import MaskKind
from carotid_tf.measure.overlap import Scores
from carotid_tf.outputs.names import find_masks, mask_name, masks_at, repeated_names
from carotid_tf.workflows import FOLDERS, masks_of, name_in

Row = dict[str, float]
Given = TypeVar("Given")
Found = TypeVar("Found")


@dataclass(frozen=True)
class Evaluation:
    """Scores by name and their mean, with the names that found no partner."""

    cases: dict[str, Scores]
    mean: Scores
    without_prediction: list[str]
    without_reference: list[str]
    mean_of_found: Scores  # For each side, over only the cases that have distances.


def evaluate(prediction: ImageSource, reference: ImageSource, kind: str | None = None) -> Evaluation:
    """Score a mask, or a folder of `*_dseg.nii.gz`, against the reference of the same name.

    A mask is a path, a result of `segment_scan`, a nibabel image or a `LabelMap`.
    `kind` is "ica" or "pvs". By default it is what the predictions' sidecars say, or else "ica".
    A missed artery, or a mask that the folder lacks, scores 0 and is infinitely far. The mean counts both.
    """
    if isinstance(prediction, str | PathLike) and isinstance(reference, str | PathLike):
        return _evaluate_files(Path(prediction), Path(reference), kind)
    for source in (prediction, reference):
        if isinstance(source, str | PathLike) and Path(source).is_dir():
            raise CarotidError(f"{source}: is a folder, but a mask in memory is scored against one mask")
    scores = _score(_mask_kind(kind, [prediction]), prediction, reference)
    return Evaluation({name_of(prediction): scores}, scores, [], [], scores)


def _evaluate_files(prediction: Path, reference: Path, kind: str | None) -> Evaluation:
    masks = _mask_kind(kind, _paired_masks(prediction, reference))
    kind = masks.workflow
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
            cases[name] = _score(masks, predictions.get(name), references[name])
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


def _score(masks: MaskKind, prediction: ImageSource | None, reference: ImageSource) -> Scores:
    read, score = masks.read, masks.scores
    if prediction is not None:
        return score(*_all(read, [prediction, reference]))
    truth = read(reference)
    return {part: _worst(metrics) for part, metrics in score(truth, truth).items()}


def _all(function: Callable[[Given], Found], masks: Sequence[Given]) -> list[Found]:
    """What `function` gives for each mask, or else all its failures at once."""
    found, problems = [], Problems()
    for mask in masks:
        with problems.gather():
            found.append(function(mask))
    problems.raise_any()
    return found


def _mask_kind(asked: str | None, predictions: Sequence[ImageSource]) -> MaskKind:
    names = {asked} if asked else {name_in(sidecar_of(mask)) for mask in predictions}
    if len(names) == 1 and (masks := masks_of(*names)) and masks.score:
        return masks
    scored = [each.workflow for each in map(masks_of, FOLDERS) if each and each.score]
    raise CarotidError(
        f"{source_name(predictions[0])}: cannot score {' and '.join(sorted(names))} masks here; "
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
