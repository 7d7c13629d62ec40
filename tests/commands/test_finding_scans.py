"""Every image that a batch is given is segmented or named as a failure."""

import os
import shutil
import sys

import nibabel
import numpy as np
import pytest
from imaging.dicom_writer import AFFINE, VOXELS, enhanced, save, write_series
from pydicom.fileset import FileSet

from carotid_tf.api.inputs import find_inputs
from carotid_tf.errors import Problems
from carotid_tf.imaging.read import read_scan


def write_scan(path, voxels=VOXELS):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(voxels, AFFINE), path)
    return path


def outcome(path, labels=()):
    """The voxels by output name, and the failures' messages, as a batch would meet them."""
    inputs, problems, voxels = find_inputs([path], out := path / "out", labels), Problems(), {}
    for scan, stem in inputs.stems.items():
        with problems.gather():
            voxels[stem.relative_to(out).as_posix()] = read_scan(scan).array
    return voxels, [*inputs.failures.values(), *problems.messages]


def check_finds(path, expected):
    """`expected` gives, by output name, what was added to the voxels of that scan."""
    voxels, failures = outcome(path)
    assert {name: np.unique(array - VOXELS).tolist() for name, array in voxels.items()} == {
        name: [added] for name, added in expected.items()
    }
    assert failures == []


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study").mkdir()
    return tmp_path / "study"


def test_a_study_of_every_kind(study, tmp_path):
    write_scan(study / "ana_T1w.nii.gz")
    write_scan(study / "ben/T1.nii.gz", VOXELS + 1)
    write_scan(study / "bea/T1.nii.gz", VOXELS + 2)
    write_series(study / "cleo/visit/T1", voxels=VOXELS + 3)
    write_series(study / "cyd", voxels=VOXELS + 4, extension=".img")  # An anonymiser gave it Cleo's UID.
    write_scan(study / "dan.img", VOXELS + 5)
    shutil.make_archive(study / "eve", "zip", write_series(tmp_path / "eve", voxels=VOXELS + 6))
    (study / "fay").symlink_to(write_scan(tmp_path / "elsewhere/T1.nii", VOXELS + 7).parent)
    (study / "ben/loop").symlink_to(study)
    (study / "notes.txt").write_text("eight people")
    write_scan(study / ".trash/T1.nii")
    names = ["ana", "ben/T1", "bea/T1", "cleo", "cyd", "dan", "eve", "fay/T1"]
    check_finds(study, {name: added for added, name in enumerate(names)})


def test_one_series_is_named_after_what_was_given(study, tmp_path):
    write_series(study / "visit/T1")
    disc = FileSet()
    for file in study.rglob("*.dcm"):
        disc.add(file)
    disc.write(tmp_path / "disc")
    shutil.make_archive(tmp_path / "zipped", "zip", study)
    for given, name in {"study": "study", "disc/DICOMDIR": "disc", "zipped.zip": "zipped"}.items():
        check_finds(tmp_path / given, {name: 0})


@pytest.mark.parametrize("zipped", [False, True])
def test_series_that_share_folders_are_all_read_whole(study, zipped):
    for number in (1, 2):
        write_series(study / "ana/a", number, slices=[0, 1, 2], voxels=VOXELS + number)
        write_series(study / "ana/b", number, slices=[3, 4], voxels=VOXELS + number)
    write_series(study / "ana/a", 3, voxels=VOXELS + 3)
    write_series(study / "ben", voxels=VOXELS + 4, scatter=True)
    write_series(study / "cleo", voxels=VOXELS + 5, scatter=True)
    save(enhanced(range(5), number=4), study / "dan.dcm")
    given = type(study)(shutil.make_archive(study, "zip", study)) if zipped else study
    expected = {f"ana/series-{number}_MPRAGE-{number}": number for number in (1, 2, 3)}
    check_finds(given, expected | {"ben": 4, "cleo": 5, "dan": 0})


def test_a_series_beside_its_conversion(study):
    write_scan(study / "ana.nii.gz")
    write_series(study / "ana", voxels=VOXELS + 1)
    write_series(study, number=2, voxels=VOXELS + 2)
    check_finds(study, {"ana": 0, "ana_dicom": 1, "series-2_MPRAGE-2": 2})


def test_what_cannot_be_used_is_named_and_stops_nothing_else(study, tmp_path):
    write_scan(study / "ana.nii")
    save(enhanced(range(5)), study / "ben.dcm")
    write_scan(study / "ana.nii.gz")
    write_series(study / "gap", 2, slices=[0, 1, 3, 4])
    write_scan(study / "half.img").unlink()
    (study / "annexed.nii.gz").symlink_to("absent")
    (study / "moved").symlink_to("absent")
    for name in ("bad.nii.gz", "bad.zip", "old.mnc", "sub/bad.dcm"):
        (study / name).parent.mkdir(exist_ok=True)
        (study / name).write_text("?")
    shutil.make_archive(study / "packed", "zip", write_scan(tmp_path / "packed/T1.nii").parent)
    voxels, failures = outcome(study)
    assert sorted(voxels) == ["ana", "ben"]
    causes = {
        "ana.nii.gz": "same output name",
        "annexed.nii.gz": "datalad get",
        "bad.nii.gz": "truncated",
        "bad.zip": "not a zip",
        "gap": "slices are missing",
        "half.hdr": "half.img is missing",
        "moved": "content is absent",
        "old.mnc": "convert",
        "packed.zip": "T1.nii is not DICOM",
        "sub": "bad.dcm is truncated",
    }
    for failure, (name, cause) in zip(sorted(failures), causes.items(), strict=True):
        assert failure.startswith(f"{study / name}: ") and cause in failure


def test_outputs_are_never_inputs(study):
    write_scan(study / "a_T1w.nii.gz")
    for name in ("a_boxes", "a_thickness", "out/a_dseg", "out/a_probseg", "masks/a_mask", "t2/a_T2w"):
        write_scan(study / f"{name}.nii.gz")
    check_finds(study, {"a": 0})
    assert "but no scan" in outcome(study / "out")[1][0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
def test_a_folder_whose_name_is_not_utf8(study):
    name = os.fsdecode(b"M\xfcller")
    write_series(study / name)
    write_scan(study / f"{name}2.nii.gz")
    check_finds(study, {name: 0, f"{name}2": 0})


def test_a_participant_without_a_scan_fails_and_the_others_are_segmented(invoke, phantom, study):
    (study / "sub-01/anat").mkdir(parents=True)
    image = nibabel.Nifti1Image(phantom.scan.array, phantom.scan.affine)
    nibabel.save(image, study / "sub-01/anat/sub-01_UNIT1.nii")
    write_scan(study / "sub-02/anat/sub-02_T2w.nii.gz")
    out = study / "derivatives/carotids"
    for labels, masks in (["--participant-label", "02"], 0), ([], 1):
        result = invoke("segment", study, "-o", out, *labels)
        assert result.exit_code == 1 and f"{study / 'sub-02'}: has no T1w or UNIT1" in result.stderr
        assert len(list(out.glob("sub-01/anat/*_dseg.nii.gz"))) == masks


def test_a_batch_reads_series_by_label_and_explains_an_absent_link(invoke, study):
    write_series(write_series(study, slices=[0, 1, 3, 4]), number=2, slices=[0])
    (study / "annexed.nii.gz").symlink_to("absent")
    errors = invoke("segment", study, "-o", study / "out").stderr
    assert "series-1_MPRAGE-1: slices are missing" in errors
    assert "s2_9.dcm: the series has one slice" in errors
    assert "datalad get" in errors
