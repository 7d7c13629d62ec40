import json
import sys
from pathlib import Path
from types import SimpleNamespace

import nibabel
import numpy as np
import pytest
from click.testing import CliRunner
from pet.small_head import small_head

from carotid_tf.api.idif import idif
from carotid_tf.api.phantom_pet import phantom_pet
from carotid_tf.cli.idif import idif as idif_command
from carotid_tf.cli.phantom_pet import pet as phantom_command
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.imaging.write import write_volume
from carotid_tf.pet.blood import plan_files
from carotid_tf.pet.series import open_series

SIDECAR = {"FrameTimesStart": [0, 10, 30], "FrameDuration": [10, 20, 30], "Units": "Bq/mL"}


def run(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).stdout.strip()


def read_columns(path):
    return np.genfromtxt(path, names=True, delimiter="\t")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    t1, mask = folder / "T1w.nii", folder / "mask.nii"
    for volume, path in zip(small_head(), (t1, mask), strict=True):
        write_volume(volume, path)
    pet = run(
        phantom_command, "--t1", t1, "--mask", mask, "--fwhm", 4, "--shift", 5, "--turn", 5, "-o", folder
    )
    return SimpleNamespace(t1=t1, mask=mask, pet=pet, truth=read_columns(folder / "sub-phantom_truth.tsv"))


def tiny_pet(folder, frames=3, **changes):
    nibabel.Nifti1Image(np.ones((4, 4, 4, frames), np.float32), np.eye(4)).to_filename(folder / "a_pet.nii")
    sidecar = {key: value for key, value in (SIDECAR | changes).items() if value is not None}
    (folder / "a_pet.json").write_text(json.dumps(sidecar), encoding="utf-8-sig")
    return folder / "a_pet.nii"


def test_the_simulated_curve_comes_back_as_one_bids_blood_file(study, tmp_path):
    printed = run(
        idif_command, study.pet, "--t1", study.t1, "--mask", study.mask, "--fwhm", 4, "-o", tmp_path
    )
    assert [str(path) for path in tmp_path.glob("*_blood.tsv")] == [printed]
    assert printed.endswith("sub-phantom_recording-idif_blood.tsv")
    blood, truth = read_columns(printed), study.truth
    assert blood.dtype.names == ("time", "whole_blood_radioactivity")
    assert blood["time"][[0, 1, -1]].tolist() == [5, 15, 3300]
    area = truth["whole_blood_radioactivity"] @ truth["duration"]
    assert blood["whole_blood_radioactivity"] @ truth["duration"] == pytest.approx(area, rel=0.03)

    curves = read_columns(tmp_path / "sub-phantom_recording-idif_curves.tsv")
    assert curves["uncorrected"] @ truth["duration"] < 0.7 * area
    assert curves["left_corrected"] @ truth["duration"] == pytest.approx(area, rel=0.06)
    sidecar = json.loads((tmp_path / "sub-phantom_recording-idif_blood.json").read_text(encoding="utf-8"))
    assert sidecar["Warnings"] == []
    flags = ("WholeBloodAvail", "PlasmaAvail", "MetaboliteAvail", "DispersionCorrected")
    assert [sidecar[flag] for flag in flags] == [True, False, False, False]
    assert (sidecar["whole_blood_radioactivity"]["Units"], sidecar["FWHM_mm"]) == ("Bq/mL", 4)


def test_without_a_mask_the_t1_is_segmented_and_our_own_recording_is_replaced(study, tmp_path, monkeypatch):
    mask = read_labels(study.mask)
    segmenter = SimpleNamespace(segment_scan=lambda scan: mask.with_array(mask.array % 2))
    monkeypatch.setitem(sys.modules, "carotid_tf.api.segment", segmenter)
    sidecar = tmp_path / "sub-phantom_recording-manual_blood.json"
    sidecar.write_text('{"SoftwareName": "carotid-tf"}')
    idif(study.pet, study.t1, 4, tmp_path, recording="manual")
    assert json.loads(sidecar.read_text(encoding="utf-8"))["ArteriesLeftOut"] == {
        "right": "too little of it is in the mask"
    }


