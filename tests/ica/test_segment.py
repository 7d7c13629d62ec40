"""The bundled model on the inputs that break similar tools."""

import json
import tarfile

import nibabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nibabel.affines import from_matvec
from nibabel.eulerangles import euler2mat
from scipy import ndimage

from carotid_tf import CarotidError, LabelMap, Scan, evaluate, read_scan, segment, segment_scan
from carotid_tf.annotations.boxes import read_boxes
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.measure.overlap import score_carotids
from carotid_tf.measure.regions import labelled_points_mm


def agreement(mask, other):
    scores = score_carotids(mask, other)
    return min(scores["left"]["dice"], scores["right"]["dice"])


def segment_image(image, folder, **options):
    """The mask and sidecar of a nibabel image, by way of its file."""
    nibabel.save(image, folder / "tête 1_T1w.nii")
    batch = segment(folder / "tête 1_T1w.nii", folder / "out", **options)
    assert not batch.failures
    return nibabel.load(folder / "out/tête 1_dseg.nii.gz"), json.loads(
        (folder / "out/tête 1_dseg.json").read_bytes()
    )


def labels_of(image):
    return LabelMap(np.asarray(image.dataobj), image.affine)


@pytest.fixture(scope="module")
def mask(phantom):
    return segment_scan(phantom.scan)


def test_both_arteries_are_found_on_their_sides_and_nothing_else(phantom, mask):
    assert agreement(mask, phantom.truth) > 0.75
    assert ndimage.label(mask.array, np.ones((3, 3, 3)))[1] == 2


@settings(max_examples=6)
@given(
    order=st.permutations(range(3)),
    flips=st.tuples(*[st.sampled_from([1, -1])] * 3),
    stored=st.sampled_from(
        [(np.int16, 100), (np.uint16, 200), (np.float32, 1e-6), (np.float64, 1e9), (np.int32, 1)]
    ),
)
def test_any_storage_gives_the_same_mask_on_the_scans_own_grid(
    phantom, mask, tmp_path_factory, order, flips, stored
):
    image = nibabel.Nifti1Image((phantom.scan.array * stored[1]).astype(stored[0]), phantom.scan.affine)
    image = image.as_reoriented(np.column_stack([order, flips]))
    result, _ = segment_image(image, tmp_path_factory.mktemp("stored"))
    assert (result.shape, result.get_data_dtype(), result.dataobj.slope) == (image.shape, np.uint8, 1)
    np.testing.assert_allclose(result.affine, image.affine, atol=1e-4)
    assert agreement(labels_of(nibabel.as_closest_canonical(result)), mask) > 0.995


def test_nans_outliers_and_a_fourth_axis_change_nothing(phantom, mask, tmp_path):
    array = phantom.scan.array.copy()
    array[:6, :30, -30:], array[-4:, -4:, -4:] = np.nan, 1e7
    result, _ = segment_image(nibabel.Nifti1Image(array[..., None], phantom.scan.affine), tmp_path)
    assert agreement(labels_of(result), mask) > 0.98


def test_disagreeing_forms_are_kept_and_flagged(phantom, mask, tmp_path):
    image = nibabel.Nifti1Image(phantom.scan.array, phantom.scan.affine)
    image.set_qform(np.diag([-1, 1, 1, 1]), 1, update_affine=False)
    result, sidecar = segment_image(image, tmp_path)
    np.testing.assert_allclose(result.get_qform(), np.diag([-1, 1, 1, 1]), atol=1e-6)
    assert "qform_differs_sform_used" in sidecar["Flags"]
    assert agreement(labels_of(result), mask) > 0.995


def test_an_oblique_sheared_off_centre_header_keeps_the_sides(phantom, mask):
    turned = from_matvec(euler2mat(0.3, 0.1, 0.2) @ [[1, 0.01, 0], [0, 1, 0], [0, 0, 1]], [90, -40, 300])
    result = segment_scan(Scan(phantom.scan.array, turned @ phantom.scan.affine))
    assert agreement(LabelMap(result.array, mask.affine), mask) > 0.9


def test_bright_noise_in_place_of_air(phantom, mask):
    array = phantom.scan.array
    noise = np.random.default_rng(0).uniform(0, 250, array.shape).astype(np.float32)
    air = ~ndimage.binary_fill_holes(ndimage.uniform_filter(array, 3) > 15)
    assert agreement(segment_scan(phantom.scan.with_array(np.where(air, noise, array))), mask) > 0.9


def test_a_short_field_of_view_is_segmented_and_its_length_reported(phantom, tmp_path_factory):
    whole = nibabel.Nifti1Image(phantom.scan.array, phantom.scan.affine)
    lengths = [
        segment_image(image, tmp_path_factory.mktemp("cut"))[1]["LengthCovered_mm"]["left"]
        for image in (whole, whole.slicer[:, :, 45:])
    ]
    assert 40 < lengths[1] < lengths[0] - 15


@pytest.mark.parametrize(("side", "label"), [("left", 1), ("right", 2)])
def test_one_absent_artery_is_a_finding(phantom, tmp_path, side, label):
    gone = ndimage.binary_dilation(phantom.truth.array == label, iterations=4)
    gone[..., :30] = gone[..., 30:31] * 0 + ndimage.binary_dilation(gone[..., 30], iterations=6)[..., None]
    image = nibabel.Nifti1Image(np.where(gone, 80, phantom.scan.array), phantom.scan.affine)
    result, sidecar = segment_image(image, tmp_path)
    assert f"{side}_absent" in sidecar["Flags"]
    assert set(np.unique(result.dataobj)) == {0, 3 - label}


