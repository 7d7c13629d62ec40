"""Scoring masks against references."""

import math
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from carotid_tf.errors import CarotidError, Problems
from carotid_tf.imaging.read import read_labels
from carotid_tf.measure.mask_files import read_carotids
from carotid_tf.measure.overlap import Scores, score_carotids, score_spaces
from carotid_tf.outputs.names import find_masks, mask_name
from carotid_tf.outputs.sidecars import read_sidecar

KINDS = {"ica": (read_carotids, score_carotids), "pvs": (read_labels, score_spaces)}


@dataclass(frozen=True)
class Evaluation:
    """Scores by name and their mean, with the names that found no partner."""

    cases: dict[str, Scores]
    mean: Scores
    without_prediction: list[str]
    without_reference: list[str]


def evaluate(prediction: str | Path, reference: str | Path, kind: str | None = None) -> Evaluation:
    """Score a mask, or a folder of `*_dseg.nii.gz`, against the reference of the same name.

    `kind` is "ica" or "pvs". By default it is what the predictions' sidecars say, or else "ica".
    A missed artery has no distance (infinity), so the mean distances leave it out. Its Dice of 0 counts.
    """
    predictions, references = _find(Path(prediction), Path(reference))
    paired = {name: path for name, path in predictions.items() if name in references}
    if not paired:
        raise CarotidError(f"{prediction}: no mask has the name of a mask in {reference}")
    read, score = KINDS[_kind(kind, list(paired.values()))]
    cases = {}
    problems = Problems()
    for name, path in paired.items():
        masks = []
        for file in (path, references[name]):
            with problems.gather():
                masks.append(read(file))
        if not problems.messages:
            cases[name] = score(*masks)
    problems.raise_any()
    return Evaluation(
        cases,
        _mean(list(cases.values())),
        without_prediction=sorted(references.keys() - paired.keys()),
        without_reference=sorted(predictions.keys() - paired.keys()),
    )


def _find(prediction: Path, reference: Path) -> list[dict[str, Path]]:
    if prediction.is_file() and reference.is_file():
        return [{mask_name(prediction): path} for path in (prediction, reference)]
    found = []
    problems = Problems()
    for path in (prediction, reference):
        with problems.gather():
            found.append(find_masks([path]))
    problems.raise_any()
    return found


def _kind(asked: str | None, predictions: list[Path]) -> str:
    kinds = {asked} if asked else {str(read_sidecar(path).get("Workflow", "ica")) for path in predictions}
    if len(kinds) > 1 or not kinds <= KINDS.keys():
        raise CarotidError(
            f"{predictions[0]}: cannot score {' and '.join(sorted(kinds))} masks here; "
            f"they must all be {' or all '.join(KINDS)}"
        )
    return kinds.pop()


def _mean(cases: list[Scores]) -> Scores:
    return {
        part: {metric: _finite_mean([case[part][metric] for case in cases]) for metric in metrics}
        for part, metrics in cases[0].items()
    }


def _finite_mean(values: list[float]) -> float:
    return fmean([value for value in values if math.isfinite(value)] or [math.inf])
