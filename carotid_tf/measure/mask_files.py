"""Reading a mask of the two carotids."""

from pathlib import Path

import numpy as np

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.vessel.sides import NOT_SCORED

CAROTIDS = "ica"  # The workflow, as sidecars name it.


def read_carotids(path: Path) -> LabelMap:
    """A mask whose labels are 1 left, 2 right and perhaps 3, not scored."""
    workflow = read_sidecar(path).get("Workflow", CAROTIDS)
    if workflow != CAROTIDS:
        raise CarotidError(f"{path}: is a {workflow} mask, by its sidecar, not a mask of the two carotids")
    mask = read_labels(path)
    if (highest := np.max(mask.array)) > NOT_SCORED:
        raise CarotidError(
            f"{path}: holds label {highest}, but a carotid mask has 1 for left and 2 for right"
        )
    return mask
