import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest
from pet.studies import read_columns, sidecar_of, tiny_pet

from carotid_tf.api.idif import idif
from carotid_tf.api.phantom_pet import phantom_pet
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.imaging.write import to_nibabel, write_volume
from carotid_tf.pet.blood import plan_files
from carotid_tf.pet.series import Part, open_series
from carotid_tf.phantoms.pet import SEVENTEEN_FRAMES_S, Acquisition, simulate_pet
from carotid_tf.phantoms.pet_files import write_series


@pytest.fixture(scope="module")
def results(study, invoke, tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    words = ["idif", study.pet, "--t1", study.t1, "--mask", study.mask, "--fwhm", "3.9,3.9,4.2", "-o", out]
    return Path(invoke(*words).stdout.strip())


def test_the_simulated_curve_comes_back_as_one_bids_blood_file(study, results):
    assert list(results.parent.glob("*_blood.tsv")) == [results]
    assert results.name == "sub-phantom_recording-idif_blood.tsv"
    blood = read_columns(results)
    assert blood.dtype.names == ("time", "whole_blood_radioactivity")
    assert blood["time"][[0, 1, -1]].tolist() == [5, 15, 3300]
    assert study.area_ratio(blood["whole_blood_radioactivity"]) == pytest.approx(1, abs=0.08)
    curves = read_columns(results.with_name("sub-phantom_recording-idif_curves.tsv"))
    assert study.area_ratio(curves["uncorrected"]) < 0.75
    assert (curves["uncertainty"] > curves["noise_sd"])[2:].all()
    sidecar = sidecar_of(results)
    assert sidecar["Warnings"] == []
    flags = ("WholeBloodAvail", "PlasmaAvail", "MetaboliteAvail", "DispersionCorrected")
    assert [sidecar[flag] for flag in flags] == [True, False, False, False]
    assert (sidecar["whole_blood_radioactivity"]["Units"], sidecar["FWHM_mm"]) == ("Bq/mL", [3.9, 3.9, 4.2])


def test_images_in_memory_are_segmented_by_the_real_model_and_need_no_fwhm(phantom, tmp_path):
    truth = phantom.truth.with_array(phantom.truth.array % 3)
    simulated = simulate_pet(phantom.scan, truth, Acquisition(6, voxel_mm=3.2, frames_s=SEVENTEEN_FRAMES_S))
    write_series(simulated, tmp_path / "a_pet.nii.gz")
    blood = idif(tmp_path / "a_pet.nii.gz", to_nibabel(phantom.scan), out=tmp_path)
    first_minute = read_columns(blood)["whole_blood_radioactivity"][:6].sum()
    # The mask's calibre decides. The tail is no guide, since this head's arteries have a cold rim.
    assert first_minute == pytest.approx(simulated.truth["artery"][:6].sum(), rel=0.2)
    assert sidecar_of(blood)["FWHM_mm"] == pytest.approx(simulated.rod_fwhm_mm, rel=0.15)
    assert sidecar_of(blood)["ArteriesUsed"] == ["left", "right"]


def test_a_fwhm_that_the_first_pass_belies_is_named(study, tmp_path, no_report):
    blood = idif(study.pet, study.head, 6, tmp_path, to_nibabel(study.arteries))
    (warning,) = sidecar_of(blood)["Warnings"]
    assert "not the 6.0 mm given" in warning


@pytest.mark.parametrize("name", ["a_recording-manual_blood.tsv", "a_recording-manual_blood.json"])
def test_measured_blood_is_never_replaced(study, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(CarotidError, match="may be measured blood"):
        idif(tiny_pet(tmp_path), study.t1, 5, tmp_path, study.mask, recording="manual")
    assert (tmp_path / name).read_text(encoding="utf-8") == "{}"


def test_samples_added_to_our_own_recording_are_kept(study, results, tmp_path):
    blood = shutil.copytree(results.parent, tmp_path / "out") / results.name
    assert plan_files(study.pet, blood.parent, "idif").blood == blood
    blood.write_text(blood.read_text(encoding="utf-8") + "3600\t4100\n")
    with pytest.raises(CarotidError, match="may be measured blood"):
        idif(study.pet, study.t1, 4, blood.parent, study.mask)


def test_another_pets_curve_and_a_foreign_plot_are_kept(study, results, tmp_path):
    out = shutil.copytree(results.parent, tmp_path / "out")
    with pytest.raises(CarotidError, match="of the same name"):
        idif(study.altered(tmp_path, 2 * study.frames), study.t1, 4, out, study.mask, aligned=True)
    (out / "sub-phantom_recording-idif_curves.png").write_text("my figure")
    with pytest.raises(CarotidError, match=r"curves.png: would be replaced"):
        idif(study.pet, study.t1, 5, out, study.mask, aligned=True)
    assert (out / results.name).read_bytes() == results.read_bytes()


def test_a_series_is_read_round_the_mask_with_small_voxels_merged(tmp_path):
    frames = np.random.default_rng(0).random((12, 12, 12, 3), np.float32)
    frames[5, 5, 5] = np.nan
    pet = tiny_pet(tmp_path)
    nibabel.Nifti1Image(frames, np.diag([1, 1, 3, 1])).to_filename(pet)
    stored, frames = open_series(pet), np.nan_to_num(frames)
    assert stored.survey()[0].array == pytest.approx(np.average(frames, 3, [10, 20, 300]), abs=1e-6)
    (part,) = stored.read([Part(stored.grid, np.s_[4:8, 4:8, 5:7], 2.5)], np.ones(3, bool))
    assert part.frames[0, 0, 0] == pytest.approx(frames[4:6, 4:6, 5].mean(axis=(0, 1)))
    assert part.grid.to_world([[0, 0, 0], [1, 1, 1]]).tolist() == [[4.5, 4.5, 15], [6.5, 6.5, 18]]
    pet.write_bytes(pet.read_bytes()[:-10])
    with pytest.raises(CarotidError, match=r"a_pet.nii: is truncated"):
        stored.survey()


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
        ({"FrameDuration": [10, 30, 300]}, "frame 3 starts before frame 2 ends"),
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


def test_the_phantom_needs_no_input(invoke, tmp_path):
    pet = Path(invoke("phantom", "pet", "--axial-fov", 50, "--motion", 2, "-o", tmp_path).stdout.strip())
    assert nibabel.load(pet).shape[2:] == (25, 30)
    ends = {"T1w.nii.gz", "dseg.nii.gz", "pet.nii.gz", "pet.json", "truth.tsv", "samples.tsv", "samples.json"}
    assert {file.name.removeprefix("sub-phantom_") for file in tmp_path.glob("sub-*")} == ends
