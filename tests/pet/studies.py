"""A small simulated study, and copies of it that were altered."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import nibabel
import numpy as np
from pet.small_head import small_head

from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.outputs.sidecars import read_sidecar as sidecar_of
from carotid_tf.phantoms.pet import SEVENTEEN_FRAMES_S, Acquisition, PetPhantom, simulate_pet
from carotid_tf.phantoms.pet_files import write_series

TINY = {"FrameTimesStart": [0, 10, 30], "FrameDuration": [10, 20, 300], "Units": "Bq/mL"}


def read_columns(path):
    return np.genfromtxt(path, names=True, delimiter="\t")


def tiny_pet(folder, frames=3, name="a_pet", **changes):
    filling = np.ones((4, 4, 4, frames), np.float32) * np.arange(1, frames + 1, dtype=np.float32)
    nibabel.Nifti1Image(filling, np.eye(4)).to_filename(folder / f"{name}.nii")
    sidecar = {key: value for key, value in (TINY | changes).items() if value is not None}
    (folder / f"{name}.json").write_text(json.dumps(sidecar), encoding="utf-8-sig")
    return folder / f"{name}.nii"


@cache
def _simulated():
    head, arteries = small_head()
    acquisition = Acquisition(4, 2, 2, voxel_mm=2.4, frames_s=SEVENTEEN_FRAMES_S)
    return head, arteries, simulate_pet(head, arteries, acquisition)


@dataclass
class Study:
    head: Scan
    arteries: LabelMap
    phantom: PetPhantom
    t1: Path
    mask: Path
    pet: Path

    @classmethod
    def within(cls, folder):
        study = cls(*_simulated(), folder / "T1w.nii", folder / "mask.nii", folder / "sub-phantom_pet.nii.gz")
        write_volume(study.head, study.t1)
        write_volume(study.arteries, study.mask)
        write_series(study.phantom, study.pet)
        return study

    @property
    def frames(self):
        return self.phantom.frames.copy()

    def area_ratio(self, curve):
        return curve @ SEVENTEEN_FRAMES_S / (self.phantom.truth["artery"] @ SEVENTEEN_FRAMES_S)

    def altered(self, folder, frames=None, affine=None, **fields):
        pet = folder / "sub-phantom_pet.nii"
        frames = self.frames if frames is None else frames
        nibabel.Nifti1Image(frames, self.phantom.affine if affine is None else affine).to_filename(pet)
        pet.with_suffix(".json").write_text(json.dumps(sidecar_of(self.pet) | fields))
        return pet
