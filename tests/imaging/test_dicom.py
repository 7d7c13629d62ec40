import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK
from hypothesis import given, settings
from hypothesis import strategies as st
from imaging.dicom_writer import AFFINE, VOXELS, enhanced, save, write_series

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import read_scan, source_files
from carotid_tf.imaging.resample import resample


def check_is_the_series(path):
    scan = read_scan(path)
    np.testing.assert_array_equal(scan.array, VOXELS)
    np.testing.assert_allclose(scan.affine, AFFINE, atol=1e-6)


@pytest.mark.parametrize("extension", [".dcm", ".IMA", ""])
def test_a_series_among_other_files(tmp_path, extension):
    folder = write_series(tmp_path / "José" / "série 1", extension=extension)
    (folder / "notes.txt").write_text("exported")
    (folder / "._s1_9.dcm").write_text("a resource fork")
    check_is_the_series(tmp_path)
    check_is_the_series(folder / f"s1_7{extension}")


def test_several_series_are_listed_and_one_can_be_named(tmp_path):
    write_series(write_series(tmp_path), number=2, slices=range(3))
    with pytest.raises(CarotidError, match=r"2 DICOM series.*\n.*'MPRAGE 1', 5 files.*\n.*3 files") as caught:
        read_scan(tmp_path)
    check_is_the_series(Path(str(caught.value).splitlines()[1].partition("files: ")[2]))


@pytest.mark.parametrize(
    ("slices", "cause"),
    [([0, 1, 3, 4], "missing: s1_8.dcm and s1_6.dcm"), ([0], "one slice"), ([], "no DICOM image")],
)
def test_missing_slices(tmp_path, slices, cause):
    with pytest.raises(CarotidError, match=cause):
        read_scan(write_series(tmp_path, slices=slices))


@pytest.mark.parametrize("length", [0, 140, 600, -10])
def test_a_truncated_end_slice_is_not_dropped(tmp_path, length):
    file = write_series(tmp_path) / "s1_9.dcm"
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(CarotidError, match=r"s1_9\.dcm is truncated"):
        read_scan(tmp_path)


def test_repeated_slices(tmp_path):
    shutil.copy(write_series(tmp_path) / "s1_9.dcm", tmp_path / "echo2.dcm")
    with pytest.raises(CarotidError, match="4D, or holds copies"):
        read_scan(tmp_path)


def test_a_localiser(tmp_path):
    write_series(write_series(tmp_path), slices=[0], ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    with pytest.raises(CarotidError, match="differ in size or orientation"):
        read_scan(tmp_path)


def test_a_long_list_of_series_is_cut_short(tmp_path):
    for number in range(14):
        write_series(tmp_path, number, slices=[0, 1])
    with pytest.raises(CarotidError, match=r"14 DICOM series.*(\n.*2 files.*){10}\n.*and 4 more$"):
        read_scan(tmp_path)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    order=st.permutations(range(5)),
    reverse=st.booleans(),
    jitter_mm=st.sampled_from([0, 0.002, 0.03, 0.3, 1]),
    seed=st.integers(0, 1000),
    fault=st.sampled_from([None, None, "missing", "same place"]),
)
def test_frames_in_any_order_give_the_volume_or_a_cause(
    tmp_path_factory, order, reverse, jitter_mm, seed, fault
):
    indices = [index for index in order if (fault, index) != ("missing", 2)]
    indices = (indices + indices * (fault == "same place"))[:: -1 if reverse else 1]
    shifts_mm = np.random.default_rng(seed).uniform(-jitter_mm, jitter_mm, (len(indices), 3))
    path = save(enhanced(indices, shifts_mm), tmp_path_factory.mktemp("frames") / "frames.dcm")
    try:
        scan = read_scan(path)
    except CarotidError as error:
        assert fault or jitter_mm > 0.03
        cause = "missing|same place|even stack" if jitter_mm > 0.03 else fault
        assert re.search(cause, str(error)) and re.search(r"frame \d+ of frames.dcm", str(error))
    else:
        assert not fault
        np.testing.assert_array_equal(scan.array, VOXELS)
        np.testing.assert_allclose(scan.affine, AFFINE, atol=2 * jitter_mm + 1e-6)


def test_the_magnitude_is_told_from_the_phase(tmp_path):
    frames = enhanced(np.repeat(range(5), 2), components=["PHASE", "MAGNITUDE"] * 5)
    check_is_the_series(save(frames, tmp_path / "enhanced/frames.dcm"))
    write_series(tmp_path / "classic", ImageType=["ORIGINAL", "PRIMARY", "M"])
    write_series(tmp_path / "classic", 1, ".ima", voxels=-VOXELS, ImageType=["ORIGINAL", "PRIMARY", "P"])
    check_is_the_series(tmp_path / "classic")


def test_frames_in_several_files_and_compressed(tmp_path):
    for name, indices in {"a": [4, 0, 2], "b": [3, 1]}.items():
        frames = enhanced(indices)
        frames.compress(pydicom.uid.RLELossless)
        save(frames, tmp_path / name)
    check_is_the_series(tmp_path)


@pytest.mark.parametrize("codec", ["JPEG", "JPEG2000"])
def test_a_volume_that_itk_compressed(tmp_path, codec):
    image = SimpleITK.GetImageFromArray(VOXELS.T.copy())
    image.SetMetaData("0008|0060", "MR")
    image.SetOrigin((10, 20, 30))
    image.SetSpacing((0.5, 0.8, 2))
    SimpleITK.WriteImage(image, tmp_path / "frames.dcm", useCompression=True, compressor=codec)
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.array, VOXELS)
    np.testing.assert_allclose(scan.grid.to_world((1, 1, 1)), (-10.5, -20.8, 32))


def test_one_position_does_not_place_several_frames(tmp_path):
    frames = enhanced(range(5))
    del frames.PerFrameFunctionalGroupsSequence
    frames.ImagePositionPatient = [1, 2, 3]
    with pytest.raises(CarotidError, match="left and right are unknown"):
        read_scan(save(frames, tmp_path / "frames.dcm"))


def test_files_without_a_preamble(tmp_path):
    for file in sorted(write_series(tmp_path).iterdir()):
        dataset = pydicom.Dataset(pydicom.dcmread(file))
        dataset.save_as(file, implicit_vr=True)
    assert b"DICM" not in file.read_bytes()
    check_is_the_series(tmp_path)


def test_a_series_uid_for_each_slice(tmp_path):
    check_is_the_series(write_series(tmp_path / "flat", scatter=True))
    check_is_the_series(tmp_path / "flat/s1_7.dcm")
    for index in range(5):
        write_series(tmp_path / f"by_uid/{index}", slices=[index], scatter=True)
    check_is_the_series(tmp_path / "by_uid")


def test_a_series_grows_under_the_name_of_one_file(tmp_path):
    write_series(write_series(tmp_path, slices=range(3)), number=2)
    assert len(source_files(tmp_path / "s1_9.dcm")) == 3
    write_series(tmp_path, slices=[3, 4])
    assert source_files(tmp_path / "s1_9.dcm") == sorted(tmp_path.glob("s1_*"))


def test_a_real_series_matches_its_nifti_copy(tmp_path, real_data):
    with tarfile.open(real_data / "formats" / "dcmqa_asl_dicom.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    copy = read_scan(real_data / "heads" / "dcmqa_asl_T1w.nii.gz")
    series = resample(read_scan(tmp_path), copy.grid)
    assert np.corrcoef(series.array[::3, ::3, ::3].ravel(), copy.array[::3, ::3, ::3].ravel())[0, 1] > 0.999