@pytest.mark.parametrize(("mirror", "label", "flag"), [(-1, 1, "right_absent"), (1, 2, "left_absent")])
def test_half_a_head_keeps_its_side(phantom, tmp_path, mirror, label, flag):
    image = nibabel.Nifti1Image(phantom.scan.array[68:][::mirror], phantom.scan.affine)
    result, sidecar = segment_image(image, tmp_path)
    assert set(np.unique(result.dataobj)) == {0, label}
    assert flag in sidecar["Flags"]


def test_posing_half_a_real_head_invents_no_second_artery(real_data):
    scan, truth = (
        read_scan(real_data / "heads/dcmqa_asl_T1w.nii.gz"),
        read_labels(real_data / "reference/dcmqa_asl_dseg.nii.gz"),
    )
    grid = canonical_grid(scan.grid)
    middle = int(grid.to_voxel(labelled_points_mm(truth.with_array(truth.array % 3)).mean(axis=0))[0])
    found = segment_scan(resample(scan, grid.crop(np.s_[: middle + 8, :, :])))
    assert set(np.unique(found.array)) == {0, 1}


@pytest.mark.parametrize("pitch_deg", [-47, 47])
def test_a_header_pitched_past_45_degrees_gives_the_same_mask(phantom, mask, pitch_deg):
    pitched = from_matvec(euler2mat(x=np.radians(pitch_deg))) @ phantom.scan.affine
    result = segment_scan(Scan(phantom.scan.array, pitched))
    assert agreement(LabelMap(result.array, mask.affine), mask) > 0.98


def test_a_stretch_that_the_image_lacks_is_flagged_with_its_place(plain_phantom, tmp_path):
    phantom = plain_phantom
    heights_mm = phantom.scan.grid.points_mm[..., 2]
    gone = ndimage.binary_dilation(phantom.truth.array == 1, iterations=4) & (np.abs(heights_mm + 21) < 5)
    image = nibabel.Nifti1Image(np.where(gone, 80, phantom.scan.array), phantom.scan.affine)
    _, sidecar = segment_image(image, tmp_path)
    assert sidecar["Flags"] == ["left_bridged"]
    (bridge,) = sidecar["Bridged"]["left"]
    assert [bridge["start_mm"][2], bridge["end_mm"][2]] == pytest.approx([-26, -16], abs=3)


def wrong_scans(head):
    """Upside down in two ways, back to front, noise, a ball and a sliver."""
    rng, array = np.random.default_rng(0), head.array
    ball = np.linalg.norm(np.indices((120, 120, 120)) - 60, axis=0) < 50
    turned = [np.flip(array, axes) for axes in ((2,), (1, 2), (0, 1))]
    others = [rng.random((90, 90, 90)), ball + 0.05 * rng.random(ball.shape), array[:3, :5, :4]]
    return [Scan(wrong.astype(np.float32), head.affine) for wrong in turned + others]


def test_what_is_no_upright_head_is_refused(phantom):
    for scan in wrong_scans(phantom.scan):
        with pytest.raises(CarotidError, match="no plausible pair of carotid"):
            segment_scan(scan)


def test_probabilities_and_boxes_lie_on_the_mask(phantom, mask, tmp_path):
    image = nibabel.Nifti1Image(phantom.scan.array, phantom.scan.affine)
    segment_image(image, tmp_path, probabilities=True, boxes=True)
    probabilities = read_scan(tmp_path / "out/tête 1_probseg.nii.gz").array
    assert probabilities[mask.array > 0].mean() > 0.7 and probabilities.max() <= 1
    boxes = read_boxes(tmp_path / "out/tête 1_boxes.nii.gz", phantom.scan).array
    np.testing.assert_array_equal(boxes[mask.array > 0], mask.array[mask.array > 0])


def test_a_real_head_upside_down_or_skull_stripped_is_refused(real_data):
    scan = read_scan(real_data / "heads" / "colin27_T1w.nii.gz")
    head = resample(scan, canonical_grid(scan.grid))
    tissue = (head.array > np.percentile(head.array, 60)) & (head.array < np.percentile(head.array, 99))
    pieces, _ = ndimage.label(ndimage.minimum_filter(tissue, 7))
    brain = ndimage.maximum_filter(pieces == np.bincount(pieces[pieces > 0]).argmax(), 9)
    for wrong in (head.array * brain, head.array[:, ::-1, ::-1]):
        with pytest.raises(CarotidError, match="no plausible pair of carotid"):
            segment_scan(head.with_array(wrong))


def test_a_dicom_series_gives_the_mask_of_its_nifti_copy(real_data, tmp_path):
    with tarfile.open(real_data / "formats" / "dcmqa_asl_dicom.tar.xz") as archive:
        archive.extractall(tmp_path / "series", filter="data")
    batch = segment([tmp_path / "series", real_data / "heads" / "dcmqa_asl_T1w.nii.gz"], tmp_path / "out")
    assert evaluate(*batch.masks.values()).mean["overall"]["dice"] >= 0.95
