"""Reading a mask that must be of one workflow."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import ImageSource, as_labels, source_name
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.vessel.sides import NOT_SCORED, SIDES


def read_mask(source: ImageSource, workflow: str, labels: Mapping[str, int], highest: int | None) -> LabelMap:
    """A label map, unless its sidecar names another workflow or it holds a label above `highest`."""
    sidecar = read_sidecar(Path(source)) if isinstance(source, str | PathLike) else {}
    if (found := sidecar.get("Workflow", workflow)) != workflow:
        raise CarotidError(f"{source}: is a {found} mask, by its sidecar, but this needs {workflow} masks")
    mask = as_labels(source)
    if highest is not None and (held := mask.array.max()) > highest:
        meanings = " and ".join(f"{label} for {name}" for name, label in labels.items())
        raise CarotidError(f"{source_name(source)}: holds label {held}, but {workflow} masks have {meanings}")
    return mask


def read_carotids(source: ImageSource) -> LabelMap:
    """What `read_mask` of `ica.workflow.WORKFLOW` gives."""
    return read_mask(source, "ica", SIDES, NOT_SCORED)
