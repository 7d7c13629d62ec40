import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.formats import is_image, scan_name
from carotid_tf.imaging.read import read_labels, read_scan, source_files
from carotid_tf.imaging.resample import resample

EXTENSIONS = [".nii", ".nii.gz", ".mgz", ".mgh", ".nrrd", ".mha"]


def save(path, array, affine, compress=True):
    if path.suffix in (".nrrd", ".mha"):
        nibabel.save(nibabel.Nifti1Image(array, affine), path.with_suffix(".nii"))
        SimpleITK.WriteImage(SimpleITK.ReadImage(path.with_suffix(".nii")), path, compress)
    else:
        kind = nibabel.MGHImage if path.suffix in (".mgz", ".mgh") else nibabel.Nifti1Image
        nibabel.save(kind(array, affine), path)
    return path


def with_header(path, scan, **fields):
    """A NIfTI file with header fields that nibabel would refuse or repair."""
    content = nibabel.Nifti1Image(scan.array, scan.affine).to_bytes()
    header = nibabel.Nifti1Header(content[:348])
    for field, value in fields.items():
        header[field] = value
    content = header.binaryblock + content[348:]
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def refusal(path, read=read_scan):
    with pytest.raises(CarotidError) as caught:
        read(path)
    assert str(caught.value).startswith(str(path))
    return str(caught.value).removeprefix(str(path))


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_format_under_any_path(tmp_path, scan, extension):
    path = save(tmp_path / f"a{extension}", scan.array, scan.affine)
    read = read_scan(path.rename(tmp_path / f"Zoë's scan [1]{extension.upper()}"))
    assert read.array.dtype == np.float32
    np.testing.assert_array_equal(read.array, scan.array)
    np.testing.assert_allclose(read.affine, scan.affine, atol=1e-4)


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_name_that_is_not_utf8(tmp_path, scan, extension):
    path = save(tmp_path / f"a{extension}", scan.array, scan.affine)
    read = read_scan(path.rename(tmp_path / (os.fsdecode(b"M\xfcller") + extension)))
    np.testing.assert_array_equal(read.array, scan.array)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Pair, nibabel.Nifti2Pair])
@pytest.mark.parametrize("gz", ["", ".gz"])
def test_a_nifti_pair_by_either_name(tmp_path, scan, kind, gz):
    pair = [tmp_path / f"a.hdr{gz}", tmp_path / f"a.img{gz}"]
    kind(scan.array, scan.affine).to_filename(pair[1])
    for path in pair:
        np.testing.assert_array_equal(read_scan(path).array, scan.array)
        np.testing.assert_allclose(read_scan(path).affine, scan.affine, atol=1e-4)
        assert source_files(path) == pair


def test_analyze_has_no_orientation(tmp_path, scan):
    nibabel.AnalyzeImage(scan.array, scan.affine).to_filename(tmp_path / "a.img")
    assert "left and right are unknown" in refusal(tmp_path / "a.img")


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("byte_order", "<>")
def test_nifti_with_extension_and_several_chunks(tmp_path, kind, byte_order):
    array = np.random.default_rng(0).integers(-30000, 30000, (70, 70, 60), np.int16)
    image = kind(array, np.eye(4), kind.header_class(endianness=byte_order), dtype=np.int16)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a note"))
    nibabel.save(image, tmp_path / "a.nii")
    np.testing.assert_array_equal(read_scan(tmp_path / "a.nii").array, array)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    way=st.integers(0, 47),
    dtype=st.sampled_from(["u1", "i1", "i2", "u2", "i4", "i8", "f4", "f8"]),
    slope=st.sampled_from([1e-6, 1, 1000, 1e12]),
)
def test_any_storage_gives_the_same_world(tmp_path, scan, all_orientations, way, dtype, slope):
    stored = list(all_orientations(scan))[way]
    image = nibabel.Nifti1Image(stored.array.astype(dtype), stored.affine, dtype=dtype)
    image.header.set_slope_inter(slope, 2 * slope)
    nibabel.save(image, tmp_path / "a.nii")
    read = resample(read_scan(tmp_path / "a.nii"), scan.grid)
    np.testing.assert_allclose(read.array, (scan.array + 2) * slope, rtol=1e-5)


def test_a_fourth_axis_of_length_one(tmp_path, scan):
    one = save(tmp_path / "a.nii", scan.array[..., None], scan.affine)
    np.testing.assert_array_equal(read_scan(one).array, scan.array)


@pytest.mark.parametrize("extension", [".nii", ".mgz", ".nrrd", ".mha"])
def test_a_4d_series(tmp_path, scan, extension):
    series = save(tmp_path / f"series{extension}", np.stack([scan.array] * 3, -1), scan.affine)
    assert "4D series of 3 volumes" in refusal(series)


def test_nan_and_infinity_are_zero(tmp_path, scan):
    array = scan.array.copy()
    array[0, 0, :3], scan.array[0, 0, :3] = [np.nan, np.inf, -np.inf], 0
    np.testing.assert_array_equal(read_scan(save(tmp_path / "a.nii", array, scan.affine)).array, scan.array)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((3, 3, 3), np.nan), "no picture"),
        (np.full((3, 3, 3), 7.0), "every voxel is 7"),
        (np.eye(3), "not a 3D image"),
        (np.ones((3, 3, 3), np.complex64), "complex"),
    ],
)
@pytest.mark.parametrize("extension", [".nii", ".nrrd"])
def test_what_is_no_scan(tmp_path, array, cause, extension):
    assert cause in refusal(save(tmp_path / f"a{extension}", array, np.eye(4)))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"qform_code": 0, "sform_code": 0}, "left and right are unknown"),
        ({"srow_x": 0}, "no volume"),
        ({"srow_x": np.nan}, "no volume"),
        ({"datatype": 77}, "header is damaged"),
        ({"dim": [3, 9, -10, 11, 1, 1, 1, 1]}, "not a 3D image"),
        ({"dim": [3, 5000, 5000, 4000, 1, 1, 1, 1]}, "limit is 300,000,000"),
        ({"dim": [3, 300, 300, 300, 1, 1, 1, 1]}, "truncated"),
        ({"dim": [3, 9, 10, 12, 1, 1, 1, 1]}, "truncated"),
        ({"vox_offset": 1e30}, "truncated"),
        ({"xyzt_units": 1}, "limit is 600 mm"),
    ],
)
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_bad_nifti_headers(tmp_path, scan, fields, cause, name):
    assert cause in refusal(with_header(tmp_path / name, scan, **fields))


