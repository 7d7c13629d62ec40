import json

import nibabel
import numpy as np
import pytest
from nibabel.affines import apply_affine
from pet.studies import read_columns, sidecar_of
from scipy import ndimage

from carotid_tf.api.idif import idif
from carotid_tf.errors import CarotidError
from carotid_tf.pet.samples import read_samples
from carotid_tf.phantoms.pet_kinetics import arterial_at

pytestmark = pytest.mark.usefixtures("no_report")
HEADER = "time,whole_blood_radioactivity,plasma_radioactivity,metabolite_parent_fraction\n"


def test_samples_set_the_scale_and_their_fractions_are_carried_over(study, tmp_path):
    minutes = np.array([20, 35, 55])
    rows = [
        f"{time},{kbq},{1.25 * kbq},{1 - time / 110}\n"
        for time, kbq in zip(minutes, arterial_at(60 * minutes) / 1000, strict=True)
    ]
    (table := tmp_path / "blood.csv").write_text(HEADER + "".join(rows) + "1,n/a,n/a,n/a\n")
    units = {"time": "min", "whole_blood_radioactivity": "kBq/ml", "plasma_radioactivity": "kBq/cc"}
    table.with_suffix(".json").write_text(json.dumps({name: {"Units": unit} for name, unit in units.items()}))
    pet = study.altered(tmp_path, 0.8 * study.frames)
    path = idif(pet, study.head, None, tmp_path, study.arteries, samples=table)
    blood, sidecar = read_columns(path), sidecar_of(path)
    assert study.area_ratio(blood["whole_blood_radioactivity"]) == pytest.approx(1, abs=0.04)
    assert blood["plasma_radioactivity"] == pytest.approx(1.25 * blood["whole_blood_radioactivity"], rel=1e-5)
    assert blood["metabolite_parent_fraction"] == pytest.approx(1 - blood["time"] / 6600, rel=1e-5)
    assert (sidecar["PlasmaAvail"], sidecar["MetaboliteAvail"], sidecar["SamplesUsed"]) == (True, True, 3)
    table.with_suffix(".json").write_text(json.dumps({"time": {"Units": "min"}}))
    with pytest.raises(CarotidError, match=r"blood.csv are 0.001\d* times the curve"):
        idif(pet, study.head, None, tmp_path, study.arteries, aligned=True, samples=table)


def test_the_ki_map_has_the_brains_influx_rate(study, tmp_path):
    idif(study.pet, study.head, 4, tmp_path, study.arteries, patlak_min=20)
    ki = nibabel.load(tmp_path / "sub-phantom_recording-idif_Ki.nii.gz")
    deep_mm = np.random.default_rng(0).uniform([-18, -14, 20], [18, 14, 36], (2000, 3))
    in_pet = apply_affine(np.linalg.solve(ki.affine, study.phantom.t1_to_pet[0]), deep_mm)
    is_white = ndimage.map_coordinates(study.head.array, study.head.grid.to_voxel(deep_mm).T, order=0) > 100
    true = 0.96 * np.where(is_white, 0.054 * 0.045 / 0.154, 0.102 * 0.062 / 0.192)
    assert ndimage.map_coordinates(ki.get_fdata(), in_pet.T, order=1).mean() == pytest.approx(
        true.mean(), rel=0.1
    )
    with pytest.raises(CarotidError, match="needs 2 frames that start at 50 min or later, but there are 1"):
        idif(study.pet, study.head, 4, tmp_path, study.arteries, patlak_min=50)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,blood\n600,5\n", "has no value under any of whole_blood_radioactivity"),
        (HEADER + "600,5,5,80\n", "between 0 and 1"),
        (HEADER + "600,much,5,1\n", "line 2: whole_blood_radioactivity 'much' is not a number"),
    ],
)
def test_a_bad_table_is_named(tmp_path, text, message):
    (tmp_path / "blood.csv").write_text(text)
    with pytest.raises(CarotidError, match=f"blood.csv: .*{message}"):
        read_samples(tmp_path / "blood.csv", "Bq/mL")
