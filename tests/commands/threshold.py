"""A workflow that takes no time, and scans for it."""

from types import SimpleNamespace

import numpy as np

from carotid_tf import LabelMap, Scan
from carotid_tf.api.batch import Segmenter
from carotid_tf.engine.workflow import Findings, Workflow
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.mask_files import MaskKind

NOTE = "_note.txt"


class Threshold(Segmenter):
    """It notes each scan that it segments in `seen`. `masks` is a folder with a NAME.nii for each scan."""

    def __init__(self, model="one", note=False, failure=None, workflow="test", labels=None, masks=None):
        declared = Workflow(
            MaskKind(workflow, labels or {"bright": 1}),
            {},
            None,
            self.find,
            companions={"Mask": _mask_of} if masks else {},
        )
        super().__init__(
            declared, SimpleNamespace(identity=model), [NOTE] * note, {"Mask": masks} if masks else {}
        )
        self.seen, self.failure = [], failure

    def find(self, scan, model, companions):
        self.seen.append(companions["Mask"].stem if companions else scan)
        if self.failure and not self.extras:
            raise self.failure
        return Findings(
            LabelMap(scan.array > 0.5, scan.affine, scan.forms), [], writers={NOTE: self.write_note}
        )

    def write_note(self, path):
        path.write_text(self.model.identity)
        if self.failure:
            raise self.failure


def _mask_of(name, folder):
    return folder / f"{name}.nii"


def write_scan(path, seed=0):
    write_volume(Scan(np.random.default_rng(seed).random((8, 8, 8)), np.eye(4)), path)
    return path


def names(folder):
    return sorted(file.name for file in folder.iterdir())


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
