"""A workflow that takes no time, and scans for it."""

from dataclasses import dataclass, field

import numpy as np

from carotid_tf import LabelMap, Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.outputs.names import with_ending


@dataclass
class Threshold:
    model: str = "one"
    note: bool = False
    failure: BaseException | None = None
    seen: list = field(default_factory=list)
    workflow: str = "test"
    labels: dict = field(default_factory=lambda: {"bright": 1})

    @property
    def provenance(self):
        return {"Workflow": self.workflow, "Model": self.model}

    @property
    def extras(self):
        return {"_note.txt": self.note}

    def __call__(self, scan, stem):
        self.seen.append(stem.name)
        if self.note:
            with_ending(stem, "_note.txt").write_text(self.model)
        if self.failure:
            raise self.failure
        return LabelMap(scan.array > 0.5, scan.affine, scan.forms), {"Flags": []}


def write_scan(path, seed=0):
    write_volume(Scan(np.random.default_rng(seed).random((8, 8, 8)), np.eye(4)), path)
    return path


def names(folder):
    return sorted(file.name for file in folder.iterdir())


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