def test_head_at_0_4_mm_is_within_the_limits(tmp_path, scan):
    rows = dict(zip(["srow_x", "srow_y", "srow_z"], np.eye(3, 4) * 0.4, strict=True))
    header_only = with_header(tmp_path / "a.nii", scan, dim=[3, 640, 640, 640, 1, 1, 1, 1], **rows)
    assert "truncated" in refusal(header_only)


@pytest.mark.parametrize(
    ("extension", "field", "instead"),
    [
        (".mha", b"TransformMatrix", b"Comment"),
        (".nrrd", b"space: left-posterior-superior", b"space dimension: 3"),
        (".mgh", b"\0\0\0\3\0\0\0\0\0\1", b"\0\0\0\3\0\0\0\0\0\0"),
    ],
)
def test_no_orientation_is_made_up(tmp_path, scan, extension, field, instead):
    path = save(tmp_path / f"a{extension}", scan.array, scan.affine)
    path.write_bytes(path.read_bytes().replace(field, instead, 1))
    assert "left and right are unknown" in refusal(path)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_truncated_empty_and_mislabelled(tmp_path, scan, extension):
    path = save(tmp_path / f"a{extension}", scan.array, scan.affine)
    whole = path.read_bytes()
    for content, cause in [
        (whole[: len(whole) * 3 // 4], "truncated"),
        (b"", "empty"),
        (b"<html>" * 99, "not"),
    ]:
        path.write_bytes(content)
        assert cause in refusal(path)


@pytest.mark.parametrize("extension", [".nii.gz", ".mgz", ".nrrd", ".mha"])
def test_damage_within_compressed_voxels(tmp_path, scan, extension):
    path = save(tmp_path / f"a{extension}", scan.array, scan.affine)
    whole = path.read_bytes()
    path.write_bytes(whole[:-300] + bytes(4) + whole[-296:])
    assert re.search("damaged|truncated", refusal(path))


@pytest.mark.parametrize("compress", [True, False])
@pytest.mark.parametrize("extension", [".nrrd", ".mha"])
def test_itk_header_claims_more(tmp_path, scan, extension, compress):
    path = save(tmp_path / f"a{extension}", scan.array, scan.affine, compress)
    whole = path.read_bytes()
    for size, cause in [(b"9 10 12", "truncated"), (b"5000 5000 4000", "limit")]:
        path.write_bytes(whole.replace(b"9 10 11", size, 1))
        assert cause in refusal(path)


def test_missing_and_unknown_files(tmp_path):
    assert "No such file" in refusal(tmp_path / "a.nii")
    (tmp_path / "a.png").write_text("picture")
    assert "not a known kind" in refusal(tmp_path / "a.png")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")
def test_refusals_under_a_memory_cap_without_slow_imports(tmp_path, scan):
    sizes = [(5000, 5000, 4000), (690, 590, 390)]
    paths = [with_header(tmp_path / f"{size[0]}.nii.gz", scan, dim=[3, *size, 1, 1, 1, 1]) for size in sizes]
    program = """
import os, pathlib, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
from carotid_tf.errors import Problems
from carotid_tf.imaging.read import read_scan
problems = Problems()
for path in sys.argv[1:]:
    with problems.gather():
        read_scan(pathlib.Path(path))
print(*problems.messages, "SimpleITK" in sys.modules, sep="\\n")
"""
    lines = subprocess.check_output([sys.executable, "-c", program, *paths], text=True).splitlines()
    assert "limit" in lines[0] and "truncated" in lines[1] and lines[2] == "False"


@pytest.mark.parametrize(
    ("values", "expected", "dtype"),
    [
        ([0.99999, 2.00001, np.nan], [1, 2, 0], np.uint8),
        ([0, 0], [0, 0], np.uint8),
        ([14175], [14175], np.int32),
    ],
)
def test_labels(tmp_path, values, expected, dtype):
    labels = read_labels(save(tmp_path / "a.nii", np.float32([[values]]), np.eye(4)))
    assert labels.array.tolist() == [[expected]] and labels.array.dtype == dtype


@pytest.mark.parametrize("value", [0.5, -1, 1e20])
def test_what_is_no_label_map(tmp_path, value):
    path = save(tmp_path / "a.nii", np.float32([[[0, value]]]), np.eye(4))
    assert "not a label map" in refusal(path, read_labels)


@pytest.mark.parametrize(
    ("file", "name", "image"),
    [
        ("sub-01_ses-2_T1w.nii.gz", "sub-01_ses-2", True),
        ("a_T1w_defaced.NII", "a_defaced", True),
        ("v1.2.MGZ", "v1.2", True),
        ("_T1w.mha", "_T1w", True),
        ("dicom/1.2.840", "1.2.840", False),
        (".", Path.cwd().name, False),
    ],
)
def test_names(file, name, image):
    assert (scan_name(Path(file)), is_image(Path(file))) == (name, image)