@pytest.mark.parametrize("name", ["a_recording-manual_blood.tsv", "a_recording-manual_blood.json"])
def test_measured_blood_is_never_replaced(study, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(CarotidError, match="may be measured blood"):
        idif(tiny_pet(tmp_path), study.t1, 5, tmp_path, study.mask, recording="manual")
    assert (tmp_path / name).read_text(encoding="utf-8") == "{}"


def test_samples_added_to_our_own_recording_are_kept(study, tmp_path):
    blood = idif(study.pet, study.t1, 4, tmp_path, study.mask)
    assert plan_files(Path(study.pet), tmp_path, "idif").blood == blood
    blood.write_text(blood.read_text(encoding="utf-8") + "3600\t4100\n")
    with pytest.raises(CarotidError, match="may be measured blood"):
        idif(study.pet, study.t1, 4, tmp_path, study.mask)


def test_another_pets_curve_and_a_foreign_plot_are_kept(study, tmp_path):
    blood = idif(study.pet, study.t1, 4, tmp_path, study.mask)
    before = blood.read_bytes()
    namesake = phantom_pet(tmp_path / "other", study.t1, study.mask, 4, seed=1)
    with pytest.raises(CarotidError, match="of the same name"):
        idif(namesake, study.t1, 4, tmp_path, study.mask)
    (tmp_path / "sub-phantom_recording-idif_curves.png").write_text("my figure")
    with pytest.raises(CarotidError, match=r"curves.png: would be replaced"):
        idif(study.pet, study.t1, 5, tmp_path, study.mask)
    assert blood.read_bytes() == before


def test_a_series_is_read_round_the_mask_with_small_voxels_merged(tmp_path):
    frames = np.random.default_rng(0).random((12, 12, 12, 3), np.float32)
    frames[5, 5, 5] = np.nan
    pet = tiny_pet(tmp_path)
    nibabel.Nifti1Image(frames, np.diag([1, 1, 3, 1])).to_filename(pet)
    stored, frames = open_series(pet), np.nan_to_num(frames)
    assert stored.mean().array == pytest.approx(np.average(frames, 3, [10, 20, 30]), abs=1e-6)
    part = stored.around(np.array([[4, 4, 15], [7, 7, 18]]), 0)
    assert part.frames[0, 0, 0] == pytest.approx(frames[4:6, 4:6, 5].mean(axis=(0, 1)))
    assert part.grid.to_world([[0, 0, 0], [1, 1, 1]]).tolist() == [[4.5, 4.5, 15], [6.5, 6.5, 18]]
    pet.write_bytes(pet.read_bytes()[:-10])
    with pytest.raises(CarotidError, match=r"a_pet.nii: is truncated"):
        stored.mean()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"frames": 1}, "a_pet.nii: is a static PET"),
        ({"frames": 1001}, "the limit is 1,000"),
        ({"frames": 4}, "a_pet.json: FrameDuration has 3 values, but the image has 4 frames"),
        ({"FrameTimesStart": None, "Units": None}, r"has no FrameTimesStart.*\n.*has no Units"),
        ({"FrameDuration": ["ten", 1, 1]}, "not a list of numbers"),
        ({"FrameDuration": [10, None, 30]}, "must be in seconds"),
        ({"FrameDuration": [10, 0, 30]}, "frame 2's is not"),
        ({"FrameDuration": [10, 30, 30]}, "frame 3 starts before frame 2 ends"),
        ({}, "a_pet.nii: the arteries lie outside the PET's field of view"),
    ],
)
def test_a_bad_series_is_named(study, tmp_path, changes, message):
    with pytest.raises(CarotidError, match=message):
        idif(tiny_pet(tmp_path, **changes), study.t1, 5, tmp_path / "out", study.mask, aligned=True)
    assert not (tmp_path / "out").exists()


def test_an_image_of_no_head_fails_to_register(study, tmp_path):
    with pytest.raises(CarotidError, match=r"a_pet.nii: the registration failed"):
        idif(tiny_pet(tmp_path), study.t1, 5, tmp_path, study.mask)


def test_all_problems_come_at_once(study, tmp_path):
    pet = tiny_pet(tmp_path)
    (tmp_path / "a_pet.json").unlink()
    with pytest.raises(CarotidError, match=r"(?s)FWHM.*recording label.*no a_pet.json.*absent.nii"):
        idif(pet, tmp_path / "absent.nii", 0.5, tmp_path, recording="../x")
    for name, message in (("pet.v", "must be one 4D NIfTI"), ("absent.nii", "cannot be read")):
        with pytest.raises(CarotidError, match=message):
            idif(tmp_path / name, study.t1, 5, tmp_path)


@pytest.mark.parametrize(("label", "message"), [(0, "is empty"), (1, "lies outside the T1")])
def test_a_useless_mask_is_named(study, tmp_path, label, message):
    far_away = nibabel.affines.from_matvec(np.eye(3), [200, 0, 0])
    write_volume(LabelMap(np.full((8, 8, 8), label), far_away), tmp_path / "m.nii")
    with pytest.raises(CarotidError, match=f"m.nii: {message}"):
        idif(tiny_pet(tmp_path), study.t1, 5, tmp_path, tmp_path / "m.nii")
    with pytest.raises(CarotidError, match=f"m.nii: {message}"):
        phantom_pet(tmp_path, study.t1, tmp_path / "m.nii")


def test_the_phantom_refuses_impossible_settings(study, tmp_path):
    with pytest.raises(CarotidError, match=r"(?s)FWHM.*at most 30.*needs the T1"):
        phantom_pet(tmp_path, None, study.mask, fwhm_mm=float("nan"), shift_mm=100)


def test_the_phantom_needs_no_input(tmp_path):
    pet = run(phantom_command, "-o", tmp_path)
    blood = idif(pet, tmp_path / "sub-phantom_T1w.nii.gz", 5, tmp_path, tmp_path / "sub-phantom_dseg.nii.gz")
    truth = read_columns(tmp_path / "sub-phantom_truth.tsv")
    areas = [table["whole_blood_radioactivity"] @ truth["duration"] for table in (read_columns(blood), truth)]
    assert areas[0] == pytest.approx(areas[1], rel=0.05)
