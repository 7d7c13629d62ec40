"""Reading a mask that must be of one workflow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import ImageSource, as_labels, source_name
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.measure.overlap import Scores
from carotid_tf.outputs.sidecars import read_sidecar


@dataclass(frozen=True, eq=False)
class MaskKind:
    """What a workflow's masks hold, and how they are scored.

    Each paper's folder declares one in its `masks.py`, apart from the rest of its `Workflow`, so that scoring
    does not wait for the code that predicts.
    """

    workflow: str  # As runs, exports and sidecars store it. It is also the folder's name.
    labels: Mapping[str, int]
    highest_label: int | None = None  # That a mask or a reference may hold, if there is a limit.
    score: Callable[[LabelMap, LabelMap], Scores] | None = None  # A mask against a reference mask.

    def read(self, source: ImageSource) -> LabelMap:
        """A mask from a file or from memory, unless its sidecar or its labels show that it is another's."""
        sidecar = read_sidecar(Path(source)) if isinstance(source, str | PathLike) else {}
        if (found := sidecar.get("Workflow", self.workflow)) != self.workflow:
            raise CarotidError(
                f"{source}: is a {found} mask, by its sidecar, but this needs {self.workflow} masks"
            )
        mask = as_labels(source)
        if self.highest_label is not None and (held := mask.array.max()) > self.highest_label:
            meanings = " and ".join(f"{label} for {name}" for name, label in self.labels.items())
            raise CarotidError(
                f"{source_name(source)}: holds label {held}, but {self.workflow} masks have {meanings}"
            )
        return mask

    def scores(self, mask: LabelMap, reference: LabelMap) -> Scores:
        if self.score is None:
            raise TypeError(f"{self.workflow} masks are not scored against masks")
        return self.score(mask, reference)
