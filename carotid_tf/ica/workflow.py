"""The carotid workflow: both internal carotid arteries in a T1."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np

from carotid_tf.annotations.boxes import boxes_around
from carotid_tf.engine.model import Facts, ModelKind
from carotid_tf.engine.run import Run
from carotid_tf.engine.workflow import Findings, Workflow
from carotid_tf.ica.arteries import FLAGS, find_carotids
from carotid_tf.ica.masks import MASKS
from carotid_tf.ica.panel import PANEL
from carotid_tf.ica.sighting import Finder
from carotid_tf.imaging.intensity import to_bytes
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import IcaRecipe

PROBABILITIES, BOXES = "_probseg.nii.gz", "_boxes.nii.gz"  # Outputs that are written on request.


class IcaFacts(Facts):
    pseudo_rgb: bool

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(spacing_mm=1.0, pseudo_rgb=run.recipe(IcaRecipe).pseudo_rgb)


def head_in_bytes(head: np.ndarray, constants: IcaConstants) -> np.ndarray:
    """The head that an export or a server is sent, in the 8 bits that the model would reduce it to anyway."""
    return to_bytes(head, constants.headroom)


def _find(scan: Scan, finder: Finder, companions: Mapping[str, Path]) -> Findings:
    found = find_carotids(scan, finder)

    def write_probabilities(path: Path) -> None:
        write_volume(scan.with_array(resample(found.window, scan.grid).array.clip(0, 1)), path)

    def write_boxes(path: Path) -> None:
        write_volume(boxes_around(found.mask), path)

    arteries = found.arteries.items()
    details = {
        "ExpectedDice": {side: one.expected_dice and round(one.expected_dice, 2) for side, one in arteries},
        "Confidence": {side: round(one.confidence, 3) for side, one in arteries},
        "LengthCovered_mm": {side: round(one.tube.centerline.length_mm, 1) for side, one in arteries},
        "Doubtful": {
            side: [each.as_json() for each in one.doubtful_stretches]
            for side, one in arteries
            if one.doubtful_stretches
        },
        "Bridged": {side: [each.as_json() for each in one.bridges] for side, one in arteries if one.bridges},
    }
    writers = {PROBABILITIES: write_probabilities, BOXES: write_boxes}
    return Findings(found.mask, found.flags, details, writers)


WORKFLOW = Workflow(
    masks=MASKS,
    flags=FLAGS,
    model=ModelKind(
        "carotid_tf.ica.model:CarotidModel",
        IcaConstants,
        IcaFacts,
        served_as="carotid",
        is_bundled=True,
        to_bytes=head_in_bytes,
    ),
    find=_find,
    panel=PANEL,
)
