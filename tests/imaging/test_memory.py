"""Images in memory are checked and cleaned as files are."""

import nibabel
import numpy as np
import pytest

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import as_labels, as_scan, read_scan
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.write import to_nibabel, write_volume

KINDS = [Scan, nibabel.Nifti1Image, nibabel.Nifti2Image, nibabel.Nifti1Pair, nibabel.MGHImage]


@pytest.mark.parametrize("kind", KINDS)
def test_nan_is_cleaned_in_a_copy(scan, kind):
    array = scan.array[..., None].copy()
    array[0, 0, :2, 0], scan.array[0, 0, :2] = [np.nan, np.inf], 0
    cleaned = as_scan(kind(array, scan.affine))
    np.testing.assert_array_equal(cleaned.array, scan.array, strict=True)
    np.testing.assert_allclose(cleaned.affine, scan.affine, atol=1e-4)
    assert np.isnan(array[0, 0, 0, 0])


def test_wide_integers_become_floats():
    cleaned = as_scan(Scan(np.int16([[[-30000, 30000]]]), np.eye(4)))
    assert np.ptp(cleaned.array) == 60000 and cleaned.array.dtype == np.float32


def test_a_loaded_image_gives_what_its_file_gives(tmp_path, scan):
    image = nibabel.Nifti1Image(scan.array.astype(np.int16), np.diag([0.001] * 3 + [1]) @ scan.affine)
    image.header.set_xyzt_units("meter")
    image.header.set_slope_inter(0.5, 3)
    nibabel.save(image, tmp_path / "a.nii.gz")
    for source in (nibabel.load(tmp_path / "a.nii.gz"), str(tmp_path / "a.nii.gz")):
        loaded = as_scan(source)
        np.testing.assert_array_equal(loaded.array, scan.array / 2 + 3)
        np.testing.assert_allclose(loaded.affine, scan.affine, atol=1e-4)
        assert (loaded.forms.qform_code, loaded.forms.sform_code) == (0, 2)


def test_an_affine_that_was_changed_in_place_counts(scan):
    image = nibabel.Nifti1Image(scan.array, np.eye(4))
    image.affine[0, 3] = 5
    assert as_scan(image).affine[0, 3] == 5 and image.header["srow_x"][3] == 0


CUBE = np.arange(8.0).reshape(2, 2, 2)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (CUBE, "ndarray in memory: is not a path"),
        (Scan(np.stack([CUBE] * 3, -1), np.eye(4)), "4D series of 3"),
        (Scan(CUBE[0], np.eye(4)), "not a 3D image"),
        (Scan(CUBE * np.nan, np.eye(4)), "no picture"),
        (Scan(CUBE * 1j, np.eye(4)), "complex"),
        (Scan(CUBE, None), "left and right are unknown"),
        (Scan(CUBE, np.eye(3)), "4 x 4"),
        (Scan(CUBE, np.diag([1, 0, 1, 1])), "no volume"),
        (Scan(CUBE, np.diag([1000, 1, 1, 1])), "limit is 600 mm"),
        (Scan(np.broadcast_to(1, (700, 700, 700)), np.eye(4)), "limit is 300,000,000"),
        (nibabel.Nifti1Image(CUBE, None), "left and right are unknown"),
        (nibabel.AnalyzeImage(CUBE, np.eye(4)), "left and right are unknown"),
    ],
)
def test_refusals(source, cause):
    with pytest.raises(CarotidError, match=cause):
        as_scan(source)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_a_loaded_image_whose_file_is_truncated(tmp_path, scan, name):
    write_volume(scan, path := tmp_path / name)
    image = nibabel.load(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(CarotidError, match=rf"(?s){name}: .*damaged"):
        as_scan(image)


@pytest.mark.parametrize("kind", [LabelMap, nibabel.Nifti1Image])
def test_labels(kind):
    array = np.float32([[[0.999, 2, np.nan]]])
    assert as_labels(kind(array, np.eye(4))).array.tolist() == [[[1, 2, 0]]] and array[0, 0, 1] == 2
    with pytest.raises(CarotidError, match="fractions"):
        as_labels(kind(array / 4, np.eye(4)))


def test_a_mask_becomes_an_image_with_its_scans_forms(tmp_path, scan):
    image = nibabel.Nifti1Image(scan.array, None)
    image.set_qform(np.eye(4), 1)
    image.set_sform(scan.affine, 4)
    nibabel.save(image, tmp_path / "a.nii")
    read = read_scan(tmp_path / "a.nii")
    mask = to_nibabel(LabelMap(read.array > 60, read.affine, read.forms))
    np.testing.assert_array_equal(mask.dataobj, np.uint8(scan.array > 60), strict=True)
    np.testing.assert_allclose(mask.affine, scan.affine, atol=1e-5)
    np.testing.assert_array_equal(mask.get_qform(), np.eye(4))
    assert (mask.header["qform_code"], mask.header["sform_code"]) == (1, 4)
