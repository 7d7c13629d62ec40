"""What is particular to a paper. Batches, reports, scoring, export and the client take it as one object."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.engine.model import Model, ModelKind
from carotid_tf.imaging.read import ImageSource
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.measure.mask_files import MaskKind
from carotid_tf.outputs.flags import SCAN_FLAGS, scan_flags

Table = dict[str, dict[str, Any]]  # By row, then by column.


@dataclass(frozen=True, eq=False)
class Findings:
    """What a workflow found in one scan."""

    mask: LabelMap
    flags: list[str]  # Codes.
    details: Mapping[str, Any] = field(default_factory=dict)  # For the sidecar.
    writers: Mapping[str, Callable[[Path], None]] = field(default_factory=dict)  # For each output's ending.

    @property
    def sidecar(self) -> dict[str, Any]:
        return {"Flags": self.flags, **self.details}


@dataclass(frozen=True)
class Span:
    """A named stretch of a reformation, by its distances from the lower edge."""

    name: str
    start_mm: float
    end_mm: float
    is_warning: bool = False


@dataclass(frozen=True, eq=False)
class Reformation:
    """A curved surface through a scan, to be shown flat."""

    title: str
    points_mm: np.ndarray  # [across, up, xyz]
    outlines: Mapping[int, Scan]  # By label, a field that crosses one half at its contour.
    spans: Sequence[Span] = ()


def _measures_in_sidecar(mask: LabelMap, sidecar: Mapping[str, Any]) -> Table:
    return sidecar.get("Measures", {})


def _no_reformations(mask: LabelMap, sidecar: Mapping[str, Any]) -> list[Reformation]:
    return []


@dataclass(frozen=True)
class Panel:
    """What a report shows of a mask. Its functions take the mask and its sidecar."""

    measures: Callable[[LabelMap, Mapping[str, Any]], Table] = _measures_in_sidecar
    listed: Sequence[str] | None = None  # The columns that the list of scans shows, if not all.
    groups: Mapping[str, str] = field(default_factory=dict)  # By the prefix of some columns, their heading.
    reformations: Callable[[LabelMap, Mapping[str, Any]], list[Reformation]] = _no_reformations
    has_table: bool = False  # Whether its measures are those of `measures.csv`, which the report then offers.


@dataclass(frozen=True, eq=False)
class Workflow:
    """Each paper's folder declares one, as `WORKFLOW` in its `workflow.py`. It is sent to workers."""

    masks: MaskKind  # Its name, its labels and its scores.
    flags: Mapping[str, str]  # By code, the sentence that explains it. `SCAN_FLAGS` are added to these.
    model: ModelKind
    # Takes the scan, a `Model`, and by role the path of each companion that was given.
    find: Callable[[Scan, Any, Mapping[str, Path]], Findings]
    outputs: Sequence[str] = ()  # The endings of the files that go beside every mask.
    # Other images that a mask may depend on. By role: from a scan's name and what the user gave, the file.
    companions: Mapping[str, Callable[[str, Path], Path]] = field(default_factory=dict)
    panel: Panel = field(default_factory=Panel)

    @property
    def name(self) -> str:
        return self.masks.workflow

    @property
    def labels(self) -> Mapping[str, int]:
        return self.masks.labels

    def segment(self, scan: Scan, model: Model, companions: Mapping[str, Path] | None = None) -> Findings:
        found = self.find(scan, model, companions or {})
        return replace(found, flags=[*found.flags, *scan_flags(scan)])

    def explain(self, flags: Sequence[str]) -> dict[str, str]:
        """The sentence of each code that has one. Release 0.1.0 wrote some flags as sentences."""
        sentences = {**SCAN_FLAGS, **self.flags}
        return {flag: sentences[flag] for flag in flags if flag in sentences}

    def read_mask(self, source: ImageSource) -> LabelMap:
        """A mask from a file or from memory, unless its sidecar or its labels show that it is another's."""
        return self.masks.read(source)
